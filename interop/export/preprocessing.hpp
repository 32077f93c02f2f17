#pragma once

#include <dagweft/interop/export/translation.hpp>
#include <dagweft/runtime/loaded_model.hpp>

// Scaling goes into the graph, and all else that stands between the user's data and the model into
// the metadata.

namespace dagweft::interop::exporter {

/// With the units of scaled inputs and of regressions. It is valid while the instance lasts.
Surroundings surroundings_of(const LoadedModel& loaded);

Metadata metadata_of(const LoadedModel& loaded, const std::vector<OnnxGraphBuilder::Port>& inputs);

}  // namespace dagweft::interop::exporter
