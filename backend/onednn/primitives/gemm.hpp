#pragma once

#include <dagweft/backend/backend.hpp>
#include <dagweft/backend/onednn/primitives/primitive.hpp>

namespace dagweft::onednn {

/// Where a stack of matrices lies: its rows are contiguous, or its columns if it is transposed.
struct Matrices {
  bool transposed = false;
  int64_t leading = 0;  ///< Elements from one such run to the next; 0 if there is no gap.
  int64_t spacing = 0;  ///< Elements from one matrix to the next; 0 if there is no gap.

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
  Matrices c;
  bool bias = false;
  bool accumulate = false;               ///< Adds to `c`. Not together with post-ops.
  std::vector<PostOp> post_ops;          ///< Only for one product whose `c` is not transposed.
  Precision precision = Precision::f32;  ///< Of `a` and `b`.
  bool packed = false;                   ///< `b` is what `make_packing` wrote.

  int64_t operand_bytes() const { return size_of(dtype_of(precision)); }
  bool operator==(const Gemm& other) const = default;
};

/// The size of `b` in the layout that oneDNN's kernel reads, if oneDNN would otherwise copy it into
/// that at each call; else 0.
int64_t packed_bytes(const Gemm& gemm);
/// Copies `b`, which is f32, into that layout and the product's precision.
Primitive make_packing(const Gemm& gemm, int threads);

/// Its arguments are a, b, c, the bias if there is one, and the post-ops' operands.
Primitive make_gemm(const Gemm& gemm, int threads);

}  // namespace dagweft::onednn
