"""What happens on import, each time in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import BEST, needs_library

import jcomplex as jc

REPORT = "import jcomplex as jc; print(jc.kernels()['cpu'], jc.power(-1, 0.5), jc.sqrt(4))"


def python(code, cwd=None, **variables):
    environment = os.environ | {"JCOMPLEX_KERNELS": "", "JAX_PLATFORMS": "cpu"} | variables
    command = [sys.executable, "-W", "always::RuntimeWarning", "-c", code]
    return subprocess.run(
        command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=300
    )


@needs_library
def test_a_source_folder_does_not_hide_the_libraries(tmp_path):
    shutil.copytree(Path(jc.__file__).parent, tmp_path / "jcomplex")
    result = python(REPORT + "; print(jc.__file__)", cwd=tmp_path)
    assert result.stdout.startswith(f"{BEST} 1j (2+0j)") and tmp_path.name in result.stdout
    assert "Warning" not in result.stderr


def test_the_environment_forces_the_portable_kernels():
    assert python(REPORT, JCOMPLEX_KERNELS="portable").stdout == "portable 1j (2+0j)\n"
    assert "'native' or 'portable'" in python(REPORT, JCOMPLEX_KERNELS="fast").stderr


@pytest.mark.parametrize("broken", [False, True])
def test_an_absent_library_is_quiet_and_a_broken_one_warns_once(broken, tmp_path):
    folder = tmp_path / "_jcomplex_libraries"
    folder.mkdir()
    (folder / "__init__.py").touch()
    if broken:
        (folder / "libjcomplex_cpu.so").write_text("not a library")
    result = python(REPORT, PYTHONPATH=str(tmp_path))
    assert result.stdout == "portable 1j (2+0j)\n"
    assert result.stderr.count("RuntimeWarning") == broken
    assert ("libjcomplex_cpu.so cannot be loaded" in result.stderr) == broken


def test_an_unbuilt_source_folder_warns():
    result = python("import sys; sys.modules['_jcomplex_libraries'] = None; " + REPORT)
    assert result.stdout == "portable 1j (2+0j)\n" and "pip install" in result.stderr


@needs_library
def test_a_library_newer_than_jaxlib_is_not_registered(tmp_path):
    header = tmp_path / "xla/ffi/api/c_api.h"
    header.parent.mkdir(parents=True)
    header.write_text("#define XLA_FFI_API_MAJOR 0\n#define XLA_FFI_API_MINOR 0\n")
    result = python(f"import jax; jax.ffi.include_dir = lambda: {str(tmp_path)!r}; {REPORT}")
    assert result.stdout == "portable 1j (2+0j)\n" and "jaxlib has 0.0" in result.stderr


def test_importing_changes_no_setting_and_starts_no_backend():
    code = """
import sys, jax
before = dict(jax.config.values)
import jcomplex
assert before.items() <= jax.config.values.items() and "matplotlib" not in sys.modules
jax.config.update("jax_num_cpu_devices", 3)
print(jax.device_count())
"""
    assert python(code).stdout == "3\n"


def test_export_through_the_portable_kernels():
    code = """
import jax, jax.export, jax.numpy as jnp, jcomplex as jc
def model(z):
    spectrum = jc.fft.fftshift(jc.power(jc.exp(z), 0.5) * jc.power(z, 3))
    return jc.fft.irfft(spectrum, hermitian="project")
shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 5"), jnp.complex64)
for function, like in ((jc.tanh, shape), (model, jnp.ones((2, 5), "complex64"))):
    exported = jax.export.export(jax.jit(function), platforms=["cpu", "tpu"])(like)
    z = jnp.full((2, 5), 1 + 1j)
    print(jnp.allclose(exported.call(z), function(z), atol=1e-5))
"""
    result = python(code, JCOMPLEX_KERNELS="portable")
    assert result.stdout == "True\nTrue\n", result.stderr
