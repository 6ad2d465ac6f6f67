#pragma once

#include <sys/mman.h>

#include <cstdint>

namespace jcomplex::cpu {

// XLA often maps a large result afresh for each call, and faulting it in 4 KiB at a time takes
// longer than computing it. This is only advice: the kernel may ignore it.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] uintptr_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kPage = 2 << 20;
  if (bytes < 4 * kPage) return;
  const uintptr_t start = reinterpret_cast<uintptr_t>(data), first = (start + kPage - 1) & -kPage;
  madvise(reinterpret_cast<void*>(first), (start + bytes - first) & -kPage, MADV_HUGEPAGE);
#endif
}

}  // namespace jcomplex::cpu
