"""Raises an error from compiled code.

JAX drops `checkify` and side effects under the gradient of a scan, so the guard is an ordinary
operation that the result passes through, in place. Tangents and cotangents pass through it too,
which keeps it in a gradient that does not need the value.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, mlir

from jcomplex.custom_calls import _libraries
from jcomplex.custom_calls._compat import vary
from jcomplex.custom_calls._lowering import custom_call, shard_count
from jcomplex.custom_calls._primitive import lower, primitive, where_loaded

_PLATFORMS = ("cpu", "cuda")


def _through_host(x: Array, report: Array, *, message: str) -> list[Array]:
    def judge(report: Any) -> np.bool_:
        if report[0] > 0:
            raise ValueError(message.format(*(f"{float(number):.3g}" for number in report)))
        return np.True_

    passed = jax.pure_callback(judge, jax.ShapeDtypeStruct((), np.bool_), report)
    return [jnp.where(passed, x, jnp.nan)]


def _portable(ctx: Any, *operands: Any, message: str) -> Any:
    context = ctx.module_context.axis_context
    manual = isinstance(context, mlir.SPMDAxisContext) and context.mesh.size > 1
    if manual or shard_count(ctx) > 1 or ctx.module_context.lowering_parameters.for_export:
        raise ValueError(
            'hermitian="raise" needs a callback on the portable kernels, which cannot be exported '
            'and would hang a computation on several devices. Use hermitian="nan" or, in a '
            'transform, hermitian="project".'
        )
    return lower(_through_host)(ctx, *operands, message=message)


def _native(ctx: Any, x: Any, report: Any, *, message: str) -> Any:
    value, summary = ctx.avals_in
    spread = jax.core.ShapedArray((1,) * value.ndim + (2,), summary.dtype)
    reshape = lower(lambda r: [r.reshape(spread.shape)])
    [report] = reshape(ctx.replace(avals_in=[summary], avals_out=[spread]), report)
    ctx = ctx.replace(avals_in=[value, spread])
    return custom_call(
        ctx, "guard", [x, report], batch_rank=value.ndim, aliases={0: 0}, message=message
    )


def _batch(op: Primitive, args: Any, axes: Any, *, message: str) -> Any:
    x, report = args
    if axes[1] is not None:
        report = report.max(axes[1], initial=0)
    return op.bind(x, report, message=message), [axes[0]]


def _jvp(primals: Any, tangents: Any, *, message: str) -> Any:
    (x, report), tangent = primals, ad.instantiate_zeros(tangents[0])
    return _guard.bind(x, report, message=message), _guard.bind(tangent, report, message=message)


def _transpose(cotangents: Any, _: Any, report: Array, *, message: str) -> Any:
    return [*_guard.bind(ad.instantiate_zeros(cotangents[0]), report, message=message), None]


_libraries.register("guard", "guard", _PLATFORMS, partitionable=True)
_guard = primitive(
    "guard",
    lambda x, report, message: [x],
    _batch,
    _portable,
    where_loaded(_native, _portable, _PLATFORMS),
)
ad.primitive_jvps[_guard] = _jvp
ad.primitive_transposes[_guard] = _transpose


def guard(x: Array, report: Array, message: str) -> Array:
    """`x`, unless `report[0]` is positive.

    Args:
        x: A float array.
        report: Two float32s, which take the place of the two `{}` in `message`.
        message: The error's text.
    """
    # Every device must fail together, or the others would wait for it at their next collective.
    if axes := tuple(jax.sharding.get_abstract_mesh().manual_axes):
        report = lax.pmax(vary(report, axes), axes)
    return _guard.bind(x, report, message=message)[0]
