"""The exponential and hyperbolic functions."""

from math import factorial, log

import jax.numpy as jnp
from jax import Array, lax

from jcomplex._portable.floats import (
    INF,
    NAN,
    absorbing_product,
    by_precision,
    exp2_integer,
    ldexp,
    max_exponent,
    parts,
    rescale,
    series,
    times_sign,
    unit_like,
)

# Beside 2 to this power, 1 is lost in rounding.
_DOMINANT = 60


def even_and_odd(r: Array) -> tuple[Array, Array]:
    """cosh r - 1 and sinh r, for |r| <= ln(2) / 2."""
    square = r * r
    return (
        square * series(square, lambda n: 1 / factorial(2 * n + 2), 3, 6),
        r + r * square * series(square, lambda n: 1 / factorial(2 * n + 3), 3, 6),
    )


def _real_exp(x: Array) -> tuple[Array, Array, Array]:
    """k, even and odd in e**x = 2**k (1 + even + odd)."""
    limit = 4 * log(2) * max_exponent(x)
    x = jnp.clip(x, -limit, limit)
    k = jnp.round(x * (1 / log(2)))
    # The first part of ln 2 is short enough that its product with k is exact.
    high, low = by_precision(
        x, (0.693359375, -2.1219444005469057e-4), (0.6931471803691238, 1.9082149292705877e-10)
    )
    return k, *even_and_odd((x - k * high) - k * low)


def _with_limits(z: Array, re: Array, im: Array, offset: float) -> Array:
    x, y = parts(z)
    vanishes, diverges = (x == -INF) & ~jnp.isfinite(y), (x == INF) & ~jnp.isfinite(y)
    return lax.complex(
        jnp.where(vanishes, offset, jnp.where(diverges, INF, re)),
        jnp.where(vanishes | (y == 0), unit_like(y, 0.0), im),
    )


def exp(z: Array) -> Array:
    x, y = parts(z)
    k, even, odd = _real_exp(x)
    size = 2 + 2 * (even + odd)
    return _with_limits(z, ldexp(size * jnp.cos(y), k - 1), ldexp(size * jnp.sin(y), k - 1), 0)


def _scaled_expm1(z: Array) -> tuple[Array, Array, Array]:
    x, y = parts(z)
    k, even, odd = _real_exp(x)
    scale = exp2_integer(jnp.clip(k, -max_exponent(x), _DOMINANT))
    cos, sin, rest = jnp.cos(y), jnp.sin(y), (even + odd) * scale
    versine = jnp.where(cos > 0, sin * sin / (1 + cos), 1 - cos)
    re = jnp.where(x < -1, (rest + scale) * cos - 1, (rest + (scale - 1)) * cos - versine)
    return re, (rest + scale) * sin, jnp.maximum(k - _DOMINANT, 0)


def expm1(z: Array) -> Array:
    re, im, exponent = _scaled_expm1(z)
    return _with_limits(z, ldexp(re, exponent), ldexp(im, exponent), -1)


def exprel(z: Array) -> Array:
    x, y = parts(z)
    (re, im, exponent), (a, b, shift) = _scaled_expm1(z), rescale(x, y)
    exponent, size = jnp.where(x == INF, INF, exponent - shift), a * a + b * b
    re, im = (ldexp(p / size, exponent) for p in (re * a + im * b, im * a - re * b))
    tiny, vanishes = abs(x) + abs(y) < 2.0**-60, jnp.isinf(y) & (x < INF)
    re, im = jnp.where(tiny, 1, re), jnp.where(tiny, y / 2, im)
    return jnp.where(vanishes, 0, _with_limits(z, re, im, 0))


def _hyperbolic(x: Array) -> tuple[Array, Array, Array]:
    """cosh x and sinh x, both over 2**exponent, and that exponent."""
    whole, even, odd = _real_exp(abs(x))
    k = jnp.minimum(whole, _DOMINANT)
    up, down = exp2_integer(k - 1), exp2_integer(-1 - k)
    cosh, sinh = up + down, up - down
    return (
        cosh + (sinh * odd + cosh * even),
        times_sign(sinh + sinh * even + cosh * odd, x),
        whole - k,
    )


def _times_circle(z: Array, on_cos: Array, on_sin: Array, exponent: Array) -> Array:
    x, y = parts(z)
    phase = jnp.isfinite(y)
    cos = jnp.where(phase, jnp.cos(y), jnp.where(jnp.isinf(x), jnp.ones_like(x), NAN))
    return lax.complex(
        ldexp(absorbing_product(on_cos, cos), exponent),
        ldexp(absorbing_product(on_sin, jnp.where(phase, jnp.sin(y), NAN)), exponent),
    )


def sinh(z: Array) -> Array:
    cosh_x, sinh_x, exponent = _hyperbolic(lax.real(z))
    return _times_circle(z, sinh_x, cosh_x, exponent)


def cosh(z: Array) -> Array:
    return _times_circle(z, *_hyperbolic(lax.real(z)))


def tanh(z: Array) -> Array:
    x, y = parts(z)
    (cosh_x, sinh_x, exponent), cos = _hyperbolic(x), jnp.cos(y)
    size = sinh_x * sinh_x + cos * cos
    re = jnp.where(jnp.isinf(x), unit_like(x), jnp.where(x == 0, x, sinh_x * cosh_x / size))
    flat = (jnp.isinf(x) & ~jnp.isfinite(y)) | (y == 0)
    im = ldexp(jnp.sin(y) * cos / size, -2 * exponent)
    return lax.complex(re, jnp.where(flat, unit_like(y, 0.0), im))
