#pragma once

#include <array>
#include <memory>
#include <vector>

#include <dagweft/backend/onednn/primitives/primitive.hpp>

// The innermost kernel of a matmul, generated for its exact sizes and strides. Its operands are
// made of 32-bit words: one f32, or two bf16 that follow each other along the summed axis.

namespace dagweft::onednn {

inline int64_t count_parts(int64_t length, int64_t part) { return (length + part - 1) / part; }

/// One for each operand, and one for what the caller reads next.
inline constexpr size_t most_prefetches = 3;

/// `c = post_ops(a * b + start + bias)` for a few vectors of columns. Strides are in bytes.
struct Panel {
  int64_t rows;
  int64_t depth;  ///< In elements.
  int64_t columns;
  bool multiplies_bf16 = false;
  int64_t a_row_stride = 0;
  int64_t a_word_stride = 0;
  int64_t b_word_stride = 0;
  int64_t start_stride = 0;  ///< 0 if there is no `start`.
  int64_t c_stride = 0;
  bool writes_bf16 = false;  ///< The post-ops' operands have the type and the stride of `c`.
  bool bias = false;
  std::vector<PostOp> post_ops;
  /// How much of each `Prefetch` one call should get through.
  std::array<int64_t, most_prefetches> prefetched_bytes{};

  auto operator<=>(const Panel& other) const = default;
};

/// Equally spaced runs of memory, which the kernel asks the cache for, a little at a time, while it
/// multiplies. A later call goes on where the last one stopped.
struct Prefetch {
  uintptr_t next;
  uintptr_t end;  ///< Of the present run.
  int64_t length;
  int64_t stride;
  int64_t runs;

  static Prefetch of(const void* first, int64_t length, int64_t stride = 0, int64_t runs = 1) {
    const auto address = reinterpret_cast<uintptr_t>(first);
    return {address, address + length, length, stride, runs};
  }
};

struct PanelArguments {
  const void* a;
  const void* b;
  const void* start;
  const void* bias;
  void* c;
  void* const* post_op_operands;
  int64_t post_op_offset;  ///< In bytes, from each of those addresses.
  std::array<Prefetch, most_prefetches> prefetches;
};

using PanelCode = void(PanelArguments*);

/// The columns in a vector, or 0 if no kernel can be generated for this processor.
int64_t panel_lanes();
inline constexpr int64_t most_panel_columns = 64;
/// No operand may span more bytes, since the kernel's addresses have 32-bit displacements.
inline constexpr int64_t longest_panel_span = 1 << 30;

/// Equal panels share their code for as long as any of them is in use.
std::shared_ptr<PanelCode> generate_panel(const Panel& panel);

}  // namespace dagweft::onednn
