"""Moduli, signs, products and quotients, cheap enough for XLA to fuse into their neighbours."""

import jax.numpy as jnp
from jax import Array, lax

from jcomplex._portable.floats import (
    INF,
    absorbing_product,
    by_precision,
    direction,
    is_infinite,
    parts,
    unit_like,
)


def abs2(z: Array) -> Array:
    x, y = parts(z)
    return jnp.where(is_infinite(x, y), INF, x * x + y * y)


def _squarable(x: Array, y: Array) -> tuple[Array, Array]:
    """A power of two that brings the square of x + iy within range, and its inverse."""
    limit, factor = by_precision(x, (2.0**40, 2.0**80), (2.0**400, 2.0**600))
    size, one = abs(x) + abs(y), jnp.ones_like(x)
    large, small = size > limit, size < 1 / limit
    return (
        jnp.where(large, 1 / factor, jnp.where(small, factor, one)),
        jnp.where(large, factor, jnp.where(small, 1 / factor, one)),
    )


def modulus(z: Array) -> Array:
    x, y = parts(z)
    scale, inverse = _squarable(x, y)
    u, v = x * scale, y * scale
    return jnp.where(is_infinite(x, y), INF, jnp.sqrt(u * u + v * v) * inverse)


def sign(z: Array) -> Array:
    x, y = parts(z)
    scale, _ = _squarable(x, y)
    infinite, (p, q) = is_infinite(x, y), direction(x, y)
    u, v = jnp.where(infinite, p, x * scale), jnp.where(infinite, q, y * scale)
    size = jnp.sqrt(u * u + v * v)
    size = jnp.where(size == 0, 1, size)
    return lax.complex(u / size, v / size)


def product(z: Array, w: Array) -> Array:
    """z w, where zero times anything is zero."""
    (x, y), (a, b) = parts(z), parts(w)
    return lax.complex(
        absorbing_product(x, a) - absorbing_product(y, b),
        absorbing_product(x, b) + absorbing_product(y, a),
    )


def _summable(z: Array) -> tuple[Array, Array, Array]:
    """z times a scale, at which its parts can be added and keep their digits; and that scale.

    An infinite z becomes its direction, at a scale of 0. A NaN part beside it counts as 0.
    """
    x, y = parts(z)
    info = jnp.finfo(x.dtype)
    size, step = abs(x) + abs(y), 2.0 ** (info.nmant + 2)
    scale = jnp.where(size < float(info.tiny) * step, step, jnp.ones_like(size))
    scale = jnp.where(size > float(info.max) / 4, 0.25, scale)
    infinite = is_infinite(x, y)
    u, v = (
        jnp.where(jnp.isinf(p), unit_like(p), jnp.where(infinite, unit_like(p, 0.0), p * scale))
        for p in (x, y)
    )
    return u, v, jnp.where(infinite, 0, scale)


def divide(z: Array, w: Array) -> Array:
    """Smith's quotient, which is correctly rounded for a real or imaginary divisor."""
    (x, y, z_scale), (a, b, w_scale) = _summable(z), _summable(w)
    zero = (a == 0) & (b == 0)
    a = jnp.where(zero, unit_like(a), a)
    # Where the divisor is steep, turn both operands by -i.
    steep = abs(b) > abs(a)
    x, y = jnp.where(steep, y, x), jnp.where(steep, -x, y)
    a, b = jnp.where(steep, b, a), jnp.where(steep, -a, b)
    slope = b / a
    size = a + b * slope
    scale = jnp.where(zero, INF, w_scale / z_scale)
    u, v = x + y * slope, y - x * slope
    # A zero or infinite scale decides the size, and a zero part stays zero unless both are.
    limit = (scale == 0) | (scale == INF)
    size = jnp.where(limit, unit_like(size), size)
    keep = (scale == INF) & ((x != 0) | (y != 0))
    return lax.complex(*((p / size) * jnp.where(keep & (p == 0), 1, scale) for p in (u, v)))
