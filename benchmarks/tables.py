"""The tables of docs/accuracy.md and docs/speed.md. Each function yields a header, then rows."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import peers
import reference
import scipy.linalg
from jax import Array
from peers import STOCK, Call
from reference import box, errors, exact

import jcomplex as jc
from jcomplex._timing import best_seconds, jitted

Table = Iterator[list[Any]]
DTYPES = ("complex64", "complex128")
N = 1 << 20


def _data(shape: Any, dtype: str = "complex64", half_width: float = 5) -> Any:
    return box(np.random.default_rng(half_width), half_width, shape).astype(dtype)


def _against(label: str, ours: Call, others: dict[str, Call]) -> list[Any]:
    mine, *theirs = best_seconds([ours, *others.values()], rounds=10)
    fastest, name = min(zip(theirs, others, strict=True))
    return [label, mine * 1e3, name, fastest * 1e3, f"{fastest / mine:.2f}x"]


_COMPARISON = ["", "jcomplex, ms", "Fastest peer", "Peer, ms", "Speed-up"]


def functions() -> Table:
    yield [
        "",
        *(
            f"{d}: {c}" if i == 0 else c
            for d in DTYPES
            for i, c in enumerate(("error", "JAX's", "ns", "JAX's", "speed-up"))
        ),
    ]
    for name, truth in {"power": pow, **reference.UNARY, "divide": lambda z, w: z / w}.items():
        row: list[Any] = [f"`{name}`"]
        for dtype in DTYPES:
            rng = np.random.default_rng(0)
            if name == "power":
                args: Any = reference.power_samples(rng, dtype, 2000)
            else:
                args = [
                    reference.samples(name, rng, dtype, 2000) for _ in range(1 + (name == "divide"))
                ]
            want = exact(truth, *args)
            row += [errors(jax.jit(getattr(m, name))(*args), want).max() for m in (jc, STOCK)]
            args = [_data(N // 4, dtype, half_width) for half_width in (5, 2)[: len(args)]]
            times = best_seconds(
                [jitted(getattr(jc, name), *args), *peers.calls(name, *args).values()]
            )
            row += [*(t / (N // 4) * 1e9 for t in times[:2]), f"{min(times[1:]) / times[0]:.1f}x"]
        yield row


def power() -> Table:
    names = list(peers.calls("power", _data(1), _data(1)))
    yield ["ms", "Elements", "jcomplex", *names, "Speed-up", "Times an add"]
    for dtype in DTYPES:
        for bits in range(4, 25, 4):
            z, w = _data(1 << bits, dtype), _data(1 << bits, dtype, 2)
            calls = [
                jitted(jnp.add, z, w),
                jitted(jc.power, z, w),
                *peers.calls("power", z, w).values(),
            ]
            add, ours, *theirs = best_seconds(calls, rounds=2 if bits > 20 else 8)
            times = (t * 1e3 for t in (ours, *theirs))
            yield [dtype, f"2^{bits}", *times, f"{min(theirs) / ours:.1f}x", ours / add]


def _wave(xp: Any, field: Array, phase: Array) -> Array:
    return field * xp.exp(1j * phase)


def _damped(xp: Any, z: Array, w: Array) -> Array:
    return xp.exp(-xp.sqrt(z * z + w) * 0.1) * w


def _wrapped(xp: Any, z: Array, w: Array) -> Array:
    return xp.abs(z) * xp.angle(z * w.conj())


def chains() -> Table:
    yield _COMPARISON
    for dtype in DTYPES:
        z, w = _data(N, dtype), _data(N, dtype, 2)
        ours = jitted(peers.with_gradients(jc.power), z, w)
        yield _against(f"`power` and both gradients, {dtype}", ours, peers.power_gradients(z, w))
    z, w = _data(N), _data(N, half_width=2)
    yield _against(
        "`power(z, 3)`", jitted(lambda z: jc.power(z, 3), z), {"JAX": jitted(lambda z: z**3, z)}
    )
    for label, chain, second in (
        ("`field * exp(1j * phase)`", _wave, w.real),
        ("`exp(-sqrt(z * z + w) * 0.1) * w`", _damped, w),
        ("`abs(z) * angle(z * conj(w))`", _wrapped, w),
    ):
        for name, wrap in ((label, lambda f: f), ("... and both gradients", peers.with_gradients)):
            ours, theirs = (
                jitted(wrap(functools.partial(chain, xp)), z, second) for xp in (jc, jnp)
            )
            yield _against(name, ours, {"JAX": theirs})


def arrays() -> Table:
    yield _COMPARISON
    for shape, axes in (
        ((1024, 1024), None),
        ((128, 128, 128), None),
        ((256, 4096), (-1,)),
        ((30, 30), None),
    ):
        x = jc.fft.random_spectrum(jax.random.key(0), shape, axes, "complex64")
        ours, theirs = (jitted(functools.partial(m.fft.irfftn, axes=axes), x) for m in (jc, jnp))
        yield _against(
            f"`irfftn` to {shape}{', last axis' if axes else ''}", ours, {"JAX, unchecked": theirs}
        )
    for shape in ((1024, 1024), (1023, 1025)):
        x = _data(shape)
        for name in ("fftshift", "fftc"):
            yield _against(
                f"`{name}` of {shape}",
                jitted(getattr(jc.fft, name), x),
                peers.calls(f"fft.{name}", x),
            )

    a = np.array(jc.linalg.project_hermitian(_data((1024, 1024))))
    others = {
        "JAX": jitted(lambda a: abs(a - a.conj().T).max() <= 1e-4 * abs(a).max(), a),
        "SciPy": lambda: scipy.linalg.ishermitian(a),
    }
    yield _against(
        "`linalg.is_hermitian` of (1024, 1024)", jitted(jc.linalg.is_hermitian, a), others
    )
    for left, right in (((2048, 2048), (2048,)), ((768, 768), (768, 768))):
        a, b = _data(left), _data(right)
        others = {"JAX": jitted(lambda a, b: a.conj().T @ b, a, b)}
        if b.ndim == 1:
            others["NumPy"] = lambda a=a, b=b: a.conj().T @ b
        ours = jitted(functools.partial(jc.linalg.matmul, adjoint_a=True), a, b)
        yield _against(f"Adjoint of {left} times {right}", ours, others)
    z, w = _data(N), _data(N, half_width=2)
    yield _against(
        "`logical_xor` of 2^20", jitted(jc.logical_xor, z, w), peers.calls("logical_xor", z, w)
    )
