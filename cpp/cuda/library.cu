// What the loader asks before it registers the CUDA kernels.
#include "cuda/launch.h"

JC_EXPORT_FFI_VERSION

// Versions are 1000 major + 10 minor. Neither call starts a context, and with no driver the
// second gives 0.
JC_EXPORT int jcomplex_cuda_runtime() { return CUDART_VERSION; }

JC_EXPORT int jcomplex_cuda_driver() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}
