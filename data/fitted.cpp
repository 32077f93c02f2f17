#include <dagweft/data/fitted.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace dagweft {
namespace {

constexpr std::array<std::string_view, 4> date_order_names = {"", "day_first", "month_first",
                                                              "year_first"};

}  // namespace

bool Scaling::needs_doubles() const {
  for (size_t entry = 0; entry < mean.size(); ++entry) {
    // A constant has the deviation 1, and loses nothing as long as float32 can count to it.
    const double largest_ratio = deviation[entry] == 1 ? 0x1p24 : 0x1p16;
    if (std::abs(mean[entry]) > largest_ratio * deviation[entry]) return true;
  }
  return false;
}

std::vector<double> Scaling::undone(std::span<const float> values) const {
  std::vector<double> result(values.begin(), values.end());
  for (size_t at = 0; at < result.size() && !empty(); ++at) {
    result[at] = result[at] * deviation[entry_of(at)] + mean[entry_of(at)];
  }
  return result;
}

std::string_view to_string(DateOrder order) { return date_order_names[static_cast<int>(order)]; }

DateOrder date_order_named(std::string_view name) {
  const auto* found = std::ranges::find(date_order_names, name);
  if (found == date_order_names.end()) return DateOrder::unknown;
  return static_cast<DateOrder>(found - date_order_names.begin());
}

const FittedInput& Fitted::operator[](std::string_view input) const {
  static const FittedInput nothing;
  const auto found = inputs.find(input);
  return found == inputs.end() ? nothing : found->second;
}

}  // namespace dagweft
