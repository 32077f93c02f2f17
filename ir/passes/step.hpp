#pragma once

#include <dagweft/ir/passes/decompose.hpp>
#include <dagweft/ir/passes/update.hpp>

// The pipelines from a network's forward graph to the graph of one job. `keep` says which compound
// ops the backend wants whole.

namespace dagweft {

/// Computes only `outputs`, and leaves all variables as they are.
Graph forward_step(Graph forward, std::vector<Output> outputs);

/// Computes `outputs`, the loss, and `grad.<name>` for each trainable parameter.
Graph gradient_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                    const KeepWhole& keep);

/// Computes the loss, `watched`, and `grad.<name>` for each of those that a gradient reaches.
Graph watching_step(Graph forward, const Output& loss, std::vector<Output> watched,
                    const KeepWhole& keep);

/// Forward, backward and the update, with the loss as the first output. `train` holds the checked
/// settings. The optimizer's state becomes variables named `<parameter>:<state>`.
Graph training_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                    const Object& train, const KeepWhole& keep);

/// Under `train.accumulate`, a batch before the one that updates: it only adds up its gradients.
Graph accumulating_step(Graph forward, const Output& loss, std::vector<Output> outputs,
                        const Object& train, const KeepWhole& keep);

}  // namespace dagweft
