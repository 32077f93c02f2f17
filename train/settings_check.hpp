#pragma once

#include <dagweft/data/fitted.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/model/requirements.hpp>

namespace dagweft {

/// The faults of a `train` section that show only against the rest of the model, such as a metric
/// that suits no loss or a group that matches no parameter. The network must have no fault.
Diagnostics check_training(const Network& network);

/// The validator's network, for training if the model has a loss, with those faults among its own.
Network checked_network(const Document& document, const Fitted& fitted = {});

/// Every fault and warning of that network.
/// If there is no fault, `requirements` gets what the model needs of its named dimensions.
Diagnostics check_model(const Document& document, const Fitted& fitted = {},
                        std::vector<Requirement>* requirements = nullptr);

/// In an epoch's record, what turns a figure's key into that of the validation data.
inline constexpr std::string_view validation_prefix = "val_";

}  // namespace dagweft
