#pragma once

#include "math/complex.h"

namespace jcomplex::math {

// The larger part of the root is sqrt((|z| + |x|) / 2). The smaller would cancel in the same
// form, and is |y| over twice the larger.
template <class V>
JC_INLINE Complex<V> sqrt(Complex<V> z) {
  const Scaled<V> s = moderate(z);
  V large = sqrt(0.5 * (sqrt(norm(s.mantissa)) + abs(s.mantissa.re)));
  if (s.rescaled) {
    const V root = large * exp2_integer(0.5 * s.exponent);
    large = select(s.exponent == kInfinity, kInfinity, select(s.exponent == -kInfinity, 0, root));
  }
  V small = abs(z.im) / (large + large);
  if (s.rescaled) small = select(is_infinite(z.im), kInfinity, select(large == 0, 0, small));
  const auto left = z.re < 0;
  return {select(left, small, large), times_sign(select(left, large, small), z.im)};
}

}  // namespace jcomplex::math
