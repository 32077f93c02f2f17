#include <dagweft/ir/initializer.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/support/random.hpp>

namespace dagweft {
namespace {

class Draws {
 public:
  explicit Draws(uint64_t key) : key_(key) {}

  /// In [0, 1).
  double uniform() { return static_cast<double>(derive_key(key_, count_++) >> 11) * 0x1p-53; }

  /// Independent, by Box and Muller's method. Large embeddings take millions, so it is in floats.
  std::pair<float, float> two_normals() {
    const float radius = std::sqrt(-2 * std::log(static_cast<float>(1 - uniform())));
    const auto angle = static_cast<float>(2 * std::numbers::pi * uniform());
    return {radius * std::cos(angle), radius * std::sin(angle)};
  }

  /// A standard normal within [low, high]. Proposals are uniform over the part of that range where
  /// the density is not negligible, so even a far tail takes only a few tries.
  double normal_within(double low, double high) {
    const double mode = std::clamp(0.0, low, high);
    const double reach = std::hypot(mode, 6.0);
    low = std::max(low, -reach);
    high = std::min(high, reach);
    double value = 0;
    do {
      value = std::lerp(low, high, uniform());
    } while (uniform() > std::exp((mode - value) * (mode + value) / 2));
    return value;
  }

 private:
  uint64_t key_;
  uint64_t count_ = 0;
};

/// An array being filled.
struct Filling {
  Array& values;
  const Object& settings;
  Draws draws;

  double operator[](std::string_view name) const { return settings[name].number(); }
  /// The inputs that feed one output of a weight [out, in, kernel...], and the reverse.
  double fan_in() const { return fan(0); }
  double fan_out() const { return fan(1); }
  double fan(size_t axis) const {
    return static_cast<double>(values.size()) / static_cast<double>(values.shape()[axis]);
  }

  void constant(double value) {
    for (int64_t index = 0; index < values.size(); ++index) values.set(index, value);
  }
  void uniform(double low, double high) {
    for (float& value : values.floats()) {
      value = static_cast<float>(low + (high - low) * draws.uniform());
    }
  }
  void normal(double mean, double deviation) {
    const std::span<float> all = values.floats();
    for (size_t at = 0; at < all.size(); at += 2) {
      const auto [first, second] = draws.two_normals();
      all[at] = static_cast<float>(mean + deviation * first);
      if (at + 1 < all.size()) all[at + 1] = static_cast<float>(mean + deviation * second);
    }
  }
  void uniform_with_deviation(double deviation) {
    uniform(-std::numbers::sqrt3 * deviation, std::numbers::sqrt3 * deviation);
  }
};

void fill_truncated_normal(Filling& f) {
  const double mean = f["mean"];
  const double deviation = f["std"];
  const double low = (f["a"] - mean) / deviation;
  const double high = (f["b"] - mean) / deviation;
  for (float& value : f.values.floats()) {
    value = static_cast<float>(mean + deviation * f.draws.normal_within(low, high));
  }
}

double xavier_deviation(const Filling& f) {
  return f["gain"] * std::sqrt(2 / (f.fan_in() + f.fan_out()));
}

double kaiming_deviation(const Filling& f) {
  const std::string& nonlinearity = f.settings["nonlinearity"].text();
  double gain = 1;
  if (nonlinearity == "tanh") gain = 5.0 / 3;
  if (nonlinearity == "selu") gain = 0.75;
  if (nonlinearity == "relu") gain = std::numbers::sqrt2;
  if (nonlinearity == "leaky_relu") gain = std::sqrt(2 / (1 + f["a"] * f["a"]));
  return gain / std::sqrt(f.settings["mode"].text() == "fan_in" ? f.fan_in() : f.fan_out());
}

/// Reflects the corner of a row-major matrix from (first, first) on, so that its first axis points
/// in a uniformly random direction.
void reflect_at_random(std::vector<double>& matrix, int64_t columns, int64_t first, Draws& draws) {
  const auto square = [](const std::vector<double>& v) {
    return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
  };
  std::vector<double> normal(std::ssize(matrix) / columns - first);
  for (double& element : normal) element = draws.two_normals().first;
  normal[0] -= std::sqrt(square(normal));
  if (square(normal) == 0) return;
  const double scale = 2 / square(normal);

  std::vector<double> along(columns - first);
  for (size_t row = 0; row < normal.size(); ++row) {
    const double* elements = &matrix[(first + row) * columns + first];
    for (size_t at = 0; at < along.size(); ++at) along[at] += scale * normal[row] * elements[at];
  }
  for (size_t row = 0; row < normal.size(); ++row) {
    double* elements = &matrix[(first + row) * columns + first];
    for (size_t at = 0; at < along.size(); ++at) elements[at] -= normal[row] * along[at];
  }
}

/// A product of random reflections is uniform over the orthogonal matrices, with no QR to compute.
void fill_orthogonal(Filling& f) {
  const int64_t rows = f.values.shape()[0];
  const int64_t columns = f.values.size() / rows;
  const int64_t narrow = std::min(rows, columns);
  std::vector<double> tall(f.values.size());
  for (int64_t first = narrow; first-- > 0;) {
    tall[first * narrow + first] = f["gain"];
    reflect_at_random(tall, narrow, first, f.draws);
  }
  for (int64_t at = 0; at < rows * columns; ++at) {
    f.values.set(at, tall[rows >= columns ? at : at % columns * rows + at / columns]);
  }
}

struct Initializer {
  Field field;
  void (*fill)(Filling& filling);
  size_t least_rank = 0;
};

std::vector<Initializer> define_initializers() {
  const auto low = [](double value) {
    return Field::number("a", "The lower bound.").defaults_to(value);
  };
  const auto high = [](double value) {
    return Field::number("b", "The upper bound.").defaults_to(value);
  };
  const Field mean = Field::number("mean", "The centre.").defaults_to(0.0);
  const Field deviation = Field::number("std", "The standard deviation.").above(0).defaults_to(1.0);
  const Field gain = Field::number("gain", "Scales the result.").defaults_to(1.0);
  const Fields kaiming = {
      Field::number("a", "The negative slope of the `leaky_relu` that follows.").defaults_to(0.0),
      Field::text("mode", "`fan_in` keeps the variance going forward, and `fan_out` backward.")
          .one_of({"fan_in", "fan_out"})
          .defaults_to("fan_in"),
      Field::text("nonlinearity", "The activation that follows.")
          .one_of({"leaky_relu", "relu", "tanh", "sigmoid", "selu", "linear"})
          .defaults_to("leaky_relu")};
  return {
      {Field::object("constant", "One value everywhere.",
                     {Field::number("value", "The value.").required()}),
       [](Filling& f) { f.constant(f["value"]); }},
      {Field::object("zeros", "0 everywhere.", {}), [](Filling& f) { f.constant(0); }},
      {Field::object("ones", "1 everywhere.", {}), [](Filling& f) { f.constant(1); }},
      {Field::object("uniform", "Uniform between two bounds.", {low(0), high(1)}),
       [](Filling& f) { f.uniform(f["a"], f["b"]); }},
      {Field::object("normal", "A normal distribution.", {mean, deviation}),
       [](Filling& f) { f.normal(f["mean"], f["std"]); }},
      {Field::object("trunc_normal", "A normal distribution, cut off at two bounds.",
                     {mean, deviation, low(-2), high(2)}),
       fill_truncated_normal},
      {Field::object("xavier_uniform", "Uniform, with variance `2 / (fan_in + fan_out)`.", {gain}),
       [](Filling& f) { f.uniform_with_deviation(xavier_deviation(f)); }, 2},
      {Field::object("xavier_normal", "Normal, with variance `2 / (fan_in + fan_out)`.", {gain}),
       [](Filling& f) { f.normal(0, xavier_deviation(f)); }, 2},
      {Field::object("kaiming_uniform", "Uniform, scaled for the activation after it.", kaiming),
       [](Filling& f) { f.uniform_with_deviation(kaiming_deviation(f)); }, 2},
      {Field::object("kaiming_normal", "Normal, scaled for the activation after it.", kaiming),
       [](Filling& f) { f.normal(0, kaiming_deviation(f)); }, 2},
      {Field::object("orthogonal", "Orthonormal rows, or columns if there are fewer.", {gain}),
       fill_orthogonal, 2},
  };
}

const std::vector<Initializer>& initializers() {
  static const std::vector<Initializer> all = define_initializers();
  return all;
}

const Initializer& initializer_of(const Json& init) {
  const auto name = [](const Initializer& initializer) { return initializer.field.name; };
  return *std::ranges::find(initializers(), init["type"].text(), name);
}

Object settings_of(const Json& init) {
  Object settings = init.object();
  settings.erase("type");
  settings.erase(zero_row_key);
  return with_defaults(std::move(settings), initializer_of(init).field.members);
}

}  // namespace

Field initializer_field() {
  Fields types;
  for (const Initializer& initializer : initializers()) types.push_back(initializer.field);
  return Field::typed("init", "How the first values are chosen.", std::move(types));
}

void require_initializable(const Json& init, const Shape& shape) {
  const Initializer& initializer = initializer_of(init);
  const std::string_view name = initializer.field.name;
  if (shape.size() < initializer.least_rank) {
    throw Error(fmt::format("`{}` needs at least {} axes, but is to fill {}", name,
                            initializer.least_rank, to_string(shape)),
                init.span, "use `uniform`, `normal` or `zeros` for a vector");
  }
  const Object settings = settings_of(init);
  if (settings["b"].is_null() || settings["a"].number() <= settings["b"].number()) return;
  throw Error(fmt::format("`{}` has its lower bound `a` ({}) above its upper bound `b` ({})", name,
                          settings["a"].number(), settings["b"].number()),
              init.span);
}

Array initial_values(const Node& variable, uint64_t seed) {
  const std::string& name = variable.name();
  const Json& init = attr::Variable(variable).init();
  if (init.is_null()) {
    throw Error(fmt::format("`{}` has no initial values", name), {},
                "give a weights file that holds it");
  }
  const Shape shape = attr::Variable(variable).shape();
  require_initializable(init, shape);
  Array values(sizes_of(shape), attr::Variable(variable).dtype());
  const Object settings = settings_of(init);
  Filling filling{values, settings, Draws(derive_key(seed, name))};
  initializer_of(init).fill(filling);
  if (const Json& row = init[zero_row_key]; !row.is_null()) {
    const int64_t width = values.shape().back();
    std::ranges::fill(values.floats().subspan(row.integer() * width, width), 0);
  }
  return values;
}

}  // namespace dagweft
