#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace dagweft::onednn {

/// A function of up to four bools. The first is the highest bit of the index.
using TruthTable = std::array<uint8_t, 16>;

void apply_truth_table(const TruthTable& table, std::span<void* const> inputs, int64_t count,
                       void* result);

}  // namespace dagweft::onednn
