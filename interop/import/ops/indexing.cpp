#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::importer {
namespace {

/// How a scatter's `reduction` combines an update with what is there. `none` replaces it.
std::optional<OpId> combining_op(std::string_view reduction) {
  if (reduction == "add") return OpId::add;
  if (reduction == "mul") return OpId::mul;
  if (reduction == "max") return OpId::maximum;
  if (reduction == "min") return OpId::minimum;
  return std::nullopt;
}

const ImportedTensor& index_input(const Use& use) {
  if (dtype_of(use.input(1).type) != DType::int32) refuse("needs its indices to be integers");
  return use.input(1);
}

ImportedTensor translate_slice(const Use& use) {
  ImportedTensor x = use.x();
  const Lengths starts = use.listed("starts", 1);
  const Lengths ends = use.listed("ends", 2);
  Sizes axes = values_of(use.listed("axes", 3));
  if (axes.empty()) axes = axis_range(0, std::ssize(starts));
  const Sizes steps = use.has(4) ? values_of(use.lengths(4, "steps")) : Sizes(starts.size(), 1);
  const size_t count = sorted_axes(x, axes).size();
  if (starts.size() != count || ends.size() != count || steps.size() != count) {
    refuse("needs as many starts, ends, axes and steps");
  }
  for (size_t at = 0; at < count; ++at) x = slice(x, axes[at], starts[at], ends[at], steps[at]);
  return x;
}

ImportedTensor embedding(const ImportedTensor& table, const ImportedTensor& indices,
                         const Json& padding_idx) {
  Lengths shape = indices.shape;
  shape.push_back(table.dim(1));
  Step layer{OpId::embedding,
             {indices},
             {{"num_embeddings", written(table.dim(0))}, {"embedding_dim", written(table.dim(1))}},
             {{"weight", table}}};
  if (padding_idx.is_integer()) layer.attributes.set("padding_idx", padding_idx);
  return table.builder->emit(std::move(layer), table.type, shape);
}

ImportedTensor translate_gather(const Use& use) {
  const ImportedTensor& x = use.x();
  const ImportedTensor& indices = index_input(use);
  const int64_t axis = x.axis(use.integer("axis", 0));
  const bool is_table = is_real(x.type) && x.rank() == 2 && axis == 0;
  const Json& padding_idx = use.node.training["padding_idx"];
  // A table of this name is PyTorch's embedding, which takes no negative index. Ours checks that.
  const bool is_embedding = x.path().ends_with(".weight");
  if (is_table && x.can_be_weight() && (!indices.known || (is_embedding && indices.rank() > 0))) {
    return embedding(x, is_embedding && !indices.known ? indices : from_start(indices, x.dim(0)),
                     padding_idx);
  }
  if (indices.rank() == 0 && indices.is_constant())
    return select(x, axis, indices.known->integers[0]);
  ImportedTensor rows = gather(x, axis, from_start(indices, x.shape[axis]));
  if (!is_table || !padding_idx.is_integer()) return rows;
  return where(unsqueeze(compare(OpId::eq, indices, padding_idx.number()), -1), detach(rows), rows);
}

ImportedTensor translate_gather_elements(const Use& use) {
  ImportedTensor x = use.x();
  const ImportedTensor& indices = index_input(use);
  const int64_t along = x.axis(use.integer("axis", 0));
  if (indices.rank() != x.rank()) refuse("needs its indices to have the rank of its data");
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const SymInt& wanted = indices.shape[axis];
    const bool is_shorter = wanted.fixed() && x.shape[axis].is_at_least(wanted.value() + 1);
    if (axis == along || is_shorter || wanted == 1) continue;
    if (!use.builder.common(wanted, x.shape[axis]))
      refuse("has indices beyond axis {} of its data", axis);
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != along && indices.shape[axis] == 1) x = slice(x, axis, 0, 1);
  }
  return emit({OpId::gather, {x, from_start(indices, x.shape[along])}, {{"dim", along}}},
              indices.shape);
}

/// The row-major place, among the leading axes of `x`, that each row of indices names. An index
/// beyond its axis gives -1, so that it cannot pass for a place in the next row.
ImportedTensor flat_places(const ImportedTensor& x, const ImportedTensor& indices,
                           int64_t batch_axes) {
  Builder& builder = *x.builder;
  const Lengths rows(indices.shape.begin(), indices.shape.end() - 1);
  const Lengths batch(rows.begin(), rows.begin() + batch_axes);
  ImportedTensor places =
      with_trailing_axes(reshape(arange(builder, 0, product_of(batch)), batch), std::ssize(rows));
  ImportedTensor is_inside = builder.scalar(ElementType::boolean, 1);
  for (int64_t column = 0; column < indices.dim(-1).value(); ++column) {
    const SymInt& length = x.dim(batch_axes + column);
    const ImportedTensor index =
        from_start(cast(select(indices, -1, column), ElementType::int64), length);
    const ImportedTensor fits = elementwise(
        OpId::logical_and,
        {compare(OpId::ge, index, 0), elementwise(OpId::lt, {index, builder.whole(length)})});
    is_inside = column == 0 ? fits : elementwise(OpId::logical_and, {is_inside, fits});
    places = places * builder.whole(length) + index;
  }
  return where(is_inside, expand(places, rows), like(places, -1));
}

/// Merges the axes of `x` that `flat_places` indexes into one.
ImportedTensor with_leading_axes_merged(const ImportedTensor& x, const ImportedTensor& indices,
                                        int64_t batch_axes) {
  const int64_t indexed = batch_axes + indices.dim(-1).value();
  if (batch_axes < 0 || batch_axes >= indices.rank() || indexed > x.rank()) {
    refuse("cannot index {} with {}", to_string(x.shape), to_string(indices.shape));
  }
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    if (!x.builder->common(x.shape[axis], indices.shape[axis])) refuse("needs equal batch axes");
  }
  Lengths shape(x.shape.begin() + indexed, x.shape.end());
  shape.insert(shape.begin(), product_of(std::span(x.shape).first(indexed)));
  return reshape(x, shape);
}

ImportedTensor translate_gather_nd(const Use& use) {
  const int64_t batch_axes = use.integer("batch_dims", 0);
  const ImportedTensor rows = with_leading_axes_merged(use.x(), index_input(use), batch_axes);
  return gather(rows, 0, flat_places(use.x(), use.input(1), batch_axes));
}

bool adds_floats(const Use& use) {
  return is_real(use.x().type) && use.text("reduction", "none") == "add";
}

/// Scatters the slices of `updates` along an axis into `x` at `places`, one after another. Only
/// sums of floats have a kernel, so here each slice is a `where` over the whole of `x`.
ImportedTensor scattered(const Use& use, ImportedTensor x, int64_t axis,
                         const ImportedTensor& places, const ImportedTensor& updates) {
  constexpr int64_t most_updates = 64;
  const SymInt& count = updates.dim(axis);
  if (!count.fixed() || count.value() > most_updates) {
    refuse("is supported only for sums of floats, or for up to {} updates along an axis",
           most_updates);
  }
  const ImportedTensor all = arange(use.builder, 0, x.shape[axis]);
  const ImportedTensor checked = gather(all, 0, places);  // It refuses a place beyond the axis.
  const std::optional<OpId> op = combining_op(use.text("reduction", "none"));
  for (int64_t at = 0; at < count.value(); ++at) {
    const ImportedTensor update = slice(updates, axis, at, at + 1);
    const ImportedTensor is_hit = elementwise(
        OpId::eq, {with_trailing_axes(all, x.rank() - axis), slice(checked, axis, at, at + 1)});
    x = where(is_hit, op ? elementwise(*op, {x, update}) : update, x);
  }
  return x;
}

ImportedTensor translate_scatter_elements(const Use& use) {
  const ImportedTensor& x = use.x();
  const ImportedTensor& indices = index_input(use);
  const int64_t axis = x.axis(use.integer("axis", 0));
  for (int64_t other = 0; other < std::max(x.rank(), indices.rank()); ++other) {
    const SymInt& covered = indices.dim(other);
    const bool adds_to_part = adds_floats(use) && covered.fixed() && x.dim(other).fixed() &&
                              covered.value() < x.dim(other).value();
    if (use.builder.common(covered, use.input(2).dim(other)) &&
        (other == axis || adds_to_part || use.builder.common(covered, x.dim(other))))
      continue;
    refuse("is not supported with indices {} for data {}", to_string(indices.shape),
           to_string(x.shape));
  }
  const ImportedTensor places = from_start(indices, x.shape[axis]);
  if (!adds_floats(use) || places.is_empty()) return scattered(use, x, axis, places, use.input(2));
  return emit({OpId::scatter_add, {x, places, use.input(2)}, {{"dim", axis}}}, x.shape);
}

/// With constant places, each row is picked from the data or from the updates.
ImportedTensor with_rows_replaced(const ImportedTensor& rows, const ConstantValue& places,
                                  const ImportedTensor& updates) {
  const int64_t count = rows.dim(0).value();
  rows.builder->budget.spend(count);
  ConstantValue sources{.integers = axis_range(0, count)};
  for (int64_t at = 0; at < places.size(); ++at) {
    if (places.integers[at] < 0) refuse("has an index beyond its data");
    sources.integers[places.integers[at]] = count + at;
  }
  return gather(concat({rows, updates}, 0), 0,
                rows.builder->known(ElementType::int64, {count}, std::move(sources)));
}

ImportedTensor translate_scatter_nd(const Use& use) {
  const ImportedTensor& x = use.x();
  const ImportedTensor& indices = index_input(use);
  const ImportedTensor rows = with_leading_axes_merged(x, indices, 0);
  const ImportedTensor places = flat_places(x, indices, 0);
  Lengths shape = rows.shape;
  shape[0] = product_of(places.shape);
  const ImportedTensor updates = reshape(use.input(2), shape);
  if (places.is_constant() && rows.dim(0).fixed() && use.text("reduction", "none") == "none") {
    return reshape(with_rows_replaced(rows, *places.known, updates), x.shape);
  }
  if (adds_floats(use) && !places.is_empty()) {
    const Step sums{OpId::index_add, {rows, reshape(places, {shape[0]}), updates}, {{"dim", 0}}};
    return reshape(emit(sums, rows.shape), x.shape);
  }
  return reshape(scattered(use, rows, 0,
                           with_trailing_axes(reshape(places, {shape[0]}), rows.rank()), updates),
                 x.shape);
}

// It is always sorted, which `sorted = 0` allows.
Results translate_top_k(const Use& use) {
  const ImportedTensor& x = use.x();
  const int64_t axis = x.axis(use.integer("axis", -1));
  const SymInt count = use.has("k") ? SymInt(use.integer("k")) : use.length(1, "K");
  if ((count - x.shape[axis]).is_at_least(1))
    refuse("cannot take {} elements from axis {} of {}", to_string(count), axis,
           to_string(x.shape));
  Step search{OpId::topk, {x}, {{"k", written(count)}, {"dim", axis}}};
  if (!use.flag("largest", true)) search.attributes.set("largest", false);
  Lengths shape = x.shape;
  shape[axis] = count;
  const ImportedTensor values = emit(std::move(search), shape);
  ImportedTensor places = values;
  places.type = ElementType::int64;
  places.output = 1;
  return ImportedTensors{values, places};
}

}  // namespace

Rules indexing_rules() {
  using enum Takes;
  return {
      {"Slice", held, "starts ends axes", translate_slice},
      {"Gather", held, "axis", translate_gather},
      {"GatherElements", held, "axis", translate_gather_elements},
      {"GatherND", held, "batch_dims", translate_gather_nd},
      {"Scatter", numbers, "axis", translate_scatter_elements},
      {"ScatterElements", numbers, "axis reduction=none|add|mul|max|min",
       translate_scatter_elements},
      {"ScatterND", numbers, "reduction=none|add|mul|max|min", translate_scatter_nd},
      {"TopK", numbers, "axis k largest sorted", translate_top_k},
  };
}

}  // namespace dagweft::importer
