#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft::importer {
namespace {

const Tensor& index_input(const Use& use) {
  if (dtype_of(use.input(1).type) != DType::int32) refuse("needs its indices to be integers");
  return use.input(1);
}

Tensor translate_slice(const Use& use) {
  Tensor x = use.x();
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

Tensor translate_gather(const Use& use) {
  const Tensor& x = use.x();
  const Tensor& indices = index_input(use);
  const int64_t axis = x.axis(use.integer("axis", 0));
  // A table of this name is PyTorch's embedding, which takes no negative index. Ours checks that.
  const bool is_embedding = x.source.ends_with(".weight") && !indices.known;
  const bool is_table = x.is_constant() && is_real(x.type) && x.rank() == 2 && axis == 0;
  if (is_table &&
      (!indices.known || (indices.rank() > 0 && x.is_weight() && x.source.ends_with(".weight")))) {
    Lengths shape = indices.shape;
    shape.push_back(x.dim(1));
    return use.builder.emit(
        {"embedding",
         {is_embedding ? indices : from_start(indices, x.dim(0))},
         {{"num_embeddings", written(x.dim(0))}, {"embedding_dim", written(x.dim(1))}},
         {{"weight", x}}},
        x.type, shape);
  }
  if (indices.rank() == 0 && indices.is_constant())
    return select(x, axis, indices.known->integers[0]);
  return gather(x, axis, from_start(indices, x.shape[axis]));
}

Tensor translate_gather_elements(const Use& use) {
  Tensor x = use.x();
  const Tensor& indices = index_input(use);
  const int64_t along = x.axis(use.integer("axis", 0));
  if (indices.rank() != x.rank()) refuse("needs its indices to have the rank of its data");
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Length& wanted = indices.shape[axis];
    const bool is_shorter = wanted.fixed() && x.shape[axis].is_at_least(wanted.value() + 1);
    if (axis == along || is_shorter || wanted == 1) continue;
    if (!use.builder.common(wanted, x.shape[axis]))
      refuse("has indices beyond axis {} of its data", axis);
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != along && indices.shape[axis] == 1) x = slice(x, axis, 0, 1);
  }
  return emit({"gather", {x, from_start(indices, x.shape[along])}, {{"dim", along}}},
              indices.shape);
}

/// The row-major place, among the leading axes of `x`, that each row of indices names. An index
/// beyond its axis gives -1, so that it cannot pass for a place in the next row.
Tensor flat_places(const Tensor& x, const Tensor& indices, int64_t batch_axes) {
  Builder& builder = *x.builder;
  const Lengths rows(indices.shape.begin(), indices.shape.end() - 1);
  const Lengths batch(rows.begin(), rows.begin() + batch_axes);
  Tensor places =
      with_trailing_axes(reshape(arange(builder, 0, product_of(batch)), batch), std::ssize(rows));
  Tensor is_inside = builder.scalar(ElementType::boolean, 1);
  for (int64_t column = 0; column < indices.dim(-1).value(); ++column) {
    const Length& length = x.dim(batch_axes + column);
    const Tensor index = from_start(cast(select(indices, -1, column), ElementType::int64), length);
    const Tensor fits =
        elementwise("logical_and",
                    {compare("ge", index, 0), elementwise("lt", {index, builder.whole(length)})});
    is_inside = column == 0 ? fits : elementwise("logical_and", {is_inside, fits});
    places = places * builder.whole(length) + index;
  }
  return where(is_inside, expand(places, rows), like(places, -1));
}

Tensor translate_gather_nd(const Use& use) {
  const Tensor& x = use.x();
  const Tensor& indices = index_input(use);
  const int64_t batch_axes = use.integer("batch_dims", 0);
  const int64_t indexed = batch_axes + indices.dim(-1).value();
  if (batch_axes < 0 || batch_axes >= indices.rank() || indexed > x.rank()) {
    refuse("cannot index {} with {}", to_string(x.shape), to_string(indices.shape));
  }
  for (int64_t axis = 0; axis < batch_axes; ++axis) {
    if (!use.builder.common(x.shape[axis], indices.shape[axis])) refuse("needs equal batch axes");
  }
  Lengths shape(x.shape.begin() + indexed, x.shape.end());
  shape.insert(shape.begin(), product_of(std::span(x.shape).first(indexed)));
  return gather(reshape(x, shape), 0, flat_places(x, indices, batch_axes));
}

}  // namespace

Rules indexing_rules() {
  using enum Takes;
  return {
      {"Slice", held, "starts ends axes", translate_slice},
      {"Gather", held, "axis", translate_gather},
      {"GatherElements", held, "axis", translate_gather_elements},
      {"GatherND", held, "batch_dims", translate_gather_nd},
  };
}

}  // namespace dagweft::importer
