#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dagweft {

class Json;
class SymInt;

/// In the order of promotion. Only the buffers of the fast backend are ever bfloat16.
enum class DType { boolean, int32, bfloat16, float32 };

/// The bytes of one element. A bool is a byte of 0 or 1.
constexpr int64_t size_of(DType dtype) {
  if (dtype == DType::boolean) return 1;
  return dtype == DType::bfloat16 ? 2 : 4;
}

std::string_view to_string(DType dtype);
/// Of a type that a model file can declare.
DType parse_dtype(std::string_view name);

/// The named dimension that training slices.
inline constexpr std::string_view batch_name = "batch";

/// The size of each named dimension.
using DimensionSizes = std::map<std::string, int64_t, std::less<>>;

/// The length of an axis: a formula of named dimensions, with its value at their present sizes. A
/// fixed length is just a number. Two are equal only if they are at all sizes; shape rules compare
/// them through `Constraints`.
class Dim {
 public:
  Dim(int64_t length = 1) : size(length) {}
  /// A named dimension.
  Dim(int64_t present_size, std::string_view name);
  Dim(int64_t present_size, SymInt formula);

  bool fixed() const { return formula_ == nullptr; }
  SymInt formula() const;
  /// Empty unless it is just one named dimension.
  const std::string& name() const;
  /// Whether it is a number or a name.
  bool is_plain() const { return fixed() || !name().empty(); }
  /// Only a fixed 1 broadcasts, so a graph means the same at every batch size.
  bool is_one() const { return size == 1 && fixed(); }
  bool is_multiple_of(std::string_view word) const;
  bool depends_on(std::string_view word) const;
  bool operator==(const Dim& other) const;

  int64_t size;

 private:
  std::shared_ptr<const SymInt> formula_;
};

// Sizes saturate. These throw OpError if a formula passes its limits.
Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
/// Rounds down. `b` must be positive at the present sizes.
Dim operator/(const Dim& a, const Dim& b);
Dim smaller(const Dim& a, const Dim& b);

/// `a / b`, rounded down.
int64_t floor_quotient(int64_t a, int64_t b);

using Shape = std::vector<Dim>;
using Sizes = std::vector<int64_t>;

/// Products saturate, so that a limit on size can be checked without overflow.
int64_t product(std::span<const int64_t> sizes);
Dim product(std::span<const Dim> dims);
Sizes sizes_of(const Shape& shape);
Shape fixed_shape(const Sizes& sizes);

std::string to_string(const Dim& dim);
std::string to_string(const Shape& shape);
std::string to_string(const Sizes& sizes);

/// As the attributes of a graph's nodes hold them: `["batch=128", "time / 2=32", 10]`.
Json to_json(const Dim& dim);
Json to_json(const Shape& shape);
Dim dim_from_json(const Json& json);
Shape shape_from_json(const Json& json);

struct TensorType {
  Shape shape;
  DType dtype = DType::float32;

  int64_t rank() const { return std::ssize(shape); }
  int64_t elements() const;
  int64_t bytes() const { return elements() * size_of(dtype); }
  bool depends_on(std::string_view word) const;
  bool operator==(const TensorType& other) const = default;
};

/// `[batch, 10]`, with the type in front unless it is float32.
std::string to_string(const TensorType& type);

}  // namespace dagweft
