// Found ahead of the compiler's header, so that cpu/avx512.h gets SIMDe's emulation on AVX2.
#pragma once

#include_next <immintrin.h>
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
