#include <dagweft/backend/onednn/kernels/code_pages.hpp>

#include <sys/mman.h>

#include <cerrno>
#include <new>
#include <system_error>

namespace dagweft::onednn {

std::shared_ptr<void> write_code_pages(size_t bytes, const std::function<void(void*)>& write) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  std::shared_ptr<void> pages(start, [bytes](void* address) { munmap(address, bytes); });
  write(start);
  if (mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot run generated code");
  return pages;
}

}  // namespace dagweft::onednn
