#pragma once

#include <dagweft/interop/export/translation.hpp>
#include <dagweft/runtime/loaded_model.hpp>

// Scaling is exported as part of the graph. All other preprocessing is recorded in the metadata.

namespace dagweft::interop::exporter {

/// Includes the units of scaled inputs and of regression outputs. It is valid as long as `loaded`
/// is.
Surroundings surroundings_of(const LoadedModel& loaded);

Metadata metadata_of(const LoadedModel& loaded, const std::vector<OnnxGraphBuilder::Port>& inputs);

}  // namespace dagweft::interop::exporter
