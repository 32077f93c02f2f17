#pragma once

#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

namespace dagweft::onednn {

Task copy_task(const Plan& plan, BufferId source, BufferId target);

/// Makes each task write a variable's next value directly into the variable. If a later task still
/// reads the old value, the new one is copied in at the end instead.
void assign_variables(Plan& plan, const Replacements& replacements);

/// Marks the tasks that depend on nothing that a run changes: folded constants, and for inference
/// or frozen layers, packed weights.
void mark_setup(Plan& plan);

}  // namespace dagweft::onednn
