#include <algorithm>
#include <cmath>

#include <dagweft/backend/reference/kernels.hpp>
#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/ops/window.hpp>

// Ops that move elements. Each defines only where an element of its result comes from. Forward
// reads that position, and backward adds to it.

namespace dagweft::reference {
namespace {

/// The index in the forward op's input that an index of its result reads.
using Source = std::function<Index(const Index&)>;

DoubleTensor pull(const Operands& in, const Source& source) {
  return tabulate(in.shape, [&](const Index& at) { return in.input()[source(at)]; });
}

DoubleTensor push(const Operands& in, const Source& source) {
  DoubleTensor result(in.shape);
  for_each_index(in.input().shape, [&](const Index& at) { result[source(at)] += in.input()[at]; });
  return result;
}

Source permute_source(const Operands& in) {
  return [&in, axes = attr::Permute(in.node).dims()](const Index& at) {
    Index from(at.size());
    for (size_t place = 0; place < at.size(); ++place) from[in.axis(axes[place])] = at[place];
    return from;
  };
}

Source slice_source(const Operands& in) {
  return [axis = in.dim(), start = attr::Slice(in.node).start().size,
          step = attr::Slice(in.node).step()](const Index& at) {
    return with(at, axis, start + at[axis] * step);
  };
}

Source gather_source(const Operands& in) {
  return [&in, axis = in.dim()](const Index& at) {
    const DoubleTensor& index = in.input(1);
    return with(at, axis,
                static_cast<int64_t>(index[index.shape.size() == 1 ? Index{at[axis]} : at]));
  };
}

Source lookup_source(const Operands& in) {
  return [&in](const Index& at) {
    return Index{static_cast<int64_t>(in.input(1)[Index(at.begin(), at.end() - 1)]), at.back()};
  };
}

/// The first place in each window of `x` that holds its maximum, or a NaN.
Source window_max_source(const Operands& in, const DoubleTensor& x, const Sizes& pooled) {
  std::vector<Windows> tables;
  for (int64_t axis = 2; axis < std::ssize(pooled); ++axis)
    tables.push_back(windows_of(in.node, axis, x.shape[axis], pooled[axis]));
  return [&x, tables](const Index& at) {
    Sizes window;
    for (size_t axis = 0; axis < tables.size(); ++axis) {
      window.push_back(std::ssize(tables[axis][at[axis + 2]]));
    }
    Index best;
    for_each_index(window, [&](const Index& taps) {
      Index from = at;
      for (size_t axis = 0; axis < tables.size(); ++axis) {
        from[axis + 2] = tables[axis][at[axis + 2]][taps[axis]].index;
      }
      if (best.empty() || x[from] > x[best] || std::isnan(x[from])) best = from;
    });
    return best;
  };
}

DoubleTensor lookup_backward(const Operands& in) {
  DoubleTensor table = push(in, lookup_source(in));
  const int64_t frozen = attr::Lookup(in.node).frozen_row();
  for (int64_t column = 0; frozen >= 0 && column < in.shape[1]; ++column)
    table[{frozen, column}] = 0;
  return table;
}

DoubleTensor same_elements(const Operands& in) {
  DoubleTensor result = in.input();
  result.shape = in.shape;
  return result;
}

DoubleTensor concatenate(const Operands& in) {
  DoubleTensor result(in.shape);
  const int64_t axis = in.dim();
  int64_t start = 0;
  for (const DoubleTensor* part : in.inputs) {
    for_each_index(part->shape, [&](const Index& at) {
      result[with(at, axis, start + at[axis])] = (*part)[at];
    });
    start += part->shape[axis];
  }
  return result;
}

DoubleTensor sorted_places(const Operands& in) {
  const int64_t axis = in.dim();
  const auto is_less = [](double a, double b) {
    return a < b || (!std::isnan(a) && std::isnan(b));
  };
  const bool descending = attr::Argsort(in.node).descending();
  DoubleTensor result(in.shape);
  for_each_index(with(in.shape, axis, 1), [&](const Index& row) {
    Sizes places = axis_range(0, in.input().shape[axis]);
    std::ranges::stable_sort(
        places, [&](double a, double b) { return descending ? is_less(b, a) : is_less(a, b); },
        [&](int64_t place) { return in.input()[with(row, axis, place)]; });
    for (int64_t at = 0; at < in.shape[axis]; ++at)
      result[with(row, axis, at)] = static_cast<double>(places[at]);
  });
  return result;
}

}  // namespace

Kernels movement_kernels() {
  using In = const Operands&;
  return {
      {OpId::reshape, same_elements},
      {OpId::detach, same_elements},
      {OpId::concat, concatenate},
      {OpId::permute, [](In in) { return pull(in, permute_source(in)); }},
      {OpId::slice, [](In in) { return pull(in, slice_source(in)); }},
      {OpId::slice_backward, [](In in) { return push(in, slice_source(in)); }},
      {OpId::gather, [](In in) { return pull(in, gather_source(in)); }},
      {OpId::gather_backward, [](In in) { return push(in, gather_source(in)); }},
      {OpId::argsort, sorted_places},
      {OpId::lookup, [](In in) { return pull(in, lookup_source(in)); }},
      {OpId::lookup_backward, lookup_backward},
      {OpId::window_max,
       [](In in) { return pull(in, window_max_source(in, in.input(0), in.shape)); }},
      {OpId::window_max_backward,
       [](In in) { return push(in, window_max_source(in, in.input(1), in.input(0).shape)); }},
  };
}

}  // namespace dagweft::reference
