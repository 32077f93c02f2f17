#include <dagweft/api/jobs/sweep/search_space.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include <dagweft/api/jobs/job.hpp>
#include <dagweft/data/shuffle.hpp>
#include <dagweft/data/tables/cell_text.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

constexpr int64_t largest_shuffled_grid = 100'000;

UsageError bad_variation(std::string_view argument, std::string_view fault) {
  return UsageError(fmt::format("cannot vary `{}`: {}", argument, fault),
                    "write PATH=A,B,C, PATH=LOW:HIGH or PATH=log:LOW:HIGH");
}

std::optional<double> end_of_range(std::string_view text) {
  double value = 0;
  const auto [stop, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_sound = fault == std::errc() && stop == text.data() + text.size();
  return is_sound && std::abs(value) < 1e15 ? std::optional(value) : std::nullopt;
}

std::optional<Variation::Range> range_in(std::string_view argument, std::string_view text) {
  const bool is_logarithmic = strip_prefix(text, {"log:"});
  const size_t colon = text.find(':');
  const auto low = end_of_range(text.substr(0, colon));
  const auto high = end_of_range(text.substr(colon + 1));
  if (colon == std::string_view::npos || !low || !high) {
    if (is_logarithmic) throw bad_variation(argument, "a range has two numbers");
    return std::nullopt;
  }
  if (*low >= *high) throw bad_variation(argument, "a range goes from low to high");
  if (is_logarithmic && *low <= 0) throw bad_variation(argument, "a `log` range must be above 0");
  return {{*low, *high, is_logarithmic, text.find_first_of(".eE") == std::string_view::npos}};
}

/// Cuts at the commas that are outside of JSON's brackets and quotes.
std::vector<std::string> values_in(std::string_view argument, std::string_view text) {
  std::vector<std::string> values(1);
  int depth = 0;
  bool is_quoted = false;
  bool is_escaped = false;
  for (const char letter : text) {
    if (letter == '"' && !is_escaped) is_quoted = !is_quoted;
    is_escaped = is_quoted && letter == '\\' && !is_escaped;
    if (!is_quoted)
      depth += int{letter == '[' || letter == '{'} - int{letter == ']' || letter == '}'};
    if (letter == ',' && depth == 0 && !is_quoted) {
      values.emplace_back();
    } else {
      values.back() += letter;
    }
  }
  if (depth != 0 || is_quoted) throw bad_variation(argument, "its brackets or quotes do not match");
  for (std::string& value : values) value = std::string(trimmed(value));
  if (std::ranges::count(values, "") > 0) throw bad_variation(argument, "a value is empty");
  return values;
}

Variation variation_of(std::string_view argument) {
  const size_t equals = argument.find('=');
  if (equals == 0 || equals == std::string_view::npos)
    throw bad_variation(argument, "it has no path");
  const std::string_view text = argument.substr(equals + 1);
  Variation variation{.path = std::string(argument.substr(0, equals)),
                      .range = range_in(argument, text)};
  if (!variation.range) variation.listed = values_in(argument, text);
  return variation;
}

int64_t prime_after(int64_t number) {
  for (++number;; ++number) {
    int64_t divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor == number) return number;
  }
}

/// The digits of the index, mirrored at the point, each place with a permutation of its own.
double scrambled_halton(int64_t index, int64_t base, uint64_t key) {
  double share = 0;
  double unit = 1;
  for (uint64_t place = 0; unit > 1e-9; ++place, index /= base) {
    unit /= static_cast<double>(base);
    share += unit * static_cast<double>(shuffled(base, derive_key(key, place))[index % base]);
  }
  return share;
}

}  // namespace

std::string Variation::value_at(double share) const {
  if (!range) return listed[static_cast<size_t>(share * static_cast<double>(listed.size()))];
  const auto [low, high, is_logarithmic, is_whole] = *range;
  // Each whole number, the last too, takes the stretch up to the next one.
  const double end = is_whole ? high + 1 : high;
  const double value =
      is_logarithmic ? low * std::pow(end / low, share) : std::lerp(low, end, share);
  if (is_whole) return fmt::format("{:.0f}", std::floor(value));
  // Three digits are easy to read, and a narrow range such as 0.99 to 0.9999 gets more.
  const double narrowness = std::max(std::abs(low), std::abs(high)) / (high - low);
  const int digits = 3 + std::max(0, static_cast<int>(std::log10(narrowness)));
  const double rounded = end_of_range(fmt::format("{:.{}g}", value, digits)).value_or(value);
  return fmt::to_string(std::clamp(rounded, low, high));
}

SearchSpace::SearchSpace(const std::vector<std::string>& arguments, uint64_t seed)
    : key_(derive_key(seed, "sweep")) {
  if (arguments.empty()) throw UsageError("a sweep needs something to vary");
  int64_t size = 1;
  for (const std::string& argument : arguments) {
    Variation variation = variation_of(argument);
    if (std::ranges::count(variations_, variation.path, &Variation::path) > 0)
      throw UsageError(fmt::format("`{}` is varied twice", variation.path));
    size *= std::ssize(variation.listed);
    if (size > largest_shuffled_grid) size = 0;
    variations_.push_back(std::move(variation));
  }
  grid_order_ = shuffled(size, key_);
}

SearchSpace::Point SearchSpace::point(int64_t index) const {
  Point point;
  int64_t rest = grid_order_.empty() ? 0 : grid_order_[index];
  int64_t base = 1;
  for (const Variation& variation : variations_) {
    if (grid_order_.empty()) {
      base = prime_after(base);
      point.push_back(variation.value_at(scrambled_halton(index, base, derive_key(key_, base))));
    } else {
      point.push_back(variation.listed[rest % std::ssize(variation.listed)]);
      rest /= std::ssize(variation.listed);
    }
  }
  return point;
}

std::vector<std::string> SearchSpace::assignments(const Point& point) const {
  std::vector<std::string> assignments;
  assignments.reserve(point.size());
  for (size_t index = 0; index < point.size(); ++index)
    assignments.push_back(variations_[index].path + "=" + point[index]);
  return assignments;
}

}  // namespace dagweft
