// sinh, cosh and tanh, and their rotations sin, cos and tan.
#pragma once

#include "math/exponential.h"

namespace jcomplex::math {

// Both over 2^exponent.
template <class V>
struct Hyperbolic {
  V cosh, sinh, exponent;
};

// The addition theorems for k ln 2 + r, which need no division and do not cancel near 0.
template <class V>
JC_INLINE Hyperbolic<V> hyperbolic(V x) {
  const RealExp<V> e = real_exp(abs(x));
  const V k = min(kDominantExponent, e.k);
  const V up = exp2_integer(k - 1), down = exp2_integer(-1 - k);
  const V cosh_k = up + down, sinh_k = up - down;
  return {cosh_k + mul_add(sinh_k, e.odd, cosh_k * e.even),
          times_sign(mul_add(cosh_k, e.odd, mul_add(sinh_k, e.even, sinh_k)), x), e.k - k};
}

// Below this |x|, `hyperbolic` splits off no exponent.
constexpr double kUnscaledHyperbolic = 40;

// sinh z = sinh x cos y + i cosh x sin y, and cosh z = cosh x cos y + i sinh x sin y.
template <class V>
JC_INLINE Jet<V> sinh(Complex<V> z) {
  const Hyperbolic<V> h = hyperbolic(z.re);
  const Circular<V> c = circular(z.im);
  if (!any(!(abs(z.re) < kUnscaledHyperbolic && is_finite(z.im)))) {
    return {{h.sinh * c.cos, h.cosh * c.sin}, {{h.cosh * c.cos, h.sinh * c.sin}}};
  }
  const V cos = select(is_infinite(z.re) && !is_finite(z.im), 1, c.cos);
  const Complex<V> odd = {absorbing_product(h.sinh, cos), absorbing_product(h.cosh, c.sin)};
  const Complex<V> even = {h.cosh * cos, absorbing_product(h.sinh, c.sin)};
  const V exponent = max(h.exponent, 0);  // Drops NaN.
  return {ldexp(odd, exponent), {ldexp(even, exponent)}};
}

template <class V>
JC_INLINE Jet<V> cosh(Complex<V> z) {
  const Jet<V> f = sinh(z);
  return {f.partial[0], {f.value}};
}

// tanh z = (sinh x cosh x + i sin y cos y) / |cosh z|^2, where |cosh z|^2 = sinh^2 x + cos^2 y
// does not cancel at the poles as cosh 2x + cos 2y does. The derivative is 1 / cosh^2 z, since
// 1 - tanh^2 z cancels for large x.
template <class V>
JC_INLINE Jet<V> tanh(Complex<V> z) {
  const Hyperbolic<V> h = hyperbolic(z.re);
  const Circular<V> c = circular(z.im);
  const V size = mul_add(h.sinh, h.sinh, c.cos * c.cos);
  const Complex<V> sech = Complex<V>{h.cosh * c.cos, -(h.sinh * c.sin)} * (1 / size);
  Jet<V> f = {{h.sinh * h.cosh / size, c.sin * c.cos / size}, {sech * sech}};
  if (any(!(abs(z.re) < kUnscaledHyperbolic && is_finite(z.im)))) {
    const auto flat = is_infinite(z.re) && !is_finite(z.im);
    const V im = ldexp(f.value, -2 * h.exponent).im;
    f = {{select(is_infinite(z.re), times_sign(V(1), z.re), select(z.re == 0, z.re, f.value.re)),
          select(flat || z.im == 0, z.im & -0.0, im)},
         {zero_where(flat, ldexp(f.partial[0], -2 * h.exponent))}};
  }
  return f;
}

template <class V>
JC_INLINE Jet<V> sin(Complex<V> z) {
  return over_i(sinh(times_i(z)));
}

template <class V>
JC_INLINE Jet<V> cos(Complex<V> z) {
  const Jet<V> f = cosh(times_i(z));
  return {f.value, {times_i(f.partial[0])}};
}

template <class V>
JC_INLINE Jet<V> tan(Complex<V> z) {
  return over_i(tanh(times_i(z)));
}

}  // namespace jcomplex::math
