#pragma once

#include <dagweft/ir/op.hpp>

namespace dagweft {

/// The optimizer's outputs for some rows of a sparse table, given those rows of its inputs. Adam
/// becomes PyTorch's `SparseAdam`. State that the settings leave unused is returned as it is.
Exprs optimize_rows(const OpDef& optimizer, const Exprs& inputs, Object settings);

}  // namespace dagweft
