"""The convolution kernel of a diagonal state-space layer, sum c lambda**k, and its gradient."""

from typing import Any

import command_line
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
from jax import Array
from matplotlib.figure import Figure

import jcomplex as jc

SIZE, LENGTH = 64, 16384


def problem(size: int) -> tuple[Array, Array, Array]:
    """Slowly decaying modes, their weights, and the gradient that comes back to the kernel."""
    rng = np.random.default_rng(0)
    poles = np.exp(-rng.uniform(0.1, 2, size) / LENGTH + 1j * rng.uniform(0, np.pi, size))
    weights = (rng.normal(size=size) + 1j * rng.normal(size=size)) / np.sqrt(size)
    upstream = rng.normal(size=LENGTH + 1)
    return (
        jnp.asarray(poles, "complex64"),
        jnp.asarray(weights, "complex64"),
        jnp.asarray(upstream, "float32"),
    )


def solve(poles: Array, weights: Array, upstream: Array, xp: Any = jc) -> tuple[Array, Array]:
    """`xp` lets this same code run on jax.numpy."""

    def kernel(poles: Array) -> Array:
        steps = jnp.arange(LENGTH + 1, dtype=jnp.float32)
        return jnp.matmul(weights, xp.power(poles[:, None], steps), precision="highest").real

    value, pullback = jax.vjp(kernel, poles)
    return value, pullback(upstream)[0].conj()


def main(size: int = SIZE) -> Figure:
    data = problem(size)
    poles, weights, upstream = (np.asarray(x, complex) for x in data)
    steps = np.arange(LENGTH + 1)
    powers = np.exp(np.log(poles)[:, None] * steps)
    kernel, gradient = (
        (weights @ powers).real,
        (weights / poles * (powers @ (steps * upstream))).conj(),
    )

    figure, axes = plt.subplots(2, figsize=(8, 5), sharex=True, layout="constrained")
    axes[0].plot(kernel, linewidth=0.3, color="gray")
    errors = {}
    for name, xp in (("jax.numpy", jnp), ("jcomplex", jc)):
        value, slope = map(np.asarray, jax.jit(solve, static_argnums=3)(*data, xp))
        errors[name] = [
            abs(x - y).max() / abs(y).max() for x, y in ((value, kernel), (slope, gradient))
        ]
        print("{:10} relative error: kernel {:.1e}, gradient {:.1e}".format(name, *errors[name]))
        axes[1].semilogy(steps[1::64], abs(value - kernel)[1:].reshape(-1, 64).max(1), label=name)
    kernels = jc.kernels().get(jax.default_backend().replace("gpu", "cuda"), "portable")
    assert max(errors["jcomplex"]) < (1e-2 if kernels == "portable" else 1e-5)
    axes[0].set(ylabel="kernel", title=f"{size} modes in complex64")
    axes[1].set(xlabel="k", ylabel="error")
    axes[1].legend()
    return figure


if __name__ == "__main__":
    command_line.run(main, __file__, SIZE, "number of modes")
