#pragma once

#include <dagweft/data/starter/plan.hpp>
#include <dagweft/data/starter/sections.hpp>

// The network that `init` writes for a table's cells. Its blocks are in `std:tables`.

namespace dagweft {

/// For a number in a model file, which people read.
double to_two_digits(double value);

/// Adds the features' inputs, and the nodes up to the last hidden layer of an ensemble.
void add_table_trunk(StarterSections& model, const TablePlan& plan);

/// What a head predicts.
enum class TargetKind { classes, amounts, skewed_amounts };

/// Adds the nodes from the trunk to `output`, which has `width` values a row.
void add_table_head(StarterSections& model, const TablePlan& plan, const std::string& output,
                    size_t width, TargetKind kind);

/// The section `train`.
Object table_training(const TablePlan& plan);

}  // namespace dagweft
