import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jcomplex as jc
from jcomplex import plot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def oklab(rgba):
    rgb = rgba[..., :3]
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return np.cbrt(linear @ np.linalg.inv(plot._TO_RGB).T) @ np.linalg.inv(plot._TO_CONES).T


def test_hue_is_uniform_and_lightness_is_magnitude():
    sizes = np.array([0.2, 0.6, 1])[:, None]
    lab = oklab(plot.to_rgba(sizes * np.exp(2j * np.pi * np.arange(91) / 90)))
    assert_allclose(lab[..., 0] / sizes, 0.75, rtol=1e-6)
    steps = np.linalg.norm(np.diff(lab, axis=1), axis=-1)
    assert_allclose(steps / steps[:, :1], 1, rtol=1e-5)


def test_zero_infinity_and_nan():
    got = plot.to_rgba(np.array([0, complex(np.nan, np.inf), np.nan]))
    assert_allclose(got, [[0, 0, 0, 1], [1, 1, 1, 1], [0, 0, 0, 0]], atol=1e-6)


def test_imshow_draws_the_array_and_a_key():
    z = np.array([[1, 2j], [-3, 0]])
    ax = jc.plot.imshow(z, vmax=2, origin="lower")
    assert_array_equal(ax.images[0].get_array(), plot.to_rgba(z, vmax=2))
    assert ax.child_axes[0].get_ylim() == (0, 2)
    assert not plot.imshow(z, key=False).child_axes


def test_domain_coloring_puts_zeros_and_poles_where_they_are():
    ax = plot.domain_coloring(
        lambda z: (z - 0.5 - 1.5j) / (z - 2.5 - 0.5j), (0, 4), (0, 4), resolution=4
    )
    lightness = oklab(np.asarray(ax.images[0].get_array()))[..., 0]
    assert (lightness.argmin(), lightness.argmax(), ax.images[0].origin) == (4, 2, "lower")


@pytest.mark.parametrize(
    "call, name",
    [
        (lambda: plot.imshow(np.ones(3)), "z"),
        (lambda: plot.to_rgba(1, vmax=0), "vmax"),
        (lambda: plot.domain_coloring(jc.exp, (1, 1)), "real"),
        (lambda: plot.domain_coloring(jc.exp, resolution=0), "resolution"),
        (lambda: plot.domain_coloring(lambda z: z[0], resolution=3), "f"),
    ],
)
def test_bad_arguments_are_refused_by_name(call, name):
    with pytest.raises(ValueError, match=f"`{name}`"):
        call()
