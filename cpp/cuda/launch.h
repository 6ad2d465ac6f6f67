#pragma once

#include <cuda_runtime.h>

#include "xla/library.h"

namespace jcomplex::cuda {

inline auto bind_stream() { return ffi::Ffi::Bind().Ctx<ffi::PlatformStream<cudaStream_t>>(); }

// Kernels loop over what one grid of this many blocks does not cover.
inline unsigned grid_size(int64_t blocks) { return std::min<int64_t>(blocks, 1 << 30); }

inline ffi::Error checked(cudaError_t status) {
  if (status == cudaSuccess) return ffi::Error::Success();
  return ffi::Error::Internal(std::string("jcomplex: ") + cudaGetErrorString(status) +
                              ". If it was built for another GPU, reinstall it on this machine; "
                              "or set JCOMPLEX_KERNELS=portable.");
}

}  // namespace jcomplex::cuda
