import functools

import chex
import gmpy2
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from absl.testing import parameterized
from helpers import (
    EVERY,
    NATIVE,
    assert_all,
    grid,
    needs_library,
    raw_bits,
    run,
    slopes,
    temp_bytes,
)
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from reference import box, errors, exact

import jcomplex as jc

LITERALS = range(-2, 5)


def bound(kernel, z, w):
    if kernel == "portable":
        return reference.PORTABLE_POWER_FACTOR * (1 + reference.reach(z, w))
    return reference.POWER_BOUND[z.dtype.name]


def test_accuracy(dtype, rng, strict):
    z, w = reference.power_samples(rng, dtype, 400)
    want = exact(pow, z, w)
    for kernel in EVERY:
        found = errors(run(kernel, jc.power, z, w), want)
        assert_all(found <= bound(kernel, z, w), [kernel] * len(z), z, w, found)


@needs_library
def test_accuracy_of_derivatives(dtype, rng, strict):
    z, w = reference.power_samples(rng, dtype, 200)
    rules = (lambda z, w: w * z ** (w - 1), lambda z, w: z**w * gmpy2.log(z))
    wanted = [exact(rule, z, w) for rule in rules]
    for kernel in NATIVE:
        for got, want in zip(run(kernel, slopes(jc.power), z, w), wanted, strict=True):
            found = errors(got, want)
            assert_all(found <= reference.POWER_DERIVATIVE_BOUND, [kernel] * len(z), z, w, found)


@pytest.mark.parametrize("n", LITERALS)
def test_a_literal_exponent_is_accurate_and_fusable(n, dtype, rng, strict):
    top = np.log10(np.finfo(dtype).max) / max(abs(n), 1)
    z = np.concatenate([box(rng, 2, 2000), reference.ring(rng, 1 - top, top - 0.01, 2000)])
    z = reference.flushed(z, dtype)
    function = jax.jit(lambda z: jc.power(z, n))
    want = exact(lambda z: z**n, z)
    assert errors(function(z), want).max() <= reference.POWER_BOUND[z.dtype.name]
    assert "custom_call" not in function.lower(z).as_text()
    on_tpu = function.trace(z).lower(lowering_platforms=("tpu",)).as_text()
    assert ("f64" in on_tpu) == (dtype is np.complex128)
    small = z[:50]
    assert_allclose(slopes(function)(small)[0], n * small.astype(complex) ** (n - 1), rtol=1e-5)


@pytest.mark.parametrize("n", LITERALS)
def test_a_literal_exponent_has_the_special_values_of_an_array(n, dtype):
    z = grid([0, 1, np.finfo(dtype).max / 2, inf], dtype)
    got, want = np.asarray(jc.power(z, n)), np.asarray(jc.power(z, np.full(z.shape, n, dtype)))
    assert not np.isnan(got).any()
    assert_array_equal(np.isinf(got), np.isinf(want))
    finite = np.isfinite(want)
    assert_allclose(got[finite], want[finite], rtol=1e-4, atol=np.finfo(dtype).tiny)


def test_an_overflowing_derivative_is_infinite_for_a_literal_too():
    assert jax.grad(lambda x: jc.power(x, -2).real)(1e-30) == -inf


EXACT = [
    (0, 0, 1), (nan, 0, 1), (inf, 0, 1), (complex(nan, inf), 0, 1), (1, nan, 1), (1, inf, 1),
    (1, complex(inf, nan), 1), (0, 0.5, 0), (0, 2 + 1j, 0), (-0.0, 1e-30 - 9j, 0), (0, inf, 0),
    (0.5, inf, 0), (-0.5j, inf, 0), (2, -inf, 0), (inf, -1, 0), (-inf, -1 + 1j, 0), (2, -1e30, 0),
    (0, -1, inf), (0, -inf, inf), (2, inf, inf), (2, 5000, inf), (-2, 5001, -inf), (inf, 2, inf),
    (2j, 5001, complex(0, inf)), (-inf, 0.5, complex(0, inf)), (2, 1e30, inf), (1j, 2, -1),
    (-1, 1001, -1), (-1, 2**23 + 1, -1), (-1, 1e30, 1), (1j, 1003, -1j), (-1, 0.5, 1j),
    (complex(-1, -0.0), 0.5, -1j), (2, 10, 1024), (-4, -1.5, 0.125j), (1 + 1j, 8, 16),
]  # fmt: skip


@pytest.mark.parametrize("kernel", EVERY)
def test_exact_values(kernel, dtype):
    z, w, want = np.array(EXACT, dtype).T
    got = run(kernel, jc.power, z, w)
    assert_all(got == want, z, w, got)


@pytest.mark.parametrize("kernel", NATIVE)
def test_whole_powers_of_whole_numbers_are_exact(kernel, dtype):
    z, w = np.arange(-10, 11)[:, None], np.arange(7)
    assert_array_equal(run(kernel, jc.power, z.astype(dtype), w.astype(dtype)), z**w)


@pytest.mark.parametrize("kernel", EVERY)
def test_undefined_values(kernel, dtype):
    z, w = np.array(
        [(0, 1j), (nan, 2), (2, nan), (-1, inf), (inf, 1j), (0, nan), (2, complex(5000, nan))],
        dtype,
    ).T
    got = run(kernel, jc.power, z, w)
    assert np.isnan(got.real).all() and np.isnan(got.imag).all()
    z, w = np.array([(0, -1 + 1j), (-2, inf), (inf, 2 + 1j)], dtype).T
    assert np.isinf(run(kernel, jc.power, z, w)).all()


@pytest.mark.parametrize("kernel", EVERY)
def test_nothing_overflows_on_the_way(kernel):
    z, w = np.array([(3e38 + 3e38j, 0.5), (-1e30, 2 + 30j), (2e-38j, -1)], np.complex64).T
    assert_allclose(run(kernel, jc.power, z, w), z.astype(complex) ** w, rtol=2e-4)
    z, w = np.array([(1e-30, 2), (1e30, 2), (1e-37, -1e-3)], np.complex64).T
    want = w * z.astype(complex) ** (w.astype(complex) - 1)
    assert_allclose(run(kernel, slopes(jc.power), z, w)[0], want, rtol=2e-5)


@pytest.mark.parametrize("kernel", EVERY)
def test_a_real_result_stays_on_its_side_of_the_cut(kernel, dtype):
    z = np.array([-8, complex(-8, -0.0)], dtype)
    assert_array_equal(np.signbit(run(kernel, jc.power, z, np.array(3, dtype)).imag), [0, 1])


@pytest.mark.parametrize("kernel", EVERY)
def test_derivatives_at_zero_and_infinity(kernel, dtype):
    z, w, by_z, by_w = np.array(
        [
            (0, 0, 0, 0), (0, 1, 1, 0), (0, 2, 0, 0), (0, 0.5, 0, 0), (0, -1, 0, 0), (0, 1j, 0, 0),
            (0, 1 + 1j, 0, 0), (inf, -1, 0, 0), (-inf, -2 + 1j, 0, 0), (0.5, inf, 0, 0),
            (1, 7, 7, 0),
        ],
        dtype,
    ).T  # fmt: skip
    assert_array_equal(run(kernel, slopes(jc.power), z, w), [by_z, by_w])
    z, w = np.array([(inf, 0.5), (inf, 1), (inf, 0), (nan, 0), (inf, 2)], dtype).T
    by_z = run(kernel, slopes(jc.power), z, w)[0]
    assert_array_equal(by_z[:-1], [0, 1, 0, 0])
    assert np.isinf(by_z[-1])


@pytest.mark.parametrize("jacobian", [jax.jacfwd, jax.jacrev])
def test_higher_derivatives_at_zero(jacobian):
    d, w = functools.partial(jacobian, holomorphic=True), jnp.array([0, 1, 2, 3, 2.5, -1])
    first = d(lambda z: jc.power(z, w))
    assert_array_equal(jax.jit(first)(0j), [0, 1, 0, 0, 0, 0])
    assert_array_equal(jax.jit(d(first))(0j), [0, 0, 2, 0, 0, 0])
    assert_array_equal(
        [d(d(lambda z, n=n: jc.power(z, n)))(0j) for n in LITERALS], [0, 0, 0, 0, 2, 0, 0]
    )
    hessian = jax.jit(jax.vmap(d(d(lambda p: jc.power(p[0], p[1])))))
    assert_array_equal(hessian(jnp.array([[0j, -1], [0, 0], [0, 0.5], [0, 1]])), 0)


@needs_library
def test_every_kernel_agrees_with_the_portable_twin_on_raw_bits(dtype, rng):
    z, w = raw_bits(rng, dtype, 20000), raw_bits(rng, dtype, 20000)
    w[::2] = box(rng, 1, 10000)
    edges = grid([0, 0.5, 1, 3, inf, nan], dtype)
    z, w = np.append(z, edges.repeat(len(edges))), np.append(w, np.tile(edges, len(edges)))
    want, info = run("portable", jc.power, z, w), np.finfo(dtype)
    with np.errstate(all="ignore"):
        slack = 2 * info.eps * np.nan_to_num(bound("portable", z, w), nan=0, posinf=0)
        subnormal = [(p != 0) & (abs(p) < info.tiny) for x in (z, w) for p in (x.real, x.imag)]
        huge = np.isfinite(w) & (abs(w.astype(np.clongdouble)) > info.max / 1e4)
        unjudged = (slack > 0.01) | huge | np.any(subnormal, axis=0)
        for kernel in NATIVE:
            got = run(kernel, jc.power, z, w)
            near = abs(got - want) <= slack * abs(want) + 2 * info.tiny
            alike = np.isinf(got) & np.isinf(want) | np.isnan(abs(got)) & np.isnan(abs(want))
            assert_all(near | alike | unjudged, [kernel] * len(z), z, w, got, want)


@needs_library
@pytest.mark.parametrize("a, b", [((1 << 20,), ()), ((256, 1), (1, 4096))])
def test_broadcast_operands_are_read_in_place(a, b):
    assert temp_bytes(jc.power, jnp.ones(a, "complex64"), jnp.ones(b, "complex64")) < 1 << 16


class BroadcastTest(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    @parameterized.parameters(
        ((), ()), ((5,), ()), ((), (300,)), ((7, 1), (1, 33)), ((3, 1, 700), (5, 1)),
        ((0, 3), (3,)), ((2, 1, 3, 1, 2), (4, 1, 5, 1)), ((70, 1), (600,)),
    )  # fmt: skip
    def test_value_and_pullback(self, a, b):
        rng = np.random.default_rng(0)
        z, w = (jnp.asarray(2 + box(rng, 1, shape), "complex64") for shape in (a, b))
        cotangent = jnp.asarray(box(rng, 1, np.broadcast_shapes(a, b)), "complex64")

        def everything(power):
            value, pullback = jax.vjp(power, z, w)
            return value, pullback(cotangent)

        got = everything(self.variant(jc.power))
        chex.assert_trees_all_equal_shapes_and_dtypes(got, want := everything(jnp.power))
        chex.assert_trees_all_close(got, want, rtol=1e-4, atol=2e-3)

    def test_new_values_do_not_retrace(self):
        function = jax.jit(chex.assert_max_traces(lambda z, w: jc.pow(z, w), n=1))
        for w in (0.5, 2.0, -3.0):
            assert_allclose(function(4.0, w), 4**w, rtol=1e-6)
