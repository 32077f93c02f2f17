#pragma once

#include <dagweft/data/tables/unseen_categories.hpp>
#include <dagweft/runtime/loaded_model.hpp>

// Scales, fills, categories and classes belong to the weights that were trained with them, so
// training that starts from those weights starts from them too.

namespace dagweft {

/// Whether the weight of that name keeps its trained values.
using KeepsWeight = std::function<bool(const std::string& weight)>;

/// What still holds of `fitted`. An input is left out if all the weights that meet it start anew:
/// the first layers for a feature, and the last ones for a target.
Fitted inherited_preprocessing(const Network& network, const Fitted& fitted,
                               const KeepsWeight& keeps);

/// Gives each category that the model has gained since `inherited` the weights of the unknown
/// one, so that no prediction moves.
void start_new_categories(LoadedModel& loaded, const Fitted& inherited);

/// Multiplies by `factor` how far the weights of those categories, by input, lie from the unknown
/// one's. With 0 they become unknown.
void scale_categories(LoadedModel& loaded,
                      const std::map<std::string, std::vector<UnseenCategories>>& categories,
                      float factor);

}  // namespace dagweft
