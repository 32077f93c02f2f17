#include <dagweft/backend/onednn/primitives/gemm.hpp>

#include <algorithm>

#include <dagweft/backend/onednn/kernels/small_gemm.hpp>
#include <dagweft/backend/onednn/primitives/descriptors.hpp>
#include <dagweft/support/lru_cache.hpp>

namespace dagweft::onednn {
namespace {

/// Elements from one matrix, row and column to the next.
struct Steps {
  int64_t matrix;
  int64_t row;
  int64_t column;
};

Steps steps_of(const Matrices& stack, int64_t rows, int64_t columns) {
  const int64_t leading = stack.leading ? stack.leading : stack.transposed ? rows : columns;
  const int64_t spacing =
      stack.spacing ? stack.spacing : leading * (stack.transposed ? columns : rows);
  return stack.transposed ? Steps{spacing, 1, leading} : Steps{spacing, leading, 1};
}

dnnl::memory::desc describe(const Matrices& stack, int64_t count, int64_t rows, int64_t columns,
                            Precision precision = Precision::f32) {
  const Steps steps = steps_of(stack, rows, columns);
  if (count == 1) return strided_floats({rows, columns}, {steps.row, steps.column}, precision);
  return strided_floats({count, rows, columns}, {steps.matrix, steps.row, steps.column}, precision);
}

/// Whether oneDNN's transposing of `a`, or the overhead of its call, would cost about as much as
/// the product.
bool is_small_gemm(const Gemm& gemm) {
  if (gemm.packed || gemm.precision != Precision::f32 || !gemm.post_ops.empty()) return false;
  const bool is_tiny = gemm.count * gemm.m * gemm.k * gemm.n <= 1 << 15 &&
                       (!gemm.b.transposed || gemm.k * gemm.n <= 1024);
  return is_tiny || (gemm.a.transposed && !gemm.b.transposed && gemm.m * gemm.n <= 8192);
}

const float* transpose(const float* columns, int64_t height, int64_t width, int64_t stride,
                       float* rows) {
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t column = 0; column < width; ++column)
      rows[row * width + column] = columns[column * stride + row];
  }
  return rows;
}

Primitive make_small_gemm(const Gemm& gemm) {
  const Steps a = steps_of(gemm.a, gemm.m, gemm.k);
  const Steps b = steps_of(gemm.b, gemm.k, gemm.n);
  const Steps c = steps_of(gemm.c, gemm.m, gemm.n);
  const auto run = [=](int /*thread*/, void* scratch, void* const* addresses) {
    const auto floats = [&](size_t index) { return static_cast<float*>(addresses[index]); };
    const SmallGemm product{
        gemm.m, gemm.k, gemm.n, a.row, a.column, gemm.b.transposed ? gemm.n : b.row, c.row};
    for (int64_t matrix = 0; matrix < gemm.count; ++matrix) {
      const float* right = floats(1) + matrix * b.matrix;
      if (gemm.b.transposed)
        right = transpose(right, gemm.k, gemm.n, b.column, static_cast<float*>(scratch));
      float* result = floats(2) + matrix * c.matrix;
      const float* start = gemm.accumulate ? result : gemm.bias ? floats(3) : nullptr;
      small_gemm(product, floats(0) + matrix * a.matrix, right, start, gemm.accumulate ? c.row : 0,
                 result);
    }
  };
  return {run, gemm.b.transposed ? gemm.k * gemm.n * float_bytes : 0, "highway"};
}

dnnl::matmul::primitive_desc find_kernel(const Gemm& gemm, const dnnl::memory::desc& b) {
  const dnnl::memory::desc c = describe(gemm.c, gemm.count, gemm.m, gemm.n);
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

int64_t packed_bytes(const Gemm& gemm) {
  const Gemm bare{.m = 64, .k = gemm.k, .n = gemm.n, .b = gemm.b, .precision = gemm.precision};
  const bool copies = describe_product(bare, describe_b(bare)).scratchpad_desc().get_size() > 4096;
  return copies && !is_small_gemm(gemm) ? size_in_bytes(describe_packed(gemm)) : 0;
}

Primitive make_packing(const Gemm& gemm, int threads) {
  return make_reorder(describe(gemm.b, 1, gemm.k, gemm.n), describe_packed(gemm), threads);
}

Primitive make_gemm(const Gemm& gemm, int threads) {
  if (is_small_gemm(gemm)) return make_small_gemm(gemm);
  std::vector<int> arguments = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
  if (gemm.bias) arguments.push_back(DNNL_ARG_BIAS);
  add_post_op_arguments(arguments, gemm.post_ops);
  const dnnl::memory::desc b = gemm.packed ? describe_packed(gemm) : describe_b(gemm);
  const Steps c = steps_of(gemm.c, gemm.m, gemm.n);
  return with_final_relu(make_primitive(describe_product(gemm, b), arguments, threads),
                         gemm.post_ops,
                         {.argument = 2, .rows = gemm.m, .length = gemm.n, .stride = c.row});
}

}  // namespace dagweft::onednn
