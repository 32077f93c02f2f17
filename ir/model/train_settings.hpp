#pragma once

#include <dagweft/support/field.hpp>

namespace dagweft {

/// The keys of a model's `train` section.
Fields train_fields();

}  // namespace dagweft
