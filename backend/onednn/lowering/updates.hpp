#pragma once

#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

namespace dagweft::onednn {

Task copy_task(const Plan& plan, BufferId source, BufferId target);

/// Has each next value written straight into its variable, unless a later task still reads the old
/// one; then it is copied at the end.
void assign_variables(Plan& plan, const Replacements& replacements);

/// Marks the tasks that depend on nothing that a run changes: folded constants, and for inference
/// or frozen layers, packed weights.
void mark_setup(Plan& plan);

}  // namespace dagweft::onednn
