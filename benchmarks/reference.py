"""The error bounds, and how errors are measured. The tests and the manual both take them from here.

Errors are relative, in units of eps, against MPC.
"""

from collections.abc import Callable, Iterator
from typing import Any

import gmpy2 as mp
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Samples = NDArray[Any]

POWER_BOUND = {"complex64": 1, "complex128": 4}
POWER_REACH = 1e5  # The bound holds up to this |w| |log z|.
PORTABLE_POWER_FACTOR = 4  # Times 1 + |w| |log z|.
POWER_DERIVATIVE_BOUND = 8
BOUND = 3
PART_BOUND = 8
PORTABLE_BOUND = 16
DERIVATIVE_BOUND = 16


def bounds() -> Iterator[list[Any]]:
    """The table of docs/accuracy.md."""
    single, double = POWER_BOUND.values()
    scaled = f"{PORTABLE_POWER_FACTOR} (1 + R)"
    yield ["Largest error, in eps", "Native, complex64", "Native, complex128", "Portable"]
    yield [f"`power`, for R up to {POWER_REACH:.0f}", single, double, scaled]
    yield ["Its derivatives", *[POWER_DERIVATIVE_BOUND] * 2, "no bound"]
    yield ["Other functions with a kernel", *[BOUND] * 2, PORTABLE_BOUND]
    yield ["Each part by itself, as listed below", *[PART_BOUND] * 2, "no bound"]
    yield ["`abs`, `abs2`, `sign`, `divide`, `reciprocal`", *[BOUND] * 3]
    yield ["Derivatives of the one-argument functions", *[DERIVATIVE_BOUND] * 3]


# Each part of these is accurate by itself, however small beside the other.
BY_PART: dict[str, Callable[..., Any]] = {
    "exp": mp.exp,
    "log": mp.log,
    "log2": lambda z: mp.log(z) / mp.log(2),
    "log10": mp.log10,
    "sqrt": mp.sqrt,
    "sin": mp.sin,
    "cos": mp.cos,
    "tan": mp.tan,
    "sinh": mp.sinh,
    "cosh": mp.cosh,
    "tanh": mp.tanh,
    "arcsin": mp.asin,
    "arccos": mp.acos,
    "arctan": mp.atan,
    "arcsinh": mp.asinh,
    "arccosh": mp.acosh,
    "arctanh": mp.atanh,
}


def _expm1(z: Any) -> Any:
    return 2 * mp.exp(z / 2) * mp.sinh(z / 2) if abs(z) < 1 else mp.exp(z) - 1


KERNELS = BY_PART | {
    "expm1": _expm1,
    "exprel": lambda z: _expm1(z) / z,
    "log1p": lambda z: 2 * mp.atanh(z / (2 + z)) if abs(z) < 0.5 else mp.log(1 + z),
    "angle": mp.phase,
}
UNARY = KERNELS | {
    "abs": abs,
    "abs2": mp.norm,
    "sign": lambda z: z / abs(z),
    "reciprocal": lambda z: 1 / z,
}


def exact(function: Callable[..., Any], *arrays: Samples) -> Samples:
    """The function's values to twice double precision, as rows of a high and a low part."""
    with mp.context(precision=256):
        values = [
            function(*map(mp.mpc, row)) for row in zip(*(x.tolist() for x in arrays), strict=True)
        ]
        return np.array([(high := complex(v), complex(v - high)) for v in values]).T


def errors(got: ArrayLike, want: Samples) -> Samples:
    """0 where the exact value is too near overflow or underflow to judge, and inf for NaN."""
    got = np.asarray(got)
    info = np.finfo(got.dtype)
    with np.errstate(all="ignore"):
        size = abs(want[0])
        judged = (size > float(info.tiny / info.eps)) & (size < float(info.max) / 2)
        found = abs(got - want[0] - want[1]) / size / float(info.eps)
    if judged.sum() < len(judged) / 4:
        raise ValueError("too few samples have a result in range")
    return np.where(judged, np.where(np.isnan(found), np.inf, found), 0)


def box(rng: np.random.Generator, half_width: float, shape: int | tuple[int, ...]) -> Samples:
    return half_width * (rng.uniform(-1, 1, shape) + 1j * rng.uniform(-1, 1, shape))


def ring(rng: np.random.Generator, low: float, high: float, n: int) -> Samples:
    """Uniform phases, and moduli log-uniform from 10**low to 10**high."""
    return 10 ** rng.uniform(low, high, n) * np.exp(1j * rng.uniform(-np.pi, np.pi, n))


def _spread(rng: np.random.Generator, low: float, high: float, n: int) -> Samples:
    return rng.choice([-1, 1], n) * 10 ** rng.uniform(low, high, n)


def _decades(dtype: DTypeLike) -> tuple[float, float]:
    info = np.finfo(dtype)
    return float(np.log10(info.tiny)) + 0.01, float(np.log10(info.max)) - 0.01


def flushed(x: Samples, dtype: DTypeLike) -> Samples:
    """`x` in that dtype, with subnormal parts zero as the kernels read them."""
    x = x.astype(dtype)
    for part in (x.real, x.imag):
        part[abs(part) < np.finfo(dtype).tiny] = 0
    return x


def samples(name: str, rng: np.random.Generator, dtype: DTypeLike, n: int) -> Samples:
    """About 12 n points, over the whole range and wherever a formula is delicate."""
    low, high = _decades(dtype)
    parts = [box(rng, 5, n), box(rng, 1, n), ring(rng, -3, 0.5, n), ring(rng, 0, 0, n)]
    parts += [ring(rng, low + 1, 0, n)]
    centres = np.array([1, -1, 1j, -1j, np.pi / 2, np.pi, 0.5j * np.pi, 2j * np.pi])
    parts += [rng.choice(centres, n) + ring(rng, -9, 0, n)]
    parts += [rng.choice([1, -1, 1j, -1j], n) * (1 + 1j * _spread(rng, low, 0, n))]
    if name.startswith(("exp", "sin", "cos", "tan")):
        edge = np.log(np.finfo(dtype).max)
        waves = [
            rng.uniform(-2, 2, n) + 1j * _spread(rng, 1, 15, n),
            rng.uniform(-2, 2, n) + 1j * _spread(rng, low, high, n),
            _spread(rng, -9, 0, n) + 0.5j * np.pi * np.round(_spread(rng, 0, 14, n)),
            rng.uniform(-1.1 * edge, 1.1 * edge, n) + 1j * rng.uniform(-9, 9, n),
            rng.uniform(-2 * edge, 2 * edge, n) + 1j * _spread(rng, low, high, n),
        ]
        parts += [1j * z if name in ("sin", "cos", "tan") else z for z in waves]
    else:
        parts += [ring(rng, low + 1, high, n), ring(rng, 0, 20, n), ring(rng, high - 1, high, n)]
        parts += [_spread(rng, low, high, n) + 1j * _spread(rng, low, high, n)]
        parts += [_spread(rng, -12, 12, n) + 1j * _spread(rng, -12, 12, n)]
    return flushed(np.concatenate(parts), dtype)


def power_samples(rng: np.random.Generator, dtype: DTypeLike, n: int) -> tuple[Samples, Samples]:
    """About 9 n bases and exponents, with |w| |log z| up to POWER_REACH."""
    low, high = _decades(dtype)
    pairs = [
        (box(rng, 5, n), box(rng, 5, n)),
        (ring(rng, low + 1, high, n), box(rng, 1, n)),
        (ring(rng, -1e-3, 0, n), rng.integers(1, 2**15, n)),
        (rng.integers(2, 10**4, n), -0.5 - 1j * rng.uniform(0, 1e4, n)),
        (-abs(ring(rng, -2, 2, n)) + box(rng, 1e-9, n), box(rng, 3, n)),
        (-(10 ** rng.uniform(0.7 * high, 0.8 * high, n)), 2 + 1j * high + box(rng, 0.1, n)),
    ]
    # The hardest: a modest result, whose phase is as large as the bound allows.
    for base in (box(rng, 2, n), 1 + ring(rng, -7, -1, n), 1 + 1j * _spread(rng, low + 6, -5, n)):
        base = flushed(base, dtype)
        target = rng.uniform(-5, 5, n) + 1j * POWER_REACH * rng.uniform(-1, 1, n)
        pairs.append((base, target / np.log(np.where(base == 1, 2, base).astype(complex))))
    z, w = (flushed(np.concatenate(column), dtype) for column in zip(*pairs, strict=True))
    within = reach(z, w) <= POWER_REACH
    return z[within], w[within]


def reach(z: Samples, w: Samples) -> Samples:
    return abs(w.astype(complex)) * abs(np.log(z.astype(complex)))
