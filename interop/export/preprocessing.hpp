#pragma once

#include <dagweft/interop/export/translation.hpp>
#include <dagweft/runtime/loaded_model.hpp>

// Scaling is exported as part of the graph. All other preprocessing is recorded in the metadata.

namespace dagweft::interop::exporter {

/// Includes the units of scaled inputs and of regression outputs. It is valid as long as `loaded`
/// is.
Surroundings surroundings_of(const LoadedModel& loaded);

/// The model's `metadata`, without the entries that the export carries out.
Metadata own_metadata(const LoadedModel& loaded);
/// Adds what the caller needs in order to make those inputs, and to read the outputs.
void add_preprocessing(Metadata& metadata, const LoadedModel& loaded,
                       const std::vector<OnnxGraphBuilder::Port>& inputs);

}  // namespace dagweft::interop::exporter
