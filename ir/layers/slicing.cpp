#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include <dagweft/ir/layers/common.hpp>
#include <dagweft/ir/layers/families.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_parts = 10000;

int64_t axis_of(const Layer& layer) {
  return resolve_axis(layer["dim"].integer(), layer.x().shape());
}

Exprs expand_slice(Layer& layer) {
  const Expr x = layer.x();
  const int64_t axis = axis_of(layer);
  const int64_t length = x.dim(axis).size;
  const auto within = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + length : index, 0, length);
  };
  const int64_t start = within(layer["start"].integer());
  const int64_t end = layer["end"].is_null() ? length : within(layer["end"].integer());
  const int64_t step = layer["step"].integer();
  if (start >= end) {
    throw OpError(fmt::format("selects nothing of axis {} of {}", axis, to_string(x.shape())),
                  fmt::format("it runs from {} up to {}", start, end), "start");
  }
  // A cut that takes all of a named dimension does so only at this size, so it stays in the graph.
  const bool may_cut = layer["start"].integer() != 0 || !layer["end"].is_null();
  if (step == 1 && (x.dim(axis).fixed() || !may_cut)) return {slice(x, axis, start, end)};
  return {emit(OpId::slice, {x}, {{"dim", axis}, {"start", start}, {"end", end}, {"step", step}})};
}

Exprs expand_narrow(Layer& layer) {
  const Expr x = layer.x();
  const int64_t axis = axis_of(layer);
  int64_t start = written_length(layer, layer["start"]).size;
  if (start < 0 && !layer["start"].is_text()) start += x.dim(axis).size;
  Shape shape = x.shape();
  shape[axis] = positive_length(layer, layer["length"], "length");
  const int64_t end = start + shape[axis].size;
  if (start >= 0 && end <= x.dim(axis).size) return {reshape(slice(x, axis, start, end), shape)};
  throw OpError(fmt::format("finds no range from {} to {} on axis {} of {}", start, end, axis,
                            to_string(x.shape())),
                {}, "length");
}

Exprs expand_select(Layer& layer) {
  const int64_t axis = axis_of(layer);
  const int64_t length = layer.x().dim(axis).size;
  const int64_t index = layer["index"].integer();
  if (index >= -length && index < length)
    return {select(layer.x(), axis, (index + length) % length)};
  throw OpError(
      fmt::format("finds no index {} on axis {} of {}", index, axis, to_string(layer.x().shape())),
      fmt::format("the indices run from {} to {}", -length, length - 1), "index");
}

/// Lengths of `size` that cover `length`; the last may be shorter.
Sizes even_sections(int64_t length, int64_t size) {
  if (length / size > most_parts) {
    throw OpError(
        fmt::format("would make {} parts, past the limit of {}", length / size, most_parts));
  }
  Sizes sections(length / size, size);
  if (length % size != 0) sections.push_back(length % size);
  return sections;
}

Exprs cut(Expr x, int64_t axis, const Sizes& sections) {
  Exprs parts;
  int64_t start = 0;
  for (const int64_t section : sections) {
    parts.push_back(slice(x, axis, start, start + section));
    start += section;
  }
  return parts;
}

Exprs expand_split(Layer& layer) {
  const int64_t axis = axis_of(layer);
  const int64_t length = layer.x().dim(axis).size;
  const Sizes sections = layer["split_size_or_sections"].integers();
  if (sections.size() == 1) return cut(layer.x(), axis, even_sections(length, sections[0]));
  const int64_t total = std::reduce(sections.begin(), sections.end());
  if (total == length) return cut(layer.x(), axis, sections);
  throw OpError(fmt::format("has sections that add up to {}, but axis {} of {} is {} long", total,
                            axis, to_string(layer.x().shape()), length),
                {}, "split_size_or_sections");
}

Exprs expand_chunk(Layer& layer) {
  const int64_t axis = axis_of(layer);
  const int64_t length = layer.x().dim(axis).size;
  return cut(layer.x(), axis, even_sections(length, (length - 1) / layer["chunks"].integer() + 1));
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
  return {emit(OpId::gather, {x, index}, {{"dim", along}})};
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
