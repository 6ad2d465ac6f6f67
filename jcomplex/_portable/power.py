"""Powers: in general, and by small integers."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jcomplex._portable.exponential import even_and_odd
from jcomplex._portable.floats import (
    NAN,
    absorbing_product,
    is_infinite,
    ldexp,
    max_exponent,
    parts,
    rescale,
    series,
    times_sign,
    unit_like,
)
from jcomplex._portable.logarithm import log_modulus, split_angle
from jcomplex.custom_calls._compat import enable_x64


def _on_circle(half_turns: Array) -> tuple[Array, Array]:
    """cos and sin of pi half_turns, exact on the axes."""
    half_turns = half_turns - 2 * jnp.round(0.5 * half_turns)
    quadrant = jnp.round(2 * half_turns)
    r = math.pi * (half_turns - 0.5 * quadrant)
    cos = series(r * r, lambda n: (-1) ** n / math.factorial(2 * n), 6, 9)
    sin = r * series(r * r, lambda n: (-1) ** n / math.factorial(2 * n + 1), 5, 9)
    odd, turn = abs(quadrant) == 1, 1 - abs(quadrant)
    return jnp.where(odd, -quadrant * sin, turn * cos), jnp.where(odd, quadrant * cos, turn * sin)


def power(z: Array, w: Array) -> Array:
    (x, y, exponent), (a, b) = rescale(*parts(z)), parts(w)
    whole, rest = log_modulus(x, y, exponent)
    turns, radians = split_angle(x, y)
    octaves, log = whole + rest * (1 / math.log(2)), whole * math.log(2) + rest
    angle = times_sign(turns * math.pi + radians, y)
    turns = times_sign(turns + radians * (1 / math.pi), y)

    size = absorbing_product(a, octaves) - absorbing_product(b, angle * (1 / math.log(2)))
    size = jnp.where(jnp.isinf(exponent) & (w != 0), a * exponent, size)
    phase = absorbing_product(a, turns) + absorbing_product(b, log * (1 / math.pi))

    limit = 4 * max_exponent(x)
    clipped = jnp.clip(size, -limit, limit)
    k = jnp.round(clipped)
    even, odd = even_and_odd((clipped - k) * math.log(2))
    cos, sin = _on_circle(jnp.where(jnp.isfinite(phase), phase, 0))
    cos = jnp.where(cos == 0, 0, cos)
    sin = jnp.where(sin == 0, times_sign(unit_like(a, 0.0), y), sin)
    re, im = (ldexp(p + p * (even + odd), k) for p in (cos, sin))
    lost = ~jnp.isfinite(phase) & ~(size < -limit)
    return lax.complex(jnp.where(lost & ~(size > limit), NAN, re), jnp.where(lost, NAN, im))


# Up to here, repeated multiplication stays within the bounds of `power`.
SMALL_INTEGERS = range(-2, 5)


def _multiply_out(x: Array, y: Array, n: int) -> tuple[Array, Array]:
    """(x + iy)**n, for an n other than 0 and a point whose fourth power is within range."""
    if n < 0:
        x, y = _multiply_out(x, y, -n)
        size = x * x + y * y
        return x / size, -y / size
    if n == 3:
        return x * (x * x - 3 * (y * y)), y * (3 * (x * x) - y * y)
    for _ in range(n // 2):
        x, y = (x - y) * (x + y), 2 * x * y
    return x, y


def integer_power(z: Array, n: int) -> Array:
    if n in (0, 1):
        return z if n else jnp.ones_like(z)
    x, y, exponent = rescale(*parts(z))
    return lax.complex(*(ldexp(p, n * exponent) for p in _multiply_out(x, y, n)))


def integer_power_in_doubles(z: Array, n: int) -> Array:
    """For complex64, float64 gives both the last bit and the range, and needs no scaling."""
    if z.dtype != np.complex64 or n in (0, 1):
        return integer_power(z, n)
    with enable_x64():
        x, y = (p.astype(np.float64) for p in parts(z))
        # Stand-ins for infinity and zero, whose powers round to those in float32.
        huge = 2.0 ** (1000 // (n if n > 0 else -2 * n))
        x, y = (jnp.where(p > huge, huge, jnp.where(p < -huge, -huge, p)) for p in (x, y))
        if n < 0:
            x = jnp.where((x == 0) & (y == 0), unit_like(x, 1 / huge), x)
        result = lax.complex(*(p.astype(np.float32) for p in _multiply_out(x, y, n)))
    return jnp.where(is_infinite(*parts(z)), 0, result) if n < 0 else result
