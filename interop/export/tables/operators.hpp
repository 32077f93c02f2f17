#pragma once

#include <concepts>

#include <dagweft/interop/export/graph_builder.hpp>

// NumPy's notation for the steps of a graph. An integer stands for an int64 constant, a double for
// a double and a text for a string.

namespace dagweft::interop::exporter {

using Texts = std::vector<std::string>;

/// A tensor, or a constant that becomes one in the graph of the tensor beside it.
class Operand {
 public:
  Operand(OnnxValue value) : value_(std::move(value)) {}
  Operand(std::integral auto value) : value_(static_cast<int64_t>(value)) {}
  Operand(double value) : value_(value) {}
  Operand(const char* value) : value_(std::string(value)) {}
  Operand(std::string value) : value_(std::move(value)) {}
  Operand(Sizes values) : value_(std::move(values)) {}
  Operand(std::vector<double> values) : value_(std::move(values)) {}
  Operand(Texts values) : value_(std::move(values)) {}

  OnnxValue beside(const OnnxValue& other) const;

 private:
  std::variant<OnnxValue, int64_t, double, std::string, Sizes, std::vector<double>, Texts> value_;
};

OnnxValue operator+(const OnnxValue& a, const Operand& b);
OnnxValue operator-(const OnnxValue& a, const Operand& b);
OnnxValue operator*(const OnnxValue& a, const Operand& b);
/// Integers round towards 0.
OnnxValue operator/(const OnnxValue& a, const Operand& b);
OnnxValue operator%(const OnnxValue& a, const Operand& b);
OnnxValue operator&(const OnnxValue& a, const Operand& b);
OnnxValue operator^(const OnnxValue& a, const Operand& b);
OnnxValue operator<(const OnnxValue& a, const Operand& b);
OnnxValue operator>(const OnnxValue& a, const Operand& b);
OnnxValue operator<=(const OnnxValue& a, const Operand& b);
OnnxValue operator>=(const OnnxValue& a, const Operand& b);
OnnxValue operator&&(const OnnxValue& a, const OnnxValue& b);
OnnxValue operator||(const OnnxValue& a, const OnnxValue& b);
/// Of bools.
OnnxValue operator~(const OnnxValue& x);

OnnxValue equal(const OnnxValue& a, const Operand& b);
OnnxValue minimum(const OnnxValue& a, const Operand& b);
OnnxValue maximum(const OnnxValue& a, const Operand& b);
/// Sums over the last axis of `a`.
OnnxValue dot(const OnnxValue& a, const Operand& b);
OnnxValue where(const OnnxValue& mask, const Operand& yes, const Operand& no);

OnnxValue as_integers(const OnnxValue& x);
OnnxValue as_doubles(const OnnxValue& x);
OnnxValue flat(const OnnxValue& x);
OnnxValue unsqueeze(const OnnxValue& x, int64_t axis);
/// Vectors of one length, as the rows of a matrix.
OnnxValue stack(const OnnxValues& vectors);
OnnxValue full(const OnnxValue& shape, const Operand& value);
OnnxValue full_like(const OnnxValue& x, const Operand& value);
OnnxValue take(const OnnxValue& x, const Operand& indices, int64_t axis = 0);
OnnxValue look_up(const Operand& table, const OnnxValue& indices);
/// A copy of x with the updates at those places along the last axis.
OnnxValue put(const OnnxValue& x, const OnnxValue& places, const OnnxValue& updates);
/// The elements where a mask of the same shape holds, as a vector.
OnnxValue compress(const OnnxValue& x, const OnnxValue& mask);
/// The places where a vector of bools holds.
OnnxValue places_of(const OnnxValue& mask);
/// Along the last axis, how often the mask holds up to and at each place.
OnnxValue running_count(const OnnxValue& mask);
/// The element before each one of a vector, and `first` for the first.
OnnxValue previous(const OnnxValue& x, int64_t first);
/// The values and their former places, along the last axis. Equal ones keep their order.
OnnxValues sorted_with_places(const OnnxValue& x);

/// What `body` makes if the mask holds anywhere. Else it is skipped, and the result is `otherwise`.
OnnxValue if_any(const OnnxValue& mask, const OnnxValue& otherwise,
                 const std::function<OnnxValue()>& body);

/// Gives x, but fails the run if `faults` holds anywhere. It has a row for each complaint. ONNX has
/// no op for that, so a node that is named by the complaint reads past the end of a tensor.
OnnxValue checked(const OnnxValue& x, const OnnxValue& faults, const Texts& complaints);

}  // namespace dagweft::interop::exporter
