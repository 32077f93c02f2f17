#pragma once

#include <vector>

#include <dagweft/support/json.hpp>

// Under `train.losses` a batch takes one step for each loss. Each step is built as that of a model
// with one loss, from a `train` section of its own.

namespace dagweft {

/// Whether the checked or written section names any loss.
bool names_a_loss(const Object& train);

/// The settings of each step, in order: `train` itself, or `train` with the keys of one of its
/// `losses`. Those also get `name`, and `params` if they leave it out.
std::vector<Object> objectives_of(const Object& train);

/// Whether the step with those settings may change that parameter.
bool is_trained_by(const Object& objective, const std::string& parameter);

}  // namespace dagweft
