#pragma once

#include <cstddef>
#include <cstdint>

// What a model may not exceed. docs/limits.md states each.

namespace dagweft {

/// With blocks and repeats expanded.
inline constexpr size_t max_nodes = 2'000'000;
/// A node counts once more for each this many values that it is written with or is given.
inline constexpr size_t values_per_node = 32;
/// With layers expanded too. Each wait that `after` asks of one counts as one more.
inline constexpr size_t max_graph_nodes = 5'000'000;
/// One also counts once more for each this many bytes of its table of positions or taps.
inline constexpr size_t table_bytes_per_node = 512;
inline constexpr size_t max_block_depth = 24;
inline constexpr size_t max_block_files = 1000;
inline constexpr size_t max_name_bytes = 1024;
/// In one model or block.
inline constexpr size_t max_vars = 1000;
inline constexpr size_t max_values_in_var = 10'000;
/// Of the lists and objects that vars stand for, and of the blocks from other files, each in all.
inline constexpr size_t max_copied_values = 2'000'000;
/// In `train.losses`.
inline constexpr size_t max_losses = 16;
inline constexpr int64_t max_rank = 12;

}  // namespace dagweft
