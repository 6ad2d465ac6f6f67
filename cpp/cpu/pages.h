#pragma once

#include <sys/mman.h>

#include <cstdint>

namespace jcomplex::cpu {

// From 32 MiB, malloc maps a result afresh for each call, and faulting it in 4 KiB at a time takes
// longer than computing it. Smaller blocks are reused, and the advice would outlive the result.
inline void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] uintptr_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kPage = 2 << 20;
  if (bytes < 16 * kPage) return;
  const uintptr_t start = reinterpret_cast<uintptr_t>(data), first = (start + kPage - 1) & -kPage;
  madvise(reinterpret_cast<void*>(first), (start + bytes - first) & -kPage, MADV_HUGEPAGE);
#endif
}

}  // namespace jcomplex::cpu
