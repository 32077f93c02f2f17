#pragma once

#include <fmt/format.h>

#include <stdexcept>

namespace dagweft::importer {

/// Why one node or tensor cannot be imported. The message continues its name: "needs a constant
/// shape". Whoever catches it adds the place, and goes on to find the others.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> predicate, Arguments&&... arguments) {
  throw Refusal(fmt::format(predicate, std::forward<Arguments>(arguments)...));
}

}  // namespace dagweft::importer
