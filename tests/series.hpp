#pragma once

#include <string>

namespace dagweft::testing {

/// The pattern for each number from 1, with `#` for the number and `@` for the one before it.
inline std::string series(int count, std::string_view pattern) {
  std::string text;
  for (int number = 1; number <= count; ++number) {
    if (number > 1) text += ",\n";
    for (const char letter : pattern) {
      const bool is_number = letter == '#' || letter == '@';
      text += is_number ? std::to_string(number - (letter == '@')) : std::string(1, letter);
    }
  }
  return text;
}

}  // namespace dagweft::testing
