#include <dagweft/interop/export/tables/operators.hpp>

#include <fmt/format.h>

#include <utility>

#include <dagweft/data/files.hpp>

namespace dagweft::interop::exporter {
namespace {

OnnxValue binary(std::string_view op, const OnnxValue& a, const Operand& b) {
  return call(op, {a, b.beside(a)});
}

struct ConstantMaker {
  OnnxGraphBuilder& builder;

  OnnxValue operator()(const OnnxValue& value) const { return value; }
  OnnxValue operator()(int64_t value) const { return builder.integer(value); }
  OnnxValue operator()(const Sizes& values) const {
    if (values.size() <= 8) return builder.integers(values);
    return named_by_hash({{std::ssize(values)}, ElementType::int64, std::string(bytes_of(values))});
  }
  OnnxValue operator()(double value) const {
    return builder.shared_constant(
        fmt::format("double({})", value),
        {{}, ElementType::float64, std::string(bytes_of(std::vector{value}))});
  }
  OnnxValue operator()(const std::vector<double>& values) const {
    return named_by_hash(
        {{std::ssize(values)}, ElementType::float64, std::string(bytes_of(values))});
  }
  OnnxValue operator()(const std::string& text) const {
    return named_by_hash({{}, ElementType::string, {}, {text}});
  }
  OnnxValue operator()(const Texts& texts) const {
    return named_by_hash({{std::ssize(texts)}, ElementType::string, {}, texts});
  }

  OnnxValue named_by_hash(OnnxGraphBuilder::Constant values) const {
    uint64_t hash = hash_bytes(values.bytes, values.shape.size());
    for (const std::string& text : values.texts) hash = hash_bytes(text, hash);
    const std::string name = fmt::format("{}#{:x}", to_string(values.type), hash);
    return builder.shared_constant(name, std::move(values));
  }
};

}  // namespace

OnnxValue Operand::beside(const OnnxValue& other) const {
  return std::visit(ConstantMaker{*other.builder}, value_);
}

OnnxValue operator+(const OnnxValue& a, const Operand& b) { return binary("Add", a, b); }
OnnxValue operator-(const OnnxValue& a, const Operand& b) { return binary("Sub", a, b); }
OnnxValue operator*(const OnnxValue& a, const Operand& b) { return binary("Mul", a, b); }
OnnxValue operator/(const OnnxValue& a, const Operand& b) { return binary("Div", a, b); }
OnnxValue operator%(const OnnxValue& a, const Operand& b) { return binary("Mod", a, b); }
OnnxValue operator&(const OnnxValue& a, const Operand& b) { return binary("BitwiseAnd", a, b); }
OnnxValue operator^(const OnnxValue& a, const Operand& b) { return binary("BitwiseXor", a, b); }
OnnxValue operator<(const OnnxValue& a, const Operand& b) { return binary("Less", a, b); }
OnnxValue operator>(const OnnxValue& a, const Operand& b) { return binary("Greater", a, b); }
OnnxValue operator<=(const OnnxValue& a, const Operand& b) { return binary("LessOrEqual", a, b); }
OnnxValue operator>=(const OnnxValue& a, const Operand& b) {
  return binary("GreaterOrEqual", a, b);
}
OnnxValue operator&&(const OnnxValue& a, const OnnxValue& b) { return binary("And", a, b); }
OnnxValue operator||(const OnnxValue& a, const OnnxValue& b) { return binary("Or", a, b); }
OnnxValue operator~(const OnnxValue& x) { return call("Not", {x}); }

OnnxValue equal(const OnnxValue& a, const Operand& b) { return binary("Equal", a, b); }
OnnxValue minimum(const OnnxValue& a, const Operand& b) { return binary("Min", a, b); }
OnnxValue maximum(const OnnxValue& a, const Operand& b) { return binary("Max", a, b); }

OnnxValue dot(const OnnxValue& a, const Operand& b) {
  // ONNX Runtime cannot multiply a matrix of no rows by a vector.
  return binary("Squeeze", binary("MatMul", a, unsqueeze(b.beside(a), 1)), Sizes{-1});
}

OnnxValue where(const OnnxValue& mask, const Operand& yes, const Operand& no) {
  return call("Where", {mask, yes.beside(mask), no.beside(mask)});
}

OnnxValue as_integers(const OnnxValue& x) { return cast(x, ElementType::int64); }
OnnxValue as_doubles(const OnnxValue& x) { return cast(x, ElementType::float64); }
OnnxValue flat(const OnnxValue& x) { return reshape(x, {-1}); }
OnnxValue unsqueeze(const OnnxValue& x, int64_t axis) {
  return binary("Unsqueeze", x, Sizes{axis});
}

OnnxValue stack(const OnnxValues& vectors) {
  const OnnxValue count = vectors[0].builder->integers({std::ssize(vectors)});
  return call("Reshape", {concat(vectors, 0), concat({count, call("Shape", {vectors[0]})}, 0)},
              {{"allowzero", 1}});
}

OnnxValue full(const OnnxValue& shape, const Operand& value) {
  return call("Expand", {value.beside(shape), shape});
}

OnnxValue full_like(const OnnxValue& x, const Operand& value) {
  return full(call("Shape", {x}), value);
}

OnnxValue take(const OnnxValue& x, const Operand& indices, int64_t axis) {
  return call("Gather", {x, indices.beside(x)}, {{"axis", axis}});
}

OnnxValue look_up(const Operand& table, const OnnxValue& indices) {
  return take(table.beside(indices), indices);
}

OnnxValue put(const OnnxValue& x, const OnnxValue& places, const OnnxValue& updates) {
  return call("ScatterElements", {x, places, updates}, {{"axis", -1}});
}

OnnxValue compress(const OnnxValue& x, const OnnxValue& mask) {
  return call("Compress", {x, flat(mask)});
}

OnnxValue places_of(const OnnxValue& mask) { return flat(call("NonZero", {mask})); }

OnnxValue running_count(const OnnxValue& mask) { return binary("CumSum", as_integers(mask), -1); }

OnnxValue previous(const OnnxValue& x, int64_t first) {
  return slice(concat({x.builder->integers({first}), x}, 0), 0, 0, -1);
}

OnnxValues sorted_with_places(const OnnxValue& x) {
  return x.builder->call("TopK", {x, length_of(x, -1)}, {{"largest", 0}}, 2);
}

OnnxValue if_any(const OnnxValue& mask, const OnnxValue& otherwise,
                 const std::function<OnnxValue()>& body) {
  const OnnxValue count = call("ReduceSum", {as_integers(mask)}, {{"keepdims", 0}});
  return mask.builder->loop(
      minimum(count, 1), {otherwise},
      [&](const OnnxValue&, const OnnxValues&) { return OnnxValues{body()}; })[0];
}

OnnxValue checked(const OnnxValue& x, const OnnxValue& faults, const Texts& complaints) {
  OnnxGraphBuilder& builder = *x.builder;
  return if_any(faults, x, [&] {
    const OnnxValue rows = reshape(as_integers(faults), {std::ssize(complaints), -1});
    const OnnxValue counts = reduce("ReduceSum", rows, {1}, false);
    OnnxValue result = unsqueeze(x, 0);
    for (size_t row = 0; row < complaints.size(); ++row) {
      const OnnxValue count = take(counts, Sizes{static_cast<int64_t>(row)});
      const std::string path = std::exchange(builder.path, complaints[row]);
      result = take(result, count);
      builder.path = path;
    }
    return take(result, 0);
  });
}

}  // namespace dagweft::interop::exporter
