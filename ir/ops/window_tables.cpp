#include <dagweft/ir/ops/window_tables.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/ir/op.hpp>

namespace dagweft {
namespace {

/// A rule with its defaults filled in, applied to an axis.
struct Axis {
  Object rule;
  int64_t from;
  int64_t to;

  const Json& operator[](std::string_view key) const { return rule[key]; }
};

Windows sliding_windows(const Axis& axis) {
  const int64_t kernel = axis["kernel"].integer();
  const int64_t stride = axis["stride"].integer();
  const int64_t padding = axis["padding"].integer();
  const int64_t dilation = axis["dilation"].integer();
  const double weight = axis["weight"].number();
  const std::string& mean = axis["mean"].text();
  Windows windows(axis.to);
  int64_t start = -padding;
  for (std::vector<Tap>& window : windows) {
    for (int64_t index = start; index < start + kernel * dilation; index += dilation) {
      if (index >= 0 && index < axis.from) window.push_back({index});
    }
    int64_t divisor = 1;
    if (mean == "taps") divisor = std::ssize(window);
    if (mean == "padded") divisor = std::min(kernel, axis.from + padding - start);
    for (Tap& tap : window) tap.weight = weight / static_cast<double>(divisor);
    start += stride;
  }
  return windows;
}

int64_t adaptive_width(const Axis& axis) { return axis.from / axis.to + 1; }

Windows adaptive_windows(const Axis& axis) {
  Windows windows(axis.to);
  for (int64_t place = 0; place < axis.to; ++place) {
    const int64_t first = place * axis.from / axis.to;
    const int64_t end = ((place + 1) * axis.from + axis.to - 1) / axis.to;
    for (int64_t index = first; index < end; ++index) {
      windows[place].push_back({index, 1 / static_cast<double>(end - first)});
    }
  }
  return windows;
}

/// The index within an axis that is read for one that may lie outside it.
int64_t padding_source(int64_t index, int64_t length, std::string_view mode) {
  if (mode == "circular") index = (index + length) % length;
  if (mode == "reflect") index = index < length ? std::abs(index) : 2 * (length - 1) - index;
  return std::clamp<int64_t>(index, 0, length - 1);
}

Windows padding_windows(const Axis& axis) {
  const std::string& mode = axis["mode"].text();
  Windows windows(axis.to);
  int64_t index = -axis["before"].integer();
  for (std::vector<Tap>& window : windows) window = {{padding_source(index++, axis.from, mode)}};
  return windows;
}

/// The distance in the input between two outputs. In some modes, PyTorch disregards a factor that
/// rounds to the same length or to twice it.
double interpolation_step(const Axis& axis) {
  const std::string& mode = axis["mode"].text();
  const bool snaps = (axis.to == axis.from && (mode == "nearest" || mode.ends_with("linear"))) ||
                     (axis.to == 2 * axis.from && mode == "nearest");
  if (!snaps && !axis["scale_factor"].is_null()) return 1 / axis["scale_factor"].number();
  return static_cast<double>(axis.from) / static_cast<double>(axis.to);
}

/// The product is taken in float32, as PyTorch does, because rounding decides which pixel is read.
Windows nearest_windows(const Axis& axis, float offset) {
  const auto step = static_cast<float>(interpolation_step(axis));
  Windows windows(axis.to);
  for (int64_t place = 0; place < axis.to; ++place) {
    const float source = (static_cast<float>(place) + offset) * step;
    windows[place] = {{std::min(static_cast<int64_t>(source), axis.from - 1)}};
  }
  return windows;
}

/// Keys' cubic kernel, with a = -0.75.
double cubic_weight(double distance) {
  if (distance <= 1) return (1.25 * distance - 2.25) * distance * distance + 1;
  return -0.75 * (distance - 1) * (distance - 2) * (distance - 2);
}

Windows smooth_windows(const Axis& axis, bool cubic) {
  const int64_t radius = cubic ? 2 : 1;
  const bool align_corners = axis["align_corners"].boolean();
  const double step = interpolation_step(axis);
  const auto gaps = static_cast<double>(std::max<int64_t>(axis.to - 1, 1));
  Windows windows(axis.to);
  for (int64_t place = 0; place < axis.to; ++place) {
    const double source = align_corners ? static_cast<double>(place * (axis.from - 1)) / gaps
                                        : (static_cast<double>(place) + 0.5) * step - 0.5;
    const auto below = static_cast<int64_t>(std::floor(source));
    for (int64_t index = below - radius + 1; index <= below + radius; ++index) {
      const double distance = std::abs(source - static_cast<double>(index));
      const double weight = cubic ? cubic_weight(distance) : 1 - distance;
      if (weight == 0) continue;
      windows[place].push_back({std::clamp<int64_t>(index, 0, axis.from - 1), weight});
    }
  }
  return windows;
}

int64_t interpolation_width(const Axis& axis) {
  const std::string& mode = axis["mode"].text();
  if (mode.starts_with("nearest")) return 1;
  return mode == "bicubic" ? 4 : 2;
}

Windows interpolation_windows(const Axis& axis) {
  const std::string& mode = axis["mode"].text();
  if (mode.starts_with("nearest")) return nearest_windows(axis, mode == "nearest" ? 0 : 0.5F);
  return smooth_windows(axis, mode == "bicubic");
}

int64_t listed_width(const Axis& axis) {
  int64_t numbers = 0;
  for (const Json& window : axis["taps"].list()) numbers += std::ssize(window.list());
  return numbers / 2 / axis.to;
}

Windows listed_windows(const Axis& axis) {
  Windows windows;
  for (const Json& window : axis["taps"].list()) {
    std::vector<Tap>& taps = windows.emplace_back();
    const Json::List& pairs = window.list();
    for (size_t at = 0; at < pairs.size(); at += 2) {
      const int64_t index = pairs[at].integer();
      if (index < 0 || index >= axis.from) throw OpError("lists a tap outside its input");
      taps.push_back({index, pairs.at(at + 1).number()});
    }
  }
  if (std::ssize(windows) != axis.to) throw OpError("does not list one window for each output");
  return windows;
}

struct RuleType {
  std::string_view name;
  Fields fields;
  int64_t (*width)(const Axis& axis);  ///< The taps of a typical window.
  Windows (*tabulate)(const Axis& axis);
};

std::vector<RuleType> rule_types() {
  constexpr double most = 1 << 30;
  const auto count = [](std::string_view name, int least) -> Field {
    return Field::integer(name, "").at_least(least).at_most(most).defaults_to(least);
  };
  const Field type = Field::text("type", "");
  const Field mode = Field::text("mode", "").required();
  return {
      {"sliding",
       {type, count("kernel", 1), count("stride", 1), count("padding", 0), count("dilation", 1),
        Field::number("weight", "").defaults_to(1.0),
        Field::text("mean", "").one_of({"none", "taps", "padded"}).defaults_to("none")},
       [](const Axis& axis) { return axis["kernel"].integer(); },
       sliding_windows},
      {"adaptive", {type}, adaptive_width, adaptive_windows},
      {"pad",
       {type, mode, Field::integer("before", "").at_least(-most).at_most(most).required()},
       [](const Axis&) { return int64_t{1}; },
       padding_windows},
      {"interpolate",
       {type, mode, Field::boolean("align_corners", "").defaults_to(false),
        Field::number("scale_factor", "").at_least(0.5 / most)},
       interpolation_width,
       interpolation_windows},
      {"listed", {type, Field::any("taps", "").required()}, listed_width, listed_windows},
  };
}

const RuleType& type_of(const Json& rule) {
  static const std::vector<RuleType> types = rule_types();
  for (const RuleType& type : types) {
    if (rule["type"].is_text() && rule["type"].text() == type.name) return type;
  }
  throw OpError("has windows of an unknown type");
}

Axis applied(const Json& rule, int64_t from, int64_t to) {
  return {with_defaults(rule.object(), type_of(rule).fields), from, to};
}

}  // namespace

void check_window_rule(const Json& rule, int64_t from, int64_t to) {
  if (from < 1 || to < 1) throw OpError("has windows over an empty axis");
  const RuleType& type = type_of(rule);
  Diagnostics faults;
  read_fields(rule, type.fields, "a window rule", faults);
  if (!faults.empty()) throw OpError(fmt::format("has bad windows: {}", faults[0].message));
  if (type.name == "listed") tabulate_windows(rule, from, to);
}

int64_t count_taps(const Json& rule, int64_t from, int64_t to) {
  return product(Sizes{to, type_of(rule).width(applied(rule, from, to))});
}

Windows tabulate_windows(const Json& rule, int64_t from, int64_t to) {
  return type_of(rule).tabulate(applied(rule, from, to));
}

Windows transposed(const Windows& windows, int64_t input_length) {
  Windows result(input_length);
  for (int64_t reader = 0; reader < std::ssize(windows); ++reader) {
    for (const Tap& tap : windows[reader]) result[tap.index].push_back({reader, tap.weight});
  }
  return result;
}

}  // namespace dagweft
