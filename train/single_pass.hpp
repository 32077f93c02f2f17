#pragma once

#include <dagweft/train/probe.hpp>

namespace dagweft {

/// Runs a program on whole arrays, first converting them in place to the types that it takes.
Arrays run_converted(Program& program, Arrays& feed, const StepScalars& scalars = {});

/// The sizes that the arrays give to the named dimensions of the model's inputs.
/// Throws an Error if an array does not fit its input.
DimensionSizes sizes_from_feed(const Document& document, const Arrays& feed);

/// One pass over whole arrays, as they are: no preprocessing, and no weight changes. With
/// `gradients` it is in training mode, and adds the loss and `grad.<parameter>` to the outputs.
Arrays run_once(LoadedModel& loaded, Arrays feed, bool gradients, const Notify& on_debug = {});

}  // namespace dagweft
