"""What the checks of spectra and of matrices share: tolerances, modes, errors and derivatives."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.interpreters import ad
from jax.typing import ArrayLike

from jcomplex._arguments import inexact_dtype, take
from jcomplex._derivatives import jvp_from_vjp
from jcomplex._portable.floats import times_real
from jcomplex.custom_calls._guard import guard
from jcomplex.custom_calls._primitive import stacked


class NotHermitianError(ValueError):
    """A spectrum or a matrix failed its check, outside any transformation.

    Compiled code raises the same message, less the index, with a type of JAX's choosing.

    Attributes:
        index: Where the input is most asymmetric, in its worst batch element.
        error: That element's largest asymmetry over its largest magnitude.
        rtol: The tolerance that it exceeds.
    """

    index: tuple[int, ...]
    error: float
    rtol: float


def check_mode(hermitian: str, *modes: str) -> None:
    if not isinstance(hermitian, str) or hermitian not in modes:
        raise ValueError(f"`hermitian` is {hermitian!r}; it must be one of {modes}.")


def tolerance(rtol: ArrayLike | None, x: Any) -> Any:
    """The argument `rtol`, checked, or its default for the precision of `x`."""
    if rtol is None:
        return math.sqrt(jnp.finfo(inexact_dtype(x)).eps)
    value = take("rtol", rtol)
    traced = isinstance(value, jax.core.Tracer)
    if np.ndim(value) or jnp.iscomplexobj(value) or not (traced or value >= 0):
        raise ValueError(f"`rtol` is {rtol}; it must be one real number, 0 or more.")
    return lax.stop_gradient(value) if traced else float(value)


def relative(asymmetry: Array, magnitude: Array) -> Array:
    return asymmetry / jnp.where(magnitude == 0, 1, magnitude)


def exceeds(errors: Array, rtol: Any) -> Array:
    """False for NaN, which is bad data and not asymmetry."""
    return errors > jnp.asarray(rtol).astype(errors.dtype)


@functools.partial(jax.jit, static_argnums=3, inline=True)
def poison(y: Array, errors: Array, rtol: Any, axes: tuple[int, ...]) -> Array:
    """`y`, and its derivatives, with NaN in the offending batch elements."""
    factor = jnp.where(exceeds(errors, rtol), jnp.nan, jnp.ones_like(errors))
    return times_real(y, jnp.expand_dims(factor, axes))


@functools.partial(jax.jit, inline=True)
def _report(errors: Array, rtol: Any) -> Array:
    smallest = jnp.finfo(np.float32).tiny
    sizes = jnp.maximum(errors.astype(np.float32), smallest)
    worst = jnp.where(exceeds(errors, rtol), sizes, 0).max(initial=0)
    return jnp.stack([worst, jnp.asarray(rtol).astype(np.float32)])


def enforce(
    y: Array,
    errors: Array,
    rtol: Any,
    subject: str,
    remedy: str,
    locate: Callable[[tuple[int, ...]], tuple[int, ...]],
) -> Array:
    """`y`, unless one of `errors` exceeds `rtol`. `locate` maps a batch index to a full one."""
    finding = f"The {subject} is not Hermitian: its asymmetry is {{}} of its largest magnitude"
    advice = f", above rtol={{}}. {remedy}"
    report = _report(errors, rtol)
    if isinstance(report, jax.core.Tracer):
        return guard(y, report, finding + advice)
    worst, limit = np.asarray(report)
    if worst == 0:
        return y
    index = locate(unravel_largest(errors))
    error = NotHermitianError(
        f"{finding} at index {index}{advice}".format(f"{worst:.3g}", f"{limit:.3g}")
    )
    error.index, error.error, error.rtol = index, float(worst), float(rtol)
    raise error


def unravel_largest(x: Array) -> tuple[int, ...]:
    return tuple(int(i) for i in np.unravel_index(int(jnp.nanargmax(x)), x.shape))


def projecting_identity(name: str, project: Callable[..., Array]) -> Callable[..., Array]:
    """The identity, with derivatives that go through the orthogonal projection `project`.

    Keyword arguments are static, and go to `project`.
    """
    identity = stacked(name, lambda x, **_: [x], {})

    def jvp(primals: Any, tangents: Any, **params: Any) -> Any:
        rule = jax.custom_vjp(lambda _, x: apply(x, **params), nondiff_argnums=(0,))
        rule.defvjp(
            lambda _, x: (apply(x, **params), None),
            lambda _, __, cotangent: (project(cotangent, **params),),
        )
        value, tangent = jvp_from_vjp(rule, primals, tangents)
        return [value], [tangent]

    def apply(x: Array, **params: Any) -> Array:
        return identity.bind(x, **params)[0]

    ad.primitive_jvps[identity] = jvp
    return apply
