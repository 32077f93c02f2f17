#include <dagweft/backend/onednn/memory/guards.hpp>

#include <algorithm>
#include <stdexcept>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) (void(start), void(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) (void(start), void(bytes))
#endif

namespace dagweft::onednn {
namespace {

constexpr std::byte guard_filling{0xff};

}  // namespace

void forbid_access(const std::byte* start, int64_t bytes) {
  ASAN_POISON_MEMORY_REGION(start, bytes);
}

void raise_guards(std::byte* arena, std::span<const int64_t> offsets) {
  for (const int64_t offset : offsets) {
    std::fill_n(arena + offset, guard_bytes, guard_filling);
    forbid_access(arena + offset, guard_bytes);
  }
}

void lower_guards(const std::byte* arena, std::span<const int64_t> offsets) {
  bool are_intact = true;
  for (const int64_t offset : offsets) {
    const std::byte* guard = arena + offset;
    ASAN_UNPOISON_MEMORY_REGION(guard, guard_bytes);
    are_intact &= std::count(guard, guard + guard_bytes, guard_filling) == guard_bytes;
  }
  if (!are_intact) throw std::logic_error("a kernel wrote past the end of a buffer");
}

}  // namespace dagweft::onednn
