#include <dagweft/data/memory.hpp>

#include <fmt/format.h>

#include <dagweft/ir/diagnostic.hpp>

namespace dagweft {

void require_room(int64_t bytes, std::string_view what, std::string help) {
  if (bytes < available_bytes()) return;
  throw Error(fmt::format("{} needs at least {} of memory, and there is only {}", what,
                          memory_size_text(bytes), memory_size_text(available_bytes())),
              {}, std::move(help));
}

}  // namespace dagweft
