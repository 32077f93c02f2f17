#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/prims.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_parts = 10000;

int64_t axis_of(const Layer& layer) {
  return resolve_axis(layer["dim"].integer(), layer.x().shape());
}

/// The place on an axis that a bound of a Python slice stands for. A start beyond the axis, or an
/// end before it, leaves nothing, and so is not cut back.
Dim place_of(int64_t bound, const Dim& length, bool is_end) {
  if (bound >= INT32_MAX) return length;
  if (bound <= -INT32_MAX) return 0;
  if (is_end) return bound < 0 ? length + bound : smaller(length, bound);
  return bound < 0 ? length - smaller(length, -bound) : Dim(bound);
}

Exprs expand_slice(Layer& layer) {
  const Expr x = layer.x();
  const int64_t axis = axis_of(layer);
  const Dim& length = x.dim(axis);
  const Dim start = place_of(layer["start"].integer(), length, false);
  const Dim end = layer["end"].is_null() ? length : place_of(layer["end"].integer(), length, true);
  const int64_t step = layer["step"].integer();
  if (!x.constraints().at_least(end - start, 1)) {
    throw OpError(fmt::format("selects nothing of axis {} of {}", axis, to_string(x.shape())),
                  fmt::format("it runs from {} up to {}", std::min(start.size, length.size),
                              std::max<int64_t>(end.size, 0)),
                  "start");
  }
  if (step == 1) return {slice(x, axis, start, end)};
  return {emit(prim::Slice{.dim = axis, .start = start, .end = end, .step = step}, {x})};
}

Exprs expand_narrow(Layer& layer) {
  const Expr x = layer.x();
  const int64_t axis = axis_of(layer);
  Dim start = written_length(layer, layer["start"]);
  if (start.size < 0 && !layer["start"].is_text()) start = x.dim(axis) + start;
  Shape shape = x.shape();
  shape[axis] = positive_length(layer, layer["length"], "length");
  const Dim end = start + shape[axis];
  if (x.constraints().at_least(start, 0) && x.constraints().at_least(x.dim(axis), end))
    return {reshape(slice(x, axis, start, end), shape)};
  throw OpError(fmt::format("finds no range from {} to {} on axis {} of {}", to_string(start),
                            to_string(end), axis, to_string(x.shape())),
                {}, "length");
}

Exprs expand_select(Layer& layer) {
  const int64_t axis = axis_of(layer);
  const Dim& length = layer.x().dim(axis);
  const int64_t index = layer["index"].integer();
  const bool is_near = index > -INT32_MAX && index < INT32_MAX;
  if (is_near && layer.graph.constraints.at_least(length, index < 0 ? -index : index + 1)) {
    return {select(layer.x(), axis, index < 0 ? length + index : Dim(index))};
  }
  throw OpError(
      fmt::format("finds no index {} on axis {} of {}", index, axis, to_string(layer.x().shape())),
      fmt::format("the indices run from {} to {}", to_string(0 - length), to_string(length - 1)),
      "index");
}

/// Lengths of `size` that cover `length`; the last may be shorter.
Shape even_sections(const Layer& layer, const Dim& length, const Dim& size) {
  const Dim parts = (length - 1) / size + 1;
  if (!layer.graph.constraints.within_limit(parts, most_parts)) {
    throw OpError(fmt::format("would make {} parts, past the limit of {}", parts.size, most_parts));
  }
  Shape sections(layer.graph.constraints.assume_size(parts) - 1, size);
  sections.push_back(length - size * std::ssize(sections));
  return sections;
}

Exprs cut(Expr x, int64_t axis, const Shape& sections) {
  Exprs parts;
  Dim start = 0;
  for (const Dim& section : sections) {
    parts.push_back(slice(x, axis, start, start + section));
    start = start + section;
  }
  return parts;
}

Exprs expand_split(Layer& layer) {
  const int64_t axis = axis_of(layer);
  const Dim& length = layer.x().dim(axis);
  const Sizes sections = layer["split_size_or_sections"].integers();
  if (sections.size() == 1) return cut(layer.x(), axis, even_sections(layer, length, sections[0]));
  const int64_t total = std::reduce(sections.begin(), sections.end());
  if (layer.graph.constraints.equal(length, total))
    return cut(layer.x(), axis, fixed_shape(sections));
  throw OpError(fmt::format("has sections that add up to {}, but axis {} of {} is {} long", total,
                            axis, to_string(layer.x().shape()), length.size),
                {}, "split_size_or_sections");
}

Exprs expand_chunk(Layer& layer) {
  const int64_t axis = axis_of(layer);
  const Dim& length = layer.x().dim(axis);
  return cut(layer.x(), axis,
             even_sections(layer, length, (length - 1) / layer["chunks"].integer() + 1));
}

/// On the other axes an index may be shorter than the input, and then reads their beginnings.
Exprs expand_gather(Layer& layer) {
  Expr x = layer.x();
  const Expr index = layer.input(1);
  const int64_t along = axis_of(layer);
  if (index.rank() != x.rank()) {
    throw OpError(fmt::format("needs an index with as many axes as its input {}, but gets {}",
                              to_string(x.shape()), to_string(index.shape())),
                  "`index_select` takes a vector of indices");
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim& wanted = index.dim(axis);
    if (axis != along && wanted.fixed() && x.dim(axis).fixed() && wanted.size < x.dim(axis).size) {
      x = slice(x, axis, 0, wanted.size);
    }
  }
  return {emit(prim::Gather{.dim = along}, {x, index})};
}

}  // namespace

OpDefs slicing_layers() {
  const Traits view = {.view = true, .result = Meaning::as_input};
  const Field cut_axis = Field::integer("dim", "The axis to cut.").defaults_to(0);
  return {
      {.name = "slice",
       .doc = "A range of one axis, as Python's `start:end:step`.",
       .attributes = {cut_axis, Field::integer("start", "The first index.").defaults_to(0),
                      Field::integer("end", "One past the last index. The axis's end if left out."),
                      count_field("step", "The distance between two indices.").defaults_to(1)},
       .traits = view,
       .expand = expand_slice},
      {.name = "narrow",
       .doc = "A range of one axis, which must lie within it.",
       .attributes = {Field::integer("dim", "The axis to cut.").required(),
                      Field::integer("start", "The first index.").or_formula().required(),
                      count_field("length", "The length of the range.").or_formula().required()},
       .traits = view,
       .expand = expand_narrow},
      {.name = "select",
       .doc = "One index of an axis, without that axis.",
       .attributes = {Field::integer("dim", "The axis.").required(),
                      Field::integer("index", "A negative one counts from the end.").required()},
       .traits = view,
       .expand = expand_select},
      {.name = "split",
       .doc = "Cuts an axis into parts, which are `name:0`, `name:1` and so on.",
       .outputs = {"parts..."},
       .attributes = {per_axis_field("split_size_or_sections",
                                     "The length of every part, or a list of their lengths.", 1)
                          .required(),
                      cut_axis},
       .traits = view,
       .expand = expand_split},
      {.name = "chunk",
       .doc = "`split` into a number of parts of one length; the last may be shorter.",
       .outputs = {"parts..."},
       .attributes = {count_field("chunks", "The most parts to make.").required(), cut_axis},
       .traits = view,
       .expand = expand_chunk},
      {.name = "gather",
       .doc = "For each element of `index`, the input's element at that place along `dim`.",
       .inputs = {"input", "index"},
       .attributes = {Field::integer("dim", "The axis that the index runs along.").required()},
       .traits = {.view = true},
       .expand = expand_gather},
  };
}

}  // namespace dagweft
