#include <dagweft/backend/onednn/primitives/gemm.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/kernels/isa.hpp>
#include <dagweft/backend/onednn/primitives/blocked_gemm.hpp>
#include <dagweft/backend/onednn/primitives/descriptors.hpp>
#include <dagweft/backend/onednn/primitives/gemm_panel.hpp>
#include <dagweft/support/lru_cache.hpp>

namespace dagweft::onednn {
namespace {

dnnl::memory::desc describe(const Matrices& stack, int64_t count, int64_t rows, int64_t columns,
                            Precision precision = Precision::f32) {
  const Matrices::Strides steps = stack.strides(rows, columns);
  if (count == 1) return strided_floats({rows, columns}, {steps.row, steps.column}, precision);
  return strided_floats({count, rows, columns}, {steps.matrix, steps.row, steps.column}, precision);
}

bool is_generated(const Gemm& gemm) { return gemm.rounds_b || generates_products(gemm.precision); }

/// oneDNN has kernels for a matrix times a vector. Ours would leave its lanes empty, transpose the
/// matrix for a single use, or walk a large one by columns.
bool suits_onednn_gemv(const Gemm& gemm) {
  const bool is_large = gemm.k * gemm.n >= 1 << 17;
  const bool has_shape =
      gemm.n == 1 ? !gemm.a.transposed : gemm.m == 1 && (gemm.b.transposed || is_large);
  const auto is_possible = [&](PostOp op) {
    return op == PostOp::relu || (op == PostOp::add && gemm.c.leading == 0);
  };
  return has_shape && gemm.count * gemm.m * gemm.k * gemm.n >= 1 << 14 && !gemm.packed &&
         gemm.precision == Precision::f32 && gemm.result == Precision::f32 &&
         std::ranges::all_of(gemm.post_ops, is_possible);
}

dnnl::matmul::primitive_desc find_kernel(const Gemm& gemm, const dnnl::memory::desc& b) {
  const dnnl::memory::desc c = describe(gemm.c, gemm.count, gemm.m, gemm.n, gemm.result);
  dnnl::primitive_attr attributes = make_attributes(gemm.post_ops, c);
  if (gemm.accumulate) {
    dnnl::post_ops sum;
    sum.append_sum();
    attributes.set_post_ops(sum);
  }
  return {cpu_engine(),
          describe(gemm.a, gemm.count, gemm.m, gemm.k, gemm.precision),
          b,
          gemm.bias ? describe({}, 1, 1, gemm.n) : dnnl::memory::desc(),
          c,
          attributes};
}

/// oneDNN is slow to find a kernel, and the repeated layers of a model ask for the same ones. Each
/// answer takes about 300 KiB, so only enough for one layer are kept.
dnnl::matmul::primitive_desc describe_product(const Gemm& gemm, const dnnl::memory::desc& b) {
  using Key = std::pair<Gemm, dnnl::memory::desc>;
  thread_local LruCache<Key, dnnl::matmul::primitive_desc> recent(16);
  return recent.get({gemm, b}, [&] { return find_kernel(gemm, b); });
}

dnnl::memory::desc describe_b(const Gemm& gemm) {
  return describe(gemm.b, gemm.count, gemm.k, gemm.n, gemm.precision);
}

/// The packed layout is queried for a fixed `m`, so that slices of every length share it.
dnnl::memory::desc describe_packed(const Gemm& gemm) {
  const dnnl::memory::desc any({gemm.k, gemm.n}, type_of(gemm.precision),
                               dnnl::memory::format_tag::any);
  return describe_product({.m = 64, .k = gemm.k, .n = gemm.n, .precision = gemm.precision}, any)
      .weights_desc();
}

}  // namespace

bool generates_products(Precision precision) {
  return panel_lanes() > 0 && (precision == Precision::f32 || !has_amx());
}

std::vector<PostOp> possible_post_ops(const Gemm& gemm) {
  if (is_generated(gemm)) return {PostOp::add, PostOp::relu, PostOp::relu_backward};
  std::vector<PostOp> possible = {PostOp::tanh, PostOp::sigmoid};
  // oneDNN's `add` needs an operand without gaps, and the relu that follows it here is for f32.
  if (gemm.c.leading == 0) possible.push_back(PostOp::add);
  if (gemm.result == Precision::f32) possible.push_back(PostOp::relu);
  return possible;
}

int64_t packed_bytes(const Gemm& gemm) {
  if (is_generated(gemm)) return packed_panel_bytes(gemm);
  const Gemm bare{.m = 64, .k = gemm.k, .n = gemm.n, .b = gemm.b, .precision = gemm.precision};
  const bool copies = describe_product(bare, describe_b(bare)).scratchpad_desc().get_size() > 4096;
  return copies ? size_in_bytes(describe_packed(gemm)) : 0;
}

Primitive make_packing(const Gemm& gemm, int threads) {
  if (is_generated(gemm)) return make_panel_packing(gemm);
  return make_reorder(describe(gemm.b, 1, gemm.k, gemm.n), describe_packed(gemm), threads);
}

Primitive make_gemm(const Gemm& gemm, int threads) {
  if (is_generated(gemm) && !suits_onednn_gemv(gemm)) return make_blocked_gemm(gemm);
  std::vector<int> arguments = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
  if (gemm.bias) arguments.push_back(DNNL_ARG_BIAS);
  add_post_op_arguments(arguments, gemm.post_ops);
  const dnnl::memory::desc b = gemm.packed ? describe_packed(gemm) : describe_b(gemm);
  const Matrices::Strides c = gemm.c.strides(gemm.m, gemm.n);
  return with_final_relu(make_primitive(describe_product(gemm, b), arguments, threads),
                         gemm.post_ops,
                         {.argument = 2, .rows = gemm.m, .length = gemm.n, .stride = c.row});
}

}  // namespace dagweft::onednn
