#pragma once

#include <dagweft/interop/import/ops/rule.hpp>

// We compute int64 in 32 bits. So where a result might not fit, the model also estimates it in
// float32, and stops the run if the estimate is too large.

namespace dagweft::importer {

/// The first result of a node with those inputs. It is checked in that way if it has to be.
ImportedTensor checked_for_overflow(const Use& use, const Rule& rule, const ImportedTensor& result);

}  // namespace dagweft::importer
