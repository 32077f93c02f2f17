#pragma once

#include <dagweft/backend/onednn/loop/tracer.hpp>
#include <dagweft/ir/op_id.hpp>

namespace dagweft::onednn {

/// Traces an elementwise op.
using Formula = Traced (*)(std::span<const Traced> operands);

/// The op's formula for operands of that type; null if there is none. `cast` turns int32 into
/// float32, or truncates float32 to int32.
Formula find_formula(OpId op, DType operands = DType::float32);

}  // namespace dagweft::onednn
