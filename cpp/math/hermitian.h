// How far a matrix is from its adjoint.
#pragma once

#include "math/complex.h"

namespace jcomplex::math {

// The largest |a_ij - conj a_ji| and |a_ij| seen so far, both over 4 so that neither overflows.
// An infinite or NaN entry makes the asymmetry NaN for good.
template <class V>
struct Asymmetry {
  V asymmetry = 0, magnitude = 0;

  JC_INLINE void add(Complex<V> entry, Complex<V> mirror) {
    const Complex<V> a = entry * V(0.25), b = Complex<V>{mirror.re, -mirror.im} * V(0.25);
    const V difference = modulus(a - b);
    asymmetry = max(difference, asymmetry) + difference * 0;
    magnitude = max(max(modulus(a), modulus(b)), magnitude);
  }
};

}  // namespace jcomplex::math
