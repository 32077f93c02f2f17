#include <dagweft/interop/import/tensors/movement.hpp>

#include <algorithm>
#include <functional>
#include <set>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::importer {
namespace {

/// The axes of length 1 without which `longer` is `shorter`, if there are such.
std::optional<Sizes> extra_ones(const Lengths& longer, const Lengths& shorter) {
  Sizes axes;
  size_t matched = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

/// A step that names no lengths, if one will do. It survives an edit of the batch or of a width.
std::optional<Step> reshaping_by_axes(const ImportedTensor& x, const Lengths& shape) {
  const int64_t merged = x.rank() - std::ssize(shape);
  for (int64_t first = std::ssize(shape) - 1; merged > 0 && first >= 0; --first) {
    Lengths flat = x.shape;
    flat[first] = product_of(std::span(flat).subspan(first, merged + 1));
    flat.erase(flat.begin() + first + 1, flat.begin() + first + merged + 1);
    if (flat != shape) continue;
    Step step{OpId::flatten, {x}};
    if (first != 1) step.attributes.set("start_dim", first);
    if (first + merged != x.rank() - 1) step.attributes.set("end_dim", first + merged);
    return step;
  }
  if (const auto axes = extra_ones(x.shape, shape))
    return Step{OpId::squeeze, {x}, {{"dim", *axes}}};
  const std::optional<Sizes> added = extra_ones(shape, x.shape);
  if (added && merged == -1) return Step{OpId::unsqueeze, {x}, {{"dim", added->front()}}};
  return std::nullopt;
}

ImportedTensor concat_known(const ImportedTensors& parts, int64_t axis, const Lengths& shape) {
  const Sizes sizes = values_of(shape);
  parts[0].builder->budget.spend(product(sizes));
  const int64_t rows = product(std::span(sizes).first(axis));
  ConstantValue joined;
  for (int64_t row = 0; row < rows; ++row) {
    for (const ImportedTensor& part : parts) {
      const int64_t width = part.known->size() / rows;
      for (int64_t at = 0; at < width; ++at) joined.append(*part.known, row * width + at);
    }
  }
  ImportedTensor result = parts[0].builder->known(parts[0].type, shape, std::move(joined));
  std::set<const OnnxTensor*> sources;
  for (const ImportedTensor& part : parts) sources.insert(part.sources.begin(), part.sources.end());
  result.sources.assign(sources.begin(), sources.end());
  result.order = Order::other;
  return result;
}

ImportedTensor transposed_known(const ImportedTensor& x) {
  const Sizes sizes = values_of(x.shape);
  if (x.order == Order::transposed && x.sources[0]->type == x.type) {
    ImportedTensor original = x;
    original.known = x.sources[0]->values;
    original.shape = {sizes[1], sizes[0]};
    original.order = Order::same;
    return original;
  }
  ImportedTensor result = strided(x, {sizes[1], sizes[0]}, {1, sizes[1]});
  if (x.order == Order::same && !x.sources.empty()) result.order = Order::transposed;
  return result;
}

}  // namespace

ImportedTensor reshape(const ImportedTensor& x, const Lengths& shape) {
  if (x.shape == shape) return x;
  if (!x.builder->common(product_of(x.shape), product_of(shape))) {
    refuse("cannot turn {} into {}", to_string(x.shape), to_string(shape));
  }
  if (x.known && (all_fixed(shape) || x.is_empty())) {
    ImportedTensor result = x;
    require_possible(shape);
    result.shape = shape;
    if (x.order == Order::transposed) result.order = Order::other;
    return result;
  }
  if (const std::optional<Step> step = reshaping_by_axes(x, shape);
      step && !(x.traits().reshapes && x.step->inputs[0].shape == shape)) {
    return emit(*step, shape);
  }
  if (x.traits().reshapes) {
    ImportedTensor result = reshape(x.step->inputs[0], shape);
    result.type = x.type;
    return result;
  }
  return emit({OpId::reshape, {x}, {{"shape", written(shape)}}}, shape);
}

ImportedTensor unsqueeze(const ImportedTensor& x, int64_t axis) {
  Lengths shape = x.shape;
  const ImportedTensor longer{.shape = Lengths(x.rank() + 1, 1)};
  shape.insert(shape.begin() + longer.axis(axis), 1);
  return reshape(x, shape);
}

ImportedTensor with_trailing_axes(const ImportedTensor& x, int64_t rank) {
  Lengths shape = x.shape;
  shape.resize(std::max(rank, x.rank()), 1);
  return reshape(x, shape);
}

ImportedTensor permute(const ImportedTensor& x, const Sizes& axes) {
  const Sizes in_order = axis_range(0, x.rank());
  if (axes.size() != in_order.size() || !std::ranges::is_permutation(axes, in_order)) {
    refuse("cannot order the axes of {} as {}", to_string(x.shape), to_string(axes));
  }
  if (axes == in_order) return x;
  const auto reordered = [&](const auto& items) {
    auto result = items;
    for (size_t place = 0; place < axes.size(); ++place) result[place] = items[axes[place]];
    return result;
  };
  if (x.is_known()) {
    if (x.rank() == 2) return transposed_known(x);
    const Sizes sizes = values_of(x.shape);
    return strided(x, reordered(sizes), reordered(strides_of(sizes)));
  }
  if (const Step* earlier = x.made_by(OpId::permute)) {
    ImportedTensor result =
        permute(earlier->inputs[0], reordered(earlier->attributes["dims"].integers()));
    result.type = x.type;
    return result;
  }
  return emit({OpId::permute, {x}, {{"dims", axes}}}, reordered(x.shape));
}

ImportedTensor transposed(const ImportedTensor& x) {
  Sizes axes = axis_range(0, x.rank());
  std::swap(axes[x.axis(-2)], axes.back());
  return permute(x, axes);
}

ImportedTensor concat(const ImportedTensors& parts, int64_t axis) {
  ImportedTensors filled_parts = parts;
  std::erase_if(filled_parts, [](const ImportedTensor& part) { return part.shape == Lengths{0}; });
  if (filled_parts.size() <= 1) return filled_parts.empty() ? parts.at(0) : filled_parts[0];
  const ImportedTensor first = filled_parts[0];
  axis = first.axis(axis);
  Lengths shape = first.shape;
  for (const ImportedTensor& part : std::span(filled_parts).subspan(1)) {
    for (int64_t index = 0; index < first.rank(); ++index) {
      std::optional<SymInt> length;
      if (part.rank() == first.rank() && part.type == first.type) {
        length = index == axis ? shape[axis] + part.shape[axis]
                               : first.builder->common(shape[index], part.shape[index]);
      }
      if (!length) {
        refuse("cannot join {} {} with {} {}", to_string(first.type), to_string(first.shape),
               to_string(part.type), to_string(part.shape));
      }
      shape[index] = *length;
    }
  }
  std::erase_if(filled_parts, std::mem_fn(&ImportedTensor::is_empty));
  if (filled_parts.size() == 1) return filled_parts[0];
  if (!filled_parts.empty() && std::ranges::all_of(filled_parts, &ImportedTensor::is_known)) {
    return concat_known(filled_parts, axis, shape);
  }
  return first.builder->emit({OpId::concat, filled_parts, {{"dim", axis}}}, first.type, shape);
}

Lengths broadcast(Builder& builder, const Lengths& a, const Lengths& b) {
  Lengths result = a.size() >= b.size() ? a : b;
  const Lengths& shorter = a.size() >= b.size() ? b : a;
  SymInt* length = result.data() + (result.size() - shorter.size());
  for (const SymInt& other : shorter) {
    if (*length == 1) *length = other;
    const std::optional<SymInt> both = other == 1 ? *length : builder.common(*length, other);
    if (!both) refuse("cannot combine {} with {}", to_string(a), to_string(b));
    *length++ = *both;
  }
  return result;
}

ImportedTensor expand(const ImportedTensor& x, const Lengths& shape) {
  const Lengths result = broadcast(*x.builder, x.shape, shape);
  if (result == x.shape) return x;
  require_possible(result);
  if (x.is_known() && all_fixed(result) && !x.learns()) {
    const int64_t count = product(values_of(result));
    Sizes strides = strides_of(values_of(x.shape));
    strides.insert(strides.begin(), result.size() - strides.size(), 0);
    if (count <= (x.is_constant() ? max_computed_elements : max_formulas)) {
      return strided(x, values_of(result), strides);
    }
  }
  if (x.is_known() && x.known->size() == 1 && !x.learns()) return filled(result, x);
  Lengths size = result;
  for (int64_t axis = -x.rank(); axis < 0; ++axis) {
    if (x.dim(axis) != 1) size.end()[axis] = -1;
  }
  return emit({OpId::expand, {x}, {{"size", written(size)}}}, result);
}

ImportedTensor strided(const ImportedTensor& x, const Sizes& shape, const Sizes& strides,
                       int64_t first) {
  const int64_t count = product(shape);
  x.builder->budget.spend(count);
  ConstantValue moved;
  is_real(x.type) ? moved.reals.reserve(count) : moved.integers.reserve(count);
  Sizes place(shape.size());
  for (int64_t left = count; left > 0; --left) {
    moved.append(*x.known, first);
    for (size_t axis = shape.size(); axis-- > 0;) {
      first += strides[axis];
      if (++place[axis] < shape[axis]) break;
      first -= strides[axis] * shape[axis];
      place[axis] = 0;
    }
  }
  ImportedTensor result = x.builder->known(x.type, lengths_of(shape), std::move(moved));
  result.sources = x.sources;
  result.order = Order::other;
  return result;
}

Sizes strides_of(const Sizes& shape) {
  Sizes strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    strides[axis] = shape[axis] == 1 ? 0 : stride;
  }
  return strides;
}

ImportedTensor filled(const Lengths& shape, const ImportedTensor& value) {
  Step step{OpId::full, {}, {{"size", written(shape)}}};
  const bool is_number = is_real(value.type) && value.is_constant();
  step.attributes.set("fill_value", is_number ? written_real(value.known->number(0))
                                              : written(value.known->length(0)));
  if (!is_real(value.type)) step.attributes.set("dtype", to_string(dtype_of(value.type)));
  return value.builder->emit(std::move(step), value.type, shape);
}

ImportedTensor arange(Builder& builder, const SymInt& start, const SymInt& end, int64_t step) {
  SymInt count = (end - start + step + (step > 0 ? -1 : 1)) / step;
  if (count.fixed() && count.value() < 0) count = 0;
  if (start.fixed() && count.fixed() && count.value() <= max_computed_elements) {
    builder.budget.spend(count.value());
    ConstantValue values;
    for (int64_t place = 0; place < count.value(); ++place) {
      values.append(start + SymInt(place) * step, ElementType::int64);
    }
    return builder.known(ElementType::int64, {count}, std::move(values));
  }
  Step counting{OpId::arange};
  if (start != 0) counting.attributes.set("start", written(start));
  counting.attributes.set("end", written(end));
  if (step != 1) counting.attributes.set("step", step);
  // The layer knows a length by name only if it counts from 0.
  ImportedTensor result = builder.emit(std::move(counting), ElementType::int64, {count});
  if (start == 0 && step == 1) return result;
  return emit({OpId::reshape, {result}, {{"shape", written(result.shape)}}}, result.shape);
}

}  // namespace dagweft::importer
