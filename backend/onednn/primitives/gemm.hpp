#pragma once

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/primitives/primitive.hpp>

namespace dagweft::onednn {

/// Where a stack of matrices lies: its rows are contiguous, or its columns if it is transposed.
struct Matrices {
  bool transposed = false;
  int64_t leading = 0;  ///< Elements from one such run to the next; 0 if there is no gap.
  int64_t spacing = 0;  ///< Elements from one matrix to the next; 0 if there is no gap.

  /// Elements from one matrix, row and column to the next.
  struct Strides {
    int64_t matrix;
    int64_t row;
    int64_t column;
  };

  Strides strides(int64_t rows, int64_t columns) const {
    const int64_t run = leading ? leading : transposed ? rows : columns;
    const int64_t matrix = spacing ? spacing : run * (transposed ? columns : rows);
    return transposed ? Strides{matrix, 1, run} : Strides{matrix, run, 1};
  }
  bool operator==(const Matrices& other) const = default;
};

/// `count` products `c[m, n] = a[m, k] * b[k, n]`.
struct Gemm {
  int64_t count = 1;
  int64_t m;
  int64_t k;
  int64_t n;
  Matrices a;
  Matrices b;
  Matrices c;  ///< Never transposed.
  bool bias = false;
  bool accumulate = false;               ///< Adds to `c`. Not together with post-ops.
  std::vector<PostOp> post_ops;          ///< Their operands lie as `c` does.
  Precision precision = Precision::f32;  ///< Of `a` and `b`.
  bool packed = false;                   ///< `b` is what `make_packing` wrote.
  Precision result = Precision::f32;     ///< Of `c` and the post-ops' operands. Sums are f32.
  /// In a bf16 product, `b` is f32 in memory, and each call rounds it as it reads it. That forgoes
  /// AMX, so ask `generates_products` first.
  bool rounds_b = false;
  /// How much of `Slice::upcoming` the kernel may fetch while it multiplies.
  int64_t upcoming_bytes = 0;

  int64_t operand_bytes() const { return size_of(dtype_of(precision)); }
  int64_t b_bytes() const { return rounds_b ? float_bytes : operand_bytes(); }
  int64_t c_bytes() const { return size_of(dtype_of(result)); }
  bool operator==(const Gemm& other) const = default;
};

/// Whether products of that precision run on our own kernel, which can round `b`. They
/// run on oneDNN's if the processor lacks AVX2, and in bf16 if it has AMX.
bool generates_products(Precision precision);

/// Those that the product's kernel can apply.
std::vector<PostOp> possible_post_ops(const Gemm& gemm);

/// The size of `b` in the layout that the kernel reads best, if that saves each call some time;
/// else 0.
int64_t packed_bytes(const Gemm& gemm);
/// Copies `b`, which is f32, into that layout and the product's precision.
Primitive make_packing(const Gemm& gemm, int threads);

/// Its arguments are a, b, c, the bias if there is one, and the post-ops' operands.
Primitive make_gemm(const Gemm& gemm, int threads);

}  // namespace dagweft::onednn
