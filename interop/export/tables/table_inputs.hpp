#pragma once

#include <dagweft/interop/export/translation.hpp>
#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft::interop::exporter {

/// Why ONNX cannot make the model's inputs from a table's columns; empty if it can.
std::string obstacle_to_columns(const LoadedModel& loaded);

/// Has the model's inputs made from a port for each column, as `encode_columns` makes them. Returns
/// the kind of each column. Throws an Error if ONNX cannot make an input.
Object feed_from_columns(Surroundings& surroundings, const LoadedModel& loaded);

}  // namespace dagweft::interop::exporter
