// Rolls an array of any dtype along any of its axes, in one pass over memory.
#include <cstring>
#include <vector>

#include "cpu/pages.h"
#include "cpu/parallel.h"

namespace jcomplex::cpu {
namespace {

struct Axis {
  int64_t extent, shift;
};

// Fills bytes [begin, end) of the result. Axis 0 is the innermost, and is counted in bytes.
void copy(const std::vector<Axis>& axes, const char* from, char* to, int64_t begin, int64_t end) {
  const int64_t width = axes[0].extent, shift = axes[0].shift;
  for (int64_t row = begin / width; begin < end; ++row) {
    const char* source = from;
    int64_t rest = row, stride = width;
    for (size_t i = 1; i < axes.size(); stride *= axes[i++].extent) {
      const int64_t index = rest % axes[i].extent - axes[i].shift;
      source += (index < 0 ? index + axes[i].extent : index) * stride;
      rest /= axes[i].extent;
    }
    for (const int64_t stop = std::min(end, (row + 1) * width); begin < stop;) {
      const int64_t column = begin - row * width - shift;
      const int64_t count = column < 0 ? std::min(-column, stop - begin) : stop - begin;
      std::memcpy(to + begin, source + (column < 0 ? column + width : column), count);
      begin += count;
    }
  }
}

ffi::Future roll(ffi::ThreadPool pool, ffi::AnyBuffer x, ffi::Result<ffi::AnyBuffer> result,
                 ffi::Span<const int64_t> shifts) {
  const auto extents = x.dimensions();
  if (!same_type(x, *result) || shifts.size() != extents.size()) {
    return finished(invalid("roll", "needs a result like the operand, and a shift for each axis"));
  }
  const int64_t size = x.size_bytes();
  if (size == 0) return finished();
  const char* const from = static_cast<const char*>(x.untyped_data());
  char* const to = static_cast<char*>(result->untyped_data());
  if (from == to) return finished(invalid("roll", "cannot work in place"));

  std::vector<Axis> axes = {{int64_t(ffi::ByteWidth(x.element_type())), 0}};
  for (size_t i = extents.size(); i-- > 0;) {
    if (shifts[i] < 0 || shifts[i] >= extents[i]) {
      return finished(invalid("roll", "each shift must be from 0 to below its axis's extent"));
    }
    if (Axis& inner = axes.back(); inner.shift == 0) {
      inner = {inner.extent * extents[i], inner.extent * shifts[i]};
    } else {
      axes.push_back({extents[i], shifts[i]});
    }
  }
  prefer_huge_pages(to, size);
  return parallel_for(pool, size, 1 << 18,
                      [=](int64_t begin, int64_t end) { copy(axes, from, to, begin, end); });
}

}  // namespace

JC_HANDLER(roll, roll,
           ffi::Ffi::Bind()
               .Ctx<ffi::ThreadPool>()
               .Arg<ffi::AnyBuffer>()
               .Ret<ffi::AnyBuffer>()
               .Attr<ffi::Span<const int64_t>>("shifts"))

}  // namespace jcomplex::cpu
