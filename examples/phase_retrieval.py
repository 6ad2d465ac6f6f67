"""Recovers a complex field from its intensities on planes whose distances are roughly known."""

from typing import Any

import command_line
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
import optax
from jax import Array
from matplotlib.figure import Figure

import jcomplex as jc

SIZE, STEPS = 256, 300
PIXEL = 0.6  # In wavelengths, as all lengths are. The corners of the spectrum are evanescent.


def intensities(field: Array, distances: Array, xp: Any = jc) -> Array:
    """Angular-spectrum propagation. `xp` lets the benchmarks run this same code on jax.numpy."""
    f = jnp.fft.fftshift(jnp.fft.fftfreq(len(field), PIXEL))
    axial = xp.sqrt((1 - f**2 - f[:, None] ** 2).astype(field.dtype))
    transfer = xp.exp(2j * jnp.pi * (axial - 1) * distances[:, None, None])
    return xp.abs2(xp.fft.ifftc(xp.fft.fftc(field) * transfer, (-2, -1)))


def truth(size: int) -> tuple[Array, Array]:
    """A random specimen that delays and absorbs the light, and the distances to the detector."""
    f = jnp.hypot(jnp.fft.fftfreq(size)[:, None], jnp.fft.rfftfreq(size))
    spectrum = jc.fft.random_spectrum(jax.random.key(0), (size, size)) * ((f > 0.04) & (f < 0.14))
    cells = jc.fft.irfft2(spectrum, (size, size))
    cells = 0.6 * cells / cells.std()
    return jc.exp(1j * cells - 0.15 * cells**2), jnp.array([8.0, 20.0, 45.0, 80.0])


def problem(size: int) -> tuple[Array, Array]:
    field, distances = truth(size)
    return intensities(field, distances), distances + jnp.array([0, 0.5, -0.5, 0.5])


def solve(measured: Array, guess: Array, xp: Any = jc) -> tuple[Array, Array]:
    def loss(unknowns: tuple[Array, Array]) -> Array:
        field, distances = unknowns
        distances = distances.at[0].set(guess[0])  # Or the whole stack could slide.
        return jnp.mean((intensities(field, distances, xp) - measured) ** 2) * field.size

    optimiser = optax.adam(optax.cosine_decay_schedule(0.05, STEPS))

    def step(carry: Any, _: None) -> tuple[Any, None]:
        unknowns, state = carry
        updates, state = optimiser.update(xp.grad(loss)(unknowns), state)
        return (optax.apply_updates(unknowns, updates), state), None

    start = jnp.ones(measured.shape[1:], jnp.complex64), guess
    return jax.lax.scan(step, (start, optimiser.init(start)), length=STEPS)[0][0]


def main(size: int = SIZE) -> Figure:
    (field, distances), data = truth(size), problem(size)
    found, found_distances = jax.jit(solve)(*data)
    found = found * jc.sign(jnp.vdot(found, field))  # Intensities say nothing of a global phase.
    error = jc.linalg.norm(found - field) / jc.linalg.norm(field)
    print(f"Relative error of the field: {error:.1e}; distances: {found_distances}")
    assert error < 0.01 and np.allclose(found_distances, distances, atol=0.05)

    figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
    axes[0].imshow(data[0][-1], cmap="gray")
    axes[0].set_title("One of four measured intensities")
    jc.plot.imshow(field, ax=axes[1], vmax=1, key=False).set_title("True field")
    jc.plot.imshow(found, ax=axes[2], vmax=1).set_title("Recovered field")
    return figure


if __name__ == "__main__":
    command_line.run(main, __file__, SIZE, "pixels along a side")
