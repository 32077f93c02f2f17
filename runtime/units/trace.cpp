#include <dagweft/runtime/units/trace.hpp>

#include <algorithm>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/rules.hpp>
#include <dagweft/ir/passes/simplify.hpp>
#include <dagweft/runtime/heads.hpp>

namespace dagweft {
namespace {

struct Scale {
  double mean = 0;
  double deviation = 1;
};

/// One for each element of a sample, in row-major order; empty if they are not known.
using Scales = std::vector<Scale>;

Sizes row_major_strides(const Sizes& sizes) {
  Sizes strides(sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    // An axis of length 1 gets 0, so that it broadcasts.
    if (sizes[axis] > 1) strides[axis] = product(std::span(sizes).subspan(axis + 1));
  }
  return strides;
}

/// Where each element of a strided view lies in its source.
Sizes view_offsets(const Sizes& sizes, const Sizes& strides, int64_t first = 0) {
  Sizes offsets = {first};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Sizes finer;
    for (const int64_t offset : offsets) {
      for (int64_t at = 0; at < sizes[axis]; ++at) finer.push_back(offset + at * strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Scales picked(const Scales& scales, const Sizes& offsets) {
  Scales result;
  for (const int64_t offset : offsets) result.push_back(scales[offset]);
  return result;
}

class ScaleTracer {
 public:
  explicit ScaleTracer(const Graph& graph) : graph_(graph) {}

  const Scales& of(Value value) { return scales_[value]; }

  void declare(Value value, const Scaling& scaling) {
    if (!has_rows(value)) return;
    Scales& scales = scales_[value] = Scales(product(sizes(value)));
    for (size_t at = 0; at < scales.size() && !scaling.empty(); ++at) {
      const size_t entry = scaling.entry_of(at);
      scales[at] = {scaling.mean[entry], scaling.deviation[entry]};
    }
  }

  void follow(const Node& node) {
    const Value result = node.outputs[0];
    if (!node.inputs.empty() && of(result).empty() && has_rows(result))
      scales_[result] = after(node);
  }

 private:
  bool has_rows(Value value) const {
    const Shape& shape = graph_.type(value).shape;
    return !shape.empty() && shape[0].name() == batch_name;
  }

  /// For a batch of one.
  Sizes sizes(Value value) const {
    Sizes all = sizes_of(graph_.type(value).shape);
    all[0] = 1;
    return all;
  }

  int64_t axis_of(const Node& node, int64_t axis) const {
    return resolve_axis(axis, graph_.type(node.inputs[0]).shape);
  }

  Scales after(const Node& node) {
    const auto is_known = [&](Value input) { return !of(input).empty(); };
    if (!is_known(node.inputs[0])) return {};
    if (node.is(OpId::mul) && node.provenance.origin->is(OpId::mean)) return averaged(node);
    if (!std::ranges::all_of(node.inputs, is_known)) return {};
    const bool widens = node.is(OpId::cast) && graph_.type(node.outputs[0]).dtype == DType::float32;
    if (widens || node.is(OpId::reshape) || node.is(OpId::detach)) return of(node.inputs[0]);
    if (node.is(OpId::slice)) return sliced(node);
    if (node.is(OpId::permute)) return permuted(node);
    if (node.is(OpId::concat)) return joined(node);
    if (node.is(OpId::sum)) return summed(node);
    if (node.is(OpId::add) || node.is(OpId::sub)) return added(node, node.is(OpId::add) ? 1 : -1);
    return {};
  }

  Scales sliced(const Node& node) {
    const int64_t axis = axis_of(node, attr::Slice(node).dim());
    Sizes strides = row_major_strides(sizes(node.inputs[0]));
    const int64_t first = attr::Slice(node).start().size * strides[axis];
    strides[axis] *= attr::Slice(node).step();
    return picked(of(node.inputs[0]), view_offsets(sizes(node.outputs[0]), strides, first));
  }

  Scales permuted(const Node& node) {
    const Sizes given = row_major_strides(sizes(node.inputs[0]));
    Sizes strides;
    for (const int64_t axis : attr::Permute(node).dims())
      strides.push_back(given[axis_of(node, axis)]);
    return picked(of(node.inputs[0]), view_offsets(sizes(node.outputs[0]), strides));
  }

  Scales joined(const Node& node) {
    const Sizes whole = sizes(node.outputs[0]);
    const int64_t runs = product(std::span(whole).first(axis_of(node, attr::Concat(node).dim())));
    Scales result;
    for (int64_t run = 0; run < runs; ++run) {
      for (const Value input : node.inputs) {
        const int64_t length = std::ssize(of(input)) / runs;
        std::copy_n(of(input).begin() + run * length, length, std::back_inserter(result));
      }
    }
    return result;
  }

  Scales summed(const Node& node) {
    const Value input = node.inputs[0];
    Sizes kept = sizes(input);
    for (const int64_t axis : reduced_axes(node, graph_.type(input).shape)) kept[axis] = 1;
    const Sizes places = view_offsets(sizes(input), row_major_strides(kept));
    Scales sums(product(kept), {0, 0});
    for (size_t at = 0; at < places.size(); ++at) {
      const Scale& term = of(input)[at];
      Scale& sum = sums[places[at]];
      if (sum.deviation != 0 && sum.deviation != term.deviation) return {};
      sum = {sum.mean + term.mean, term.deviation};
    }
    return sums;
  }

  /// A `mean` is a sum times a constant.
  Scales averaged(const Node& node) {
    Scales scales = of(node.inputs[0]);
    const double factor = attr::Full(graph_.producer(node.inputs[1])).value();
    for (Scale& scale : scales) scale.mean *= factor;
    return scales;
  }

  Scales added(const Node& node, double sign) {
    const auto broadcast = [&](Value input) {
      return picked(of(input),
                    view_offsets(sizes(node.outputs[0]), row_major_strides(sizes(input))));
    };
    if (sizes(node.inputs[0]).size() != sizes(node.inputs[1]).size()) return {};
    Scales sums = broadcast(node.inputs[0]);
    const Scales terms = broadcast(node.inputs[1]);
    for (size_t at = 0; at < sums.size(); ++at) {
      if (sums[at].deviation != terms[at].deviation) return {};
      sums[at].mean += sign * terms[at].mean;
    }
    return sums;
  }

  const Graph& graph_;
  std::map<Value, Scales> scales_;
};

}  // namespace

std::optional<Scaling> trace_scaling(const Graph& graph, Value value,
                                     const std::map<Value, Scaling>& known) {
  value = before_reshaping(graph, value);
  const std::vector<bool> is_behind = live_nodes(graph, {value});
  ScaleTracer tracer(graph);
  for (const auto& [source, scaling] : known) {
    if (is_behind[graph.position(source)]) tracer.declare(source, scaling);
  }
  for (size_t position = 0; position < is_behind.size(); ++position) {
    if (is_behind[position]) tracer.follow(graph.nodes()[position]);
  }
  const Scales& scales = tracer.of(value);
  if (scales.empty()) return std::nullopt;
  Scaling scaling;
  const auto is_neutral = [](const Scale& scale) {
    return scale.mean == 0 && scale.deviation == 1;
  };
  if (std::ranges::all_of(scales, is_neutral)) return scaling;
  for (const Scale& scale : scales) {
    scaling.mean.push_back(scale.mean);
    scaling.deviation.push_back(scale.deviation);
  }
  return scaling;
}

}  // namespace dagweft
