import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import BEST, EVERY, mesh, needs_library, run, shard, temp_bytes
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from reference import box

import jcomplex as jc

# The shape of a half spectrum, and the signal's lengths: exact, cropped and padded.
LAYOUTS = [
    ((2,), (2,)), ((5,), (8,)), ((5,), (9,)), ((4,), (4,)), ((3,), (8,)), ((1,), (1,)),
    ((4, 4), (4, 6)), ((5, 3), (5, 5)), ((5, 4), (4, 4)), ((4, 3), (6, 4)),
    ((3, 4, 3), (3, 4, 4)), ((2, 3, 2, 2), (2, 3, 2, 2)),
]  # fmt: skip


def fitted(x, s):
    half = (*s[:-1], s[-1] // 2 + 1)
    x = x[tuple(slice(n) for n in half)]
    return np.pad(x, [(0, n - m) for n, m in zip(half, x.shape, strict=True)])


def round_trip(x, s):
    return np.fft.rfftn(np.fft.irfftn(x, s, range(len(s))))


@pytest.mark.parametrize("shape, s", LAYOUTS)
def test_errors_and_projections_are_those_of_a_round_trip(shape, s, dtype, rng, strict):
    single = (3 + 4j) * np.eye(np.prod(shape)).reshape(-1, *shape)
    batch = np.concatenate([single, box(rng, 1, (3, *shape))]).astype(dtype)
    projected = np.array([round_trip(x, s) for x in batch.astype(complex)])
    whole, axes = np.array([fitted(x, s) for x in batch]), tuple(range(-len(s), 0))
    want = 2 * abs(whole - projected).max(axes) / np.maximum(abs(whole).max(axes), 1e-9)
    assert_allclose(jc.fft.hermitian_error(batch, s), want, atol=1e-6)
    assert_array_equal(jc.fft.is_hermitian(batch, s), want < 1e-6)
    assert_allclose(jc.fft.project_hermitian(batch, s), projected, atol=1e-6)
    poisoned = np.isnan(jc.fft.irfftn(batch, s, hermitian="nan"))
    assert_array_equal(poisoned.all(axes), want > 1e-6)
    assert_array_equal(poisoned.any(axes), want > 1e-6)


@pytest.mark.parametrize("shape, s", LAYOUTS)
def test_a_gradient_step_stays_hermitian(shape, s, rng):
    zero, direction = jnp.zeros(shape, "complex64"), jnp.asarray(box(rng, 1, shape), "complex64")
    step = jc.grad(lambda x: jnp.vdot(direction, jc.fft.check_hermitian(x, s)).real)(zero)
    assert jc.fft.hermitian_error(step, s) == 0
    assert abs(jnp.vdot(step, direction - step).real) < 1e-5  # The projection is orthogonal.
    assert_allclose(
        jax.jvp(lambda x: jc.fft.check_hermitian(x, s), (zero,), (direction,))[1], step, atol=1e-6
    )


@pytest.mark.parametrize("scale", [1e-30, 1, 2e36])
def test_round_off_is_judged_against_the_whole_signal(scale, rng):
    x = box(rng, 1e-7, (16, 9))
    x[3, 2] = 128 + 128j
    assert jc.fft.is_hermitian((scale * x).astype("F"))
    x[0, 0] = 128j
    assert_allclose(jc.fft.hermitian_error((scale * x).astype("F")), 2**0.5, rtol=1e-5)


def test_nan_flows_through():
    x = np.array([[nan, 1, 0], [1, nan, 0], [np.inf, 1, 0], [1, 1, 0]], np.complex64)
    for mode in ("raise", "nan", "project"):
        got = jax.jit(lambda x, mode=mode: jc.fft.irfft(x, hermitian=mode))(x)
        assert_array_equal(np.isfinite(got).all(-1), [0, 0, 0, 1])
    assert jc.fft.is_hermitian(x, axes=-1).all()


def test_the_eager_error_locates_the_asymmetry():
    x = np.zeros((4, 3, 4), np.complex64)
    x[1, 0, 1], x[0, 0, 0], x[2, 1, 3], x[1, 1, 1], x[0, 2, 0] = 1e9, 1j, 0.25j, 2, nan
    with pytest.raises(
        ValueError, match=r"not Hermitian.* 0\.25 .*\(2, 1, 3\).*rtol=0\.1\b.*project"
    ) as caught:
        jc.fft.irfftn(x, axes=(0, 2), rtol=0.1)
    assert isinstance(caught.value, jc.NotHermitianError) and caught.value.index == (2, 1, 3)
    assert jc.fft.irfftn(x, axes=(0, 2), rtol=0.3).shape == (4, 3, 6)
    with pytest.raises(jc.NotHermitianError, match=r"\(1, 0, 2\)"):
        jc.linalg.check_hermitian(np.array([np.eye(3), np.eye(3, k=2)]))


def test_the_tolerance_may_be_traced():
    x, rtols = jnp.array([1j, 4, 0]), jnp.array([0.4, 0.6])
    assert_array_equal(jax.vmap(lambda r: jc.fft.is_hermitian(x, rtol=r))(rtols), [0, 1])
    poisoned = jax.vmap(lambda r: jc.fft.irfft(x, hermitian="nan", rtol=r))(rtols)
    assert_array_equal(np.isnan(poisoned).all(1), [1, 0])
    concrete = rtols[1]
    assert jax.jit(lambda x: jc.fft.is_hermitian(x, rtol=concrete))(x)


@pytest.mark.parametrize("mode", ["raise", "nan"])
def test_vmap_keeps_the_check_sub_dimensional(mode):
    checked = jax.jit(jax.vmap(lambda x: jc.fft.irfft2(x, hermitian=mode)))
    text = checked.trace(np.ones((3, 8, 5), "F")).lower(lowering_platforms=("cpu",)).as_text()
    assert "stablehlo.case" in text


def energy(x):
    return (jc.fft.irfft(x) ** 2).sum()


def scanned(x):
    return jax.lax.scan(lambda total, row: (total + energy(row), None), 0.0, x)[0]


def in_shard_map(x):
    def local(x):
        return jax.lax.psum(energy(x), "x")

    return jax.jit(jax.shard_map(local, mesh=mesh(), in_specs=P("x"), out_specs=P()))(x)


def busy(a):
    for _ in range(6):
        a = a @ a.T @ a / a.sum()
    return a


def vmapped_explicitly(x):
    with jax.set_mesh(over := mesh(kind=AxisType.Explicit)):
        return jax.jit(jax.vmap(lambda x: jc.fft.check_hermitian(x)))(shard(x, "x", over=over))


def explicitly_sharded(x):
    with jax.set_mesh(over := mesh(kind=AxisType.Explicit)):
        return jax.jit(lambda x: jc.fft.check_hermitian(x, axes=-1).sum())(shard(x, "x", over=over))


CONTEXTS = {
    "eager": energy,
    "eager grad": jax.grad(energy),
    "jit": jax.jit(energy),
    "vmap": jax.jit(jax.vmap(energy)),
    "jacfwd": jax.jit(lambda x: jax.jacfwd(lambda t: energy(x * t))(1.0)),
    "grad of a linear loss": jax.jit(jax.grad(lambda x: jc.fft.irfft(x).sum())),
    "grad of scan": jax.jit(jax.grad(scanned)),
    "checkpoint": jax.jit(jax.grad(jax.checkpoint(energy))),
    "slice": jax.jit(lambda x: jc.fft.hfft(x)[0, 3]),
    "check": jax.jit(lambda x: jc.fft.check_hermitian(x, axes=-1)),
}
SHARDED = {
    "sharded": lambda x: jax.jit(energy)(shard(x, "x")),
    "sharded grad": lambda x: jax.jit(jax.grad(energy))(shard(x, "x")),
    "explicit": explicitly_sharded,
    "explicit vmap": vmapped_explicitly,
    "shard_map": in_shard_map,
    "pmap": jax.pmap(lambda x: jax.lax.psum(energy(x), "i"), "i", devices=jax.devices("cpu")),
}


@pytest.mark.parametrize("context", [*CONTEXTS, *SHARDED])
def test_asymmetry_raises_and_leaves_jax_usable(context):
    function = (CONTEXTS | SHARDED)[context]
    good = np.asarray(jc.fft.random_spectrum(jax.random.key(0), (4, 8), -1))
    bad = good + 5j * np.eye(4, 5, -2, np.complex64)
    if context in SHARDED and BEST == "portable":
        with pytest.raises(ValueError, match='hermitian="nan"'):
            function(good)
        return
    assert np.isfinite(function(good)).all()
    with pytest.raises(Exception, match=r"not Hermitian: its asymmetry is \d.*rtol=0\.000345"):
        jax.block_until_ready(function(bad))
    assert np.isfinite(function(good)).all()


@needs_library
@pytest.mark.parametrize("spec", [("x",), (None, "x"), ()], ids=["batch", "spectrum", "replicated"])
def test_raising_beside_unrelated_collectives_never_hangs(spec):
    function = jax.jit(lambda x, a: (jc.fft.irfft(x), busy(a)))
    args = shard(np.full((4, 8), 1j, "F"), *spec), shard(np.ones((256, 256), "f"), "x")
    for _ in range(30):
        with pytest.raises(Exception, match="not Hermitian"):
            jax.block_until_ready(function(*args))


@pytest.mark.parametrize("mode", ["raise", "nan"])
def test_a_checked_map_can_be_transposed(mode):
    def operator(v):
        return jc.fft.irfft(jc.divide(jc.fft.rfft(v), jnp.array([2, 4j, 2])), hermitian=mode)

    b = jnp.arange(4.0)
    assert_allclose(
        jax.linear_transpose(operator, b)(b)[0], jax.vjp(operator, b)[1](b)[0], atol=1e-6
    )
    assert_allclose(operator(jax.scipy.sparse.linalg.gmres(operator, b)[0]), b, atol=1e-4)


def test_the_portable_guard_raises():
    with pytest.raises(Exception, match="not Hermitian"):
        run("portable", energy, np.array([1j, 0], np.complex64))


@needs_library
def test_checks_do_not_gather_a_sharded_batch():
    x = shard(np.ones((8, 6, 6), np.complex64), "x")
    for check in (jc.linalg.check_hermitian, lambda x: jc.fft.check_hermitian(x, axes=(1, 2))):
        compiled = jax.jit(check).lower(x).compile()
        assert "all-gather" not in compiled.as_text()
        assert_array_equal(compiled(x), 1)


def test_tangents_never_trip_the_check(rng):
    x, tangent = jc.fft.random_spectrum(jax.random.key(0), (4, 6)), box(rng, 1, (4, 4)).astype("F")
    assert_allclose(jax.jvp(jc.fft.irfft2, (x,), (tangent,))[1], np.fft.irfft2(tangent), atol=1e-6)


def test_random_spectra_are_white():
    keys = jax.random.split(jax.random.key(1), 8000)
    spectra = jax.vmap(lambda key: jc.fft.random_spectrum(key, (4, 3, 6), (2, 0)))(keys)
    assert spectra.shape == (8000, 3, 3, 6)
    assert_allclose(jc.abs2(spectra).mean(0), 1, atol=0.08)
    assert_allclose(jc.fft.irfftn(spectra, axes=(3, 1), norm="ortho").var(), 1, atol=0.01)


@pytest.mark.parametrize("kernel", EVERY)
def test_matrices(kernel, dtype, rng):
    a, info = box(rng, 1, (70, 70)).astype(dtype), np.finfo(dtype)
    h = np.asarray(jc.linalg.project_hermitian(a))
    assert_allclose(h, (a + a.conj().T) / 2)
    stack = np.array([h] * 8)
    stack[1, -1, 0] += 0.5
    stack[2, 40, 40] += 0.25j
    stack[3], stack[4] = stack[1] * (info.max / 2), stack[1] * (info.tiny / info.eps)
    stack[5], stack[6, 3, 66] = 0, nan
    stack[7, 0, 1], stack[7, 1, 0] = info.tiny * 1e4, 0
    sizes = abs(stack[[1, 2, 7]]).max((1, 2))
    want = [
        0,
        0.5 / sizes[0],
        0.5 / sizes[1],
        0.5 / sizes[0],
        0.5 / sizes[0],
        0,
        nan,
        info.tiny * 1e4 / sizes[2],
    ]
    assert_allclose(run(kernel, jc.linalg.hermitian_error, stack), want, rtol=1e-5)
    assert_array_equal(run(kernel, jc.linalg.is_hermitian, stack), [1, 0, 0, 0, 0, 1, 1, 1])


def test_checking_matrices(rng, strict):
    a = jnp.asarray(box(rng, 1, (2, 3, 3)), "complex64")
    h = jc.linalg.project_hermitian(a)
    assert_array_equal(jax.jit(jax.vmap(jc.linalg.check_hermitian))(h), h)
    assert_allclose(jc.grad(lambda x: jnp.vdot(a, jc.linalg.check_hermitian(x)).real)(h), h)
    assert_allclose(jax.jvp(jc.linalg.check_hermitian, (h,), (a,))[1], h)
    assert_allclose(jax.linear_transpose(jc.linalg.check_hermitian, h)(a)[0], h)
    got = jc.linalg.check_hermitian(jnp.stack([a[0], h[0]]), hermitian="nan")
    assert np.isnan(got[0]).all() and (got[1] == h[0]).all()
    with pytest.raises(Exception, match="matrix is not Hermitian"):
        jax.jit(jc.linalg.check_hermitian)(a).block_until_ready()


@needs_library
def test_the_matrix_check_has_no_temporary():
    assert temp_bytes(jc.linalg.is_hermitian, jnp.ones((256, 256), "complex64")) < 4096
