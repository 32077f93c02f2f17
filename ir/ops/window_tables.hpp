#pragma once

#include <cstdint>
#include <vector>

#include <dagweft/support/json.hpp>

// A window rule says which inputs each output of an axis reads, whatever the axis's length. Graphs
// hold rules, and backends turn them into tables. A rule is an object whose `type` is one of:
//
//   sliding      `kernel`, `stride`, `padding`, `dilation`; each tap has `weight`, which `mean` may
//                divide by the window's `taps` or by its `padded` length
//   adaptive     windows of nearly equal length that cover the axis, weighted to give their means
//   pad          `mode` is `reflect`, `replicate` or `circular`; `before` places come first
//   interpolate  `mode`, `align_corners` and perhaps `scale_factor`, as the layer has them
//   listed       `taps`, as `[index, weight, ...]` for each window; read from old stored graphs

namespace dagweft {

/// One index of an input axis that an output index reads, and how much of it.
struct Tap {
  int64_t index;
  double weight = 1;
};

/// For each index of an output axis, what it reads.
using Windows = std::vector<std::vector<Tap>>;

/// Throws OpError unless the rule is well formed and can map an axis of `from` places to `to`.
void check_window_rule(const Json& rule, int64_t from, int64_t to);

/// About how many taps the table has in all, found without making it.
int64_t count_taps(const Json& rule, int64_t from, int64_t to);

Windows tabulate_windows(const Json& rule, int64_t from, int64_t to);

/// For each index of the input, the outputs that read it: the table of a resampling's gradient.
Windows transposed(const Windows& windows, int64_t input_length);

}  // namespace dagweft
