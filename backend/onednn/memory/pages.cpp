#include <dagweft/backend/onednn/memory/pages.hpp>

#include <fmt/format.h>
#include <sys/mman.h>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/memory.hpp>

namespace dagweft::onednn {

Pages::Pages(int64_t bytes) : size_(bytes) {
  // Huge pages keep neighbouring buffers in different cache sets, besides sparing the TLB.
  constexpr size_t huge_page = 2 << 20;
  size_t length = bytes + 2 * huge_page;
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) {
    throw Error(Code::resources, fmt::format("cannot reserve {}: {}", memory_size_text(bytes),
                                             out_of_memory_message()));
  }
  mapping_.reset(start, [length](void* address) { munmap(address, length); });
#ifdef MADV_HUGEPAGE
  madvise(start, length, MADV_HUGEPAGE);
#endif
  data_ = static_cast<std::byte*>(std::align(huge_page, bytes, start, length));
}

}  // namespace dagweft::onednn
