#include <dagweft/runtime/memory.hpp>

#include <fmt/format.h>

#include <charconv>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/text.hpp>

namespace dagweft {

void require_room_in_memory(const ProgramReport& report) {
  const int64_t available = available_bytes();
  const int64_t needed = report.arena_bytes + report.variable_bytes;
  if (needed < available) return;
  throw Error(Code::resources,
              fmt::format("the model needs {} of memory ({} for activations), and there is only {}",
                          memory_size_text(needed), memory_size_text(report.arena_bytes),
                          memory_size_text(available)),
              {},
              "lower `train.batch_size` and raise `train.accumulate`, or set `train.memory_limit`");
}

std::optional<int64_t> parse_memory_size(std::string_view text) {
  double number = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  std::string unit = lower_case({end, text.data() + text.size()});
  std::erase(unit, ' ');
  for (const char prefix : {'k', 'm', 'g', 't'}) {
    number *= 1024;
    const bool matches = unit.starts_with(prefix) &&
                         (unit.size() == 1 || unit.substr(1) == "b" || unit.substr(1) == "ib");
    if (matches && number >= 1 && number < 0x1p60) return static_cast<int64_t>(number);
  }
  return std::nullopt;
}

}  // namespace dagweft
