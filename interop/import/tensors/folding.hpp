#pragma once

#include <dagweft/interop/import/tensors/tensor.hpp>

namespace dagweft::importer {

/// The elements of an elementwise op's result, if they can and should be worked out now. A result
/// that differs with the sizes of named dimensions in a way that no formula says is not.
std::optional<ConstantValue> fold(OpId op, const ImportedTensors& operands, const Lengths& shape);

}  // namespace dagweft::importer
