#pragma once

#include <vector>

#include <dagweft/backend/onednn/lowering/lowering.hpp>

namespace dagweft::onednn {

/// Adds the tasks that compute a node, and defines its outputs. Elementwise ops and reductions need
/// none: see Fusion.
using Rule = void (*)(Lowering& lowering, const Node& node);
using Rules = std::vector<std::pair<OpId, Rule>>;

// Each is defined in the file of its name.
Rules matmul_rules();
Rules convolution_rules();
Rules movement_rules();
Rules pad_and_flip_rules();
Rules index_rules();
Rules sparse_rules();
Rules row_rules();
Rules window_rules();
Rules attention_rules();
Rules recurrent_rules();
Rules ctc_rules();
Rules custom_call_rules();
Rules row_draws_rules();
Rules exchange_rules();

/// Whether the result is only another view of its input's elements.
bool only_relabels(const Node& node);
bool has_rule(const Node& node);
Rule rule_for(const Node& node);

/// Splits work on a tensor by its outermost axis in memory, leaving the innermost `whole_axes`, of
/// which there is at least one, uncut.
Split split_leading(const PlanBuilder& plan, const BufferView& tensor, int64_t whole_axes,
                    double work = 0);

}  // namespace dagweft::onednn
