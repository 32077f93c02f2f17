#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/ir/model/document.hpp>

namespace dagweft {

/// `fold1` and so on. It stands before the paths of that copy's weights.
std::string copy_name(int64_t number);

/// A model that predicts with the mean of that many copies of this one, each with its own weights.
/// Scores of classes are averaged as probabilities. The nodes before the first weights and after
/// the predictions exist once, so its inputs, outputs and losses are those of the original.
/// Throws an Error if the model cannot be taken apart so.
Document mean_of_copies(const Document& document, const Fitted& fitted, int64_t count);

}  // namespace dagweft
