#pragma once

#include <cstddef>
#include <cstdint>

// What an ONNX file may not exceed. docs/limits.md states each.

namespace dagweft::importer {

inline constexpr uint64_t max_file_bytes = INT32_MAX;
inline constexpr int64_t oldest_opset = 1;
inline constexpr int64_t newest_opset = 27;
/// With functions expanded.
inline constexpr size_t max_onnx_nodes = 200'000;
/// Messages, texts and single values, in all. Lists of numbers do not count.
inline constexpr size_t max_onnx_entries = 5'000'000;
/// Of functions and branches within each other.
inline constexpr size_t max_nesting = 24;
/// The nodes and the inputs of nodes that an import may make.
inline constexpr size_t max_steps = 2'000'000;
/// The elements of all constants that an import works out or copies: this many, and
/// `folds_per_byte` more for each byte of the model's files.
inline constexpr int64_t max_folded_elements = int64_t{1} << 28;
inline constexpr int64_t folds_per_byte = 4;
/// In the budget, computing an element costs as much as copying this many, and copying one as much
/// as reading this many.
inline constexpr int64_t cost_of_computing = 16;
/// Arithmetic on more elements than this is left to the model.
inline constexpr int64_t max_computed_elements = 1 << 16;
/// In a tensor of lengths that depend on named dimensions.
inline constexpr int64_t max_formulas = 64;

}  // namespace dagweft::importer
