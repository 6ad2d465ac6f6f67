"""Makes a JAX primitive that chooses its implementation when it is lowered."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from jcomplex.custom_calls import _libraries

Rule = Callable[..., Any]


def lower(function: Callable[..., Sequence[jax.Array]]) -> Rule:
    """A lowering rule that inlines `function`, so that XLA can fuse it."""
    return mlir.lower_fun(function, multiple_results=True)


def where_loaded(native: Rule, portable: Rule, platforms: Sequence[str]) -> dict[str, Rule]:
    """Rules for those platforms that use `native` if the platform's library is usable."""

    def choose(platform: str, *args: Any, **params: Any) -> Any:
        return (native if _libraries.is_usable(platform) else portable)(*args, **params)

    return {platform: functools.partial(choose, platform) for platform in platforms}


def primitive(
    name: str, abstract_eval: Rule, batch: Rule, default: Rule, special: Mapping[str, Rule]
) -> Primitive:
    """A primitive with a list of results, lowered by `special[platform]` or else `default`."""
    op = Primitive(f"jcomplex_{name}")
    op.multiple_results = True

    @functools.partial(jax.jit, static_argnums=0)
    def compiled(params: tuple[tuple[str, Any], ...], *args: jax.Array) -> list[jax.Array]:
        return op.bind(*args, **dict(params))

    def eager(*args: jax.Array, **params: Any) -> list[jax.Array]:
        with jax.disable_jit(False):
            return compiled(tuple(params.items()), *args)

    op.def_impl(eager)
    op.def_abstract_eval(abstract_eval)
    batching.primitive_batchers[op] = functools.partial(batch, op)
    mlir.register_lowering(op, default)
    for platform, rule in special.items():
        mlir.register_lowering(op, rule, platform=platform)
    return op


def stacked(
    name: str,
    portable: Callable[..., Sequence[jax.Array]],
    special: Mapping[str, Rule],
) -> Primitive:
    """A primitive of one operand that takes any leading axes as a batch, and keeps them."""

    def abstract_eval(aval: Any, **params: Any) -> list[Any]:
        return jax.make_jaxpr(functools.partial(portable, **params))(aval).out_avals

    def batch(op: Primitive, args: Any, axes: Any, **params: Any) -> Any:
        results = op.bind(jax.numpy.moveaxis(args[0], axes[0], 0), **params)
        return results, [0] * len(results)

    return primitive(name, abstract_eval, batch, lower(portable), special)
