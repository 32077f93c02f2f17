#pragma once

#include <dagweft/runtime/batching/length_masks.hpp>
#include <dagweft/runtime/calibration/scores.hpp>

// A head's values, appended to its graph in the form in which they are counted.

namespace dagweft {

/// A regression's predictions and targets. Targets are NaN in their padding, and any ragged axis
/// comes before the columns.
Exprs regression_taps(Graph& graph, const Head& head, LengthMasks& masks);

/// Calibrated logits, with the classes last. A binary head has one for each decision.
Expr logits_tap(Network& network, const Head& head, const Calibration& calibration);
/// Each decision's class as int32, which is `uncounted_label` in padding.
Expr labels_tap(Graph& graph, const Head& head, LengthMasks& masks);
int64_t uncounted_label(const Head& head);

/// How many yes-or-no labels of their own a sample of a binary head has. It is 1 for any other
/// head, and where the decisions are the steps of a sequence or the pixels of an image.
int64_t separate_labels(const Graph& graph, const Head& head, const DimensionNames& ragged);

}  // namespace dagweft
