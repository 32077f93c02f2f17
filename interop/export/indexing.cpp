#include <algorithm>

#include <dagweft/interop/export/rules.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft::interop::exporter {
namespace {

constexpr int64_t to_the_end = std::numeric_limits<int64_t>::max();

OnnxValues export_slice(const Use& use) {
  const int64_t axis = resolve_axis(attr::Slice(use.attributes).dim(), use.shape());
  const Dim& dim = use.shape()[axis];
  const attr::Slice range(use.attributes);
  const Dim start = range.start();
  const Dim end = range.end();
  const int64_t step = range.step();
  if (!start.fixed() || (!end.fixed() && end != dim)) {
    return {call("Slice", {use.x(), use.translation.length(start), use.translation.length(end),
                           use.builder().integers({axis}), use.builder().integers({step})})};
  }
  if (axis == 0 && step == 1 && dim.fixed()) return {take_rows(use.x(), start.size, end.size)};
  return {slice(use.x(), axis, start.size, end == dim ? to_the_end : end.size, step)};
}

/// With the bounds as written, which may count from the end of a named dimension.
OnnxValues export_slice_layer(const Use& use) {
  const int64_t end = use["end"].is_null() ? to_the_end : use["end"].integer();
  return {slice(use.x(), use["dim"].integer(), use["start"].integer(), end, use["step"].integer())};
}

OnnxValues export_narrow(const Use& use) {
  const int64_t axis = resolve_axis(use["dim"].integer(), use.shape());
  const Json& first = use["start"];
  if (!first.is_text() && !use["length"].is_text()) {
    const int64_t end = first.integer() + use["length"].integer();
    return {slice(use.x(), axis, first.integer(), end == 0 ? to_the_end : end)};
  }
  OnnxValue start = use.translation.written_length(first);
  if (!first.is_text() && first.integer() < 0)
    start = call("Add", {start, length_of(use.x(), axis)});
  OnnxValue end = use.translation.written_length(use["length"]);
  if (first != Json(0)) end = call("Add", {start, end});
  return {call("Slice", {use.x(), start, end, use.builder().integers({axis})})};
}

OnnxValues export_flip(const Use& use) {
  OnnxValue x = use.x();
  for (const int64_t axis : use["dims"].integers()) x = slice(x, axis, -1, -to_the_end, -1);
  return {x};
}

OnnxValues export_triangle(const Use& use) {
  if (use.type().dtype != DType::float32) return {};
  return {call("Trilu", {use.x(), use.builder().integer(use["diagonal"].integer())},
               {{"upper", int{use.op == OpId::triu}}})};
}

OnnxValues export_select(const Use& use) {
  return {call("Gather", {use.x(), use.builder().integer(use["index"].integer())},
               {{"axis", use["dim"]}})};
}

OnnxValues export_concat(const Use& use) {
  OnnxValues parts;
  for (const Value part : use.inputs) parts.push_back(use.translation.translated(part));
  return {concat(parts, attr::Concat(use.attributes).dim())};
}

OnnxValues export_pad(const Use& use) {
  const Sizes amounts = use["pad"].integers();
  const std::string& mode = use["mode"].text();
  // ONNX does not say whether cropping comes before mirroring or after it.
  if (mode != "constant" && std::ranges::any_of(amounts, [](int64_t n) { return n < 0; }))
    return {};
  Sizes before;
  Sizes after;
  for (auto pair = amounts.rbegin(); pair != amounts.rend(); pair += 2) {
    after.push_back(pair[0]);
    before.push_back(pair[1]);
  }
  return {pad(use, before, after, mode, use["value"].number())};
}

Rule gathering(const char* op) {
  return [op](const Use& use) -> OnnxValues {
    const int64_t axis = use["dim"].is_null() ? 0 : use["dim"].integer();
    return {call(op, {use.x(), use.input(1)}, {{"axis", axis}})};
  };
}

/// A vector of indices selects whole slices.
OnnxValues export_gather(const Use& use) {
  const bool is_vector = use.graph().type(use.inputs[1]).rank() == 1;
  return gathering(is_vector ? "Gather" : "GatherElements")(use);
}

OnnxValues export_lookup(const Use& use) {
  OnnxValues rows = gathering("Gather")(use);
  const Json& padding = use.translation.layer_attributes()["padding_idx"];
  if (padding.is_null()) return rows;
  const int64_t count = use.shape()[0].size;
  return {use.builder().with_training({{"padding_idx", (padding.integer() + count) % count}})};
}

}  // namespace

OnnxValue pad(const Use& use, const Sizes& before, const Sizes& after, std::string_view mode,
              double value) {
  const int64_t rank = use.type().rank();
  Sizes amounts(2 * rank);
  std::ranges::copy_backward(before, amounts.begin() + rank);
  std::ranges::copy_backward(after, amounts.end());
  if (mode == "replicate") mode = "edge";
  if (mode == "circular") mode = "wrap";
  return call("Pad",
              {use.x(), use.builder().integers(amounts),
               value == 0 ? OnnxValue() : use.builder().scalar(value, use.type().dtype)},
              {{"mode", mode}});
}

void add_indexing_rules(Rules& rules) {
  rules.ops.insert({{OpId::slice, export_slice},
                    {OpId::concat, export_concat},
                    {OpId::flip, export_flip},
                    {OpId::lookup, export_lookup},
                    {OpId::gather, export_gather}});
  rules.layers.insert({{OpId::slice, export_slice_layer},
                       {OpId::narrow, export_narrow},
                       {OpId::select, export_select},
                       {OpId::tril, export_triangle},
                       {OpId::triu, export_triangle},
                       {OpId::pad, export_pad}});
}

}  // namespace dagweft::interop::exporter
