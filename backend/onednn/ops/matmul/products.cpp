#include <dagweft/backend/onednn/ops/matmul/products.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/planner.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// Each thread's first slice writes its copy of the result, and later slices add to it.
Kernel accumulating_kernel(Gemm gemm, bool has_later_slices, int threads) {
  Kernel opening = make_gemm(gemm, threads).kernel();
  if (!has_later_slices) return opening;
  gemm.accumulate = true;
  const Kernel adding = make_gemm(gemm, threads).kernel();
  return {[=](const Slice& slice) { (slice.opens ? opening : adding).run(slice); },
          std::max(opening.scratch_bytes, adding.scratch_bytes), adding.implementation};
}

/// Gives each thread a band of the result's columns, in whole vectors if the width allows.
void split_by_columns(Task& task, Gemm whole, int threads, bool joins_update) {
  const int64_t unit = std::gcd(whole.n, widest_vector);
  task.split = {Split::Kind::rows, whole.n / unit};
  for (TaskOperand& operand : task.operands) operand.access = Access::whole;
  whole.b.leading = whole.b.transposed ? whole.k : whole.n;
  whole.c.leading = whole.n;
  // Bytes from one column to the next in each operand: `a`, `b`, `c`, the bias and the post-ops'.
  Sizes steps = {0, (whole.b.transposed ? whole.k : 1) * whole.b_bytes(), whole.c_bytes()};
  if (whole.bias) steps.push_back(float_bytes);
  steps.resize(task.operands.size(), whole.c_bytes());
  if (joins_update) {
    task.operands[1].access = Access::sliced;
    task.min_rows = 4;  // A product's widest panel.
    steps[1] = 0;
  }
  task.make_kernel = [=](int64_t units) -> Kernel {
    Gemm gemm = whole;
    gemm.n = units * unit;
    const Primitive product = make_gemm(gemm, threads);
    const auto run = [=](const Slice& slice) {
      std::array<void*, most_arguments> bands;
      for (size_t index = 0; index < steps.size(); ++index)
        bands[index] = slice.bytes(index) + slice.first * unit * steps[index];
      product.run(slice.thread, slice.scratch, bands.data());
    };
    return {run, product.scratch_bytes, product.implementation};
  };
}

/// Computes some rows of the result, from the matching columns of the left operand and all of the
/// right one.
Kernel result_rows_kernel(const Gemm& gemm, int64_t per_row, int threads) {
  const int64_t width = per_row * gemm.operand_bytes();
  Kernel kernel = make_gemm(gemm, threads).kernel();
  kernel.run = [width, product = std::move(kernel.run)](Slice slice) {
    const std::array<void*, 3> operands = {slice.bytes(0) + slice.first * width, slice.operands[1],
                                           slice.operands[2]};
    slice.operands = operands.data();
    product(slice);
  };
  return kernel;
}

/// The operand `b`. It needs no bf16 copy if the kernel can round it while it packs it.
TaskOperand unpacked_matrix(PlanBuilder& plan, const BufferView& matrix, Gemm& gemm) {
  gemm.rounds_b = matrix.dtype != dtype_of(gemm.precision) && generates_products(gemm.precision);
  return reads_whole(gemm.rounds_b ? matrix : plan.in_precision(matrix, gemm.precision));
}

Gemm gemm_of(const PlanBuilder& plan, const RowProduct& product) {
  const int64_t k = product.x.row_width();
  const int64_t m = product.x.elements() / k;
  const int64_t n = product.matrix.elements() / k;
  return {.m = m,
          .k = k,
          .n = n,
          .b = {.transposed = product.transposed},
          .bias = product.bias.has_value(),
          .precision = plan.precision_for(std::min({m, k, n}))};
}

Split split_rows(const Lowering& lowering, const Node& node, const RowProduct& product) {
  return split_leading(lowering.plan, product.x, 1, product_work(lowering.graph, node));
}

/// Whether threads take columns of the matrix, and not rows of `x`.
bool is_divided(const Lowering& lowering, const Node& node, const RowProduct& product) {
  const Gemm gemm = gemm_of(lowering.plan, product);
  const Split rows = split_rows(lowering, node, product);
  return divides_matrix(lowering.plan, gemm.m, gemm.k, gemm.n) ||
         (leaves_threads_idle(lowering.plan, rows, product.matrix, gemm.m) &&
          gemm.n / widest_vector > rows.extent);
}

void add_product_task(Lowering& lowering, const Epilogue& epilogue, const RowProduct& product,
                      const BufferView& result) {
  PlanBuilder& plan = lowering.plan;
  const Node& node = *epilogue.nodes[0];
  const BufferView& x = product.x;
  const bool divided = is_divided(lowering, node, product);
  Gemm whole = gemm_of(plan, product);
  whole.post_ops = epilogue.post_ops;
  whole.result = result.dtype == DType::bfloat16 ? Precision::bf16 : Precision::f32;

  const bool is_fixed = !divided && !lowering.uses.varies(node.inputs[1]);
  const TaskOperand matrix = is_fixed ? reused_matrix(plan, product.matrix, whole)
                                      : unpacked_matrix(plan, product.matrix, whole);
  Task task{.operands = {reads(plan.in_precision(x, whole.precision)), matrix, writes(result)}};
  if (product.bias) task.operands.push_back(reads_whole(*product.bias));
  for (const BufferView& operand : epilogue.operands)
    task.operands.push_back(reads(plan.in_precision(operand, whole.result)));
  if (divided) {
    const bool joins_update = node.provenance.phase == Phase::backward && product.transposed &&
                              whole.n % widest_vector == 0 &&
                              updates_after_input_grad(plan, product.matrix.bytes());
    split_by_columns(task, whole, plan.threads(), joins_update);
  } else {
    task.split = split_rows(lowering, node, product);
    task.min_rows = rows_worth_reading(plan, product.matrix, whole.m / task.split.extent);
    task.make_kernel = [whole, extent = task.split.extent, threads = plan.threads()](int64_t rows) {
      Gemm gemm = whole;
      gemm.m = whole.m / extent * rows;
      return make_gemm(gemm, threads).kernel();
    };
  }
  lowering.add(epilogue.nodes, std::move(task));
}

/// Whether only elementwise work lies between a gradient and the end of the step. It does not under
/// clipping, where the update waits for all gradients.
bool is_applied_at_once(const Lowering& lowering, Value gradient) {
  std::set<Value> results = {gradient};
  // A node's result has a higher number than its inputs, so the loop reaches those that it adds.
  for (const Value result : results) {
    for (const Node* reader : lowering.uses.readers(result)) {
      if (!reader->op->traits.elementwise && !reader->is(OpId::permute)) return false;
      results.insert(reader->outputs[0]);
    }
  }
  return true;
}

}  // namespace

bool updates_after_input_grad(const PlanBuilder& plan, int64_t weight_bytes) {
  return plan.threads() >= many_threads && 4 * weight_bytes > plan.threads() * core_cache_bytes();
}

TaskOperand reused_matrix(PlanBuilder& plan, const BufferView& matrix, Gemm& gemm) {
  // One thread packs it, so it must be small.
  const int64_t bytes = matrix.bytes() <= 2 * core_cache_bytes() ? packed_bytes(gemm) : 0;
  if (bytes == 0) return reads_whole(plan.in_precision(matrix, gemm.precision));
  gemm.packed = true;
  const BufferId packed = plan.add_buffer({.bytes = bytes});
  plan.add({.name = "pack",
            .operands = {reads(matrix), {packed, Access::sliced, true}},
            .make_kernel = [gemm, threads = plan.threads()](
                               int64_t) { return make_packing(gemm, threads).kernel(); },
            .recipe = fmt::format("pack {} {} {} {} {}", gemm.k, gemm.n, gemm.b.transposed,
                                  gemm.b.leading, gemm.operand_bytes())});
  return {packed, Access::whole};
}

void add_row_product(Lowering& lowering, const Node& node, const RowProduct& product) {
  Gemm gemm = gemm_of(lowering.plan, product);
  if (is_divided(lowering, node, product)) gemm.c.leading = gemm.n;
  const Epilogue epilogue =
      lowering.absorb_epilogue(node, product.x.layout, possible_post_ops(gemm));
  BufferView result = lowering.define(epilogue.result(), product.x.layout);
  if (lowering.keeps_in_bf16(epilogue.result()) && generates_products(gemm.precision))
    result = lowering.plan.bf16.keep(result, Bf16Copies::Floats::nothing);
  add_product_task(lowering, epilogue, product, result);
}

void add_row_product(Lowering& lowering, const Node& node, const RowProduct& product,
                     const BufferView& result) {
  add_product_task(lowering, {.nodes = {&node}}, product, result);
}

void add_dense_weight_grad(Lowering& lowering, const Node& node, const BufferView& left,
                           const BufferView& right, const BufferView& result) {
  PlanBuilder& plan = lowering.plan;
  const int threads = plan.threads();
  Gemm whole{.m = left.row_width(),
             .k = left.elements() / left.row_width(),
             .n = right.row_width(),
             .a = {.transposed = true, .leading = left.row_width()},
             .precision = plan.precision_for(std::min(left.row_width(), right.row_width()))};
  const BufferView a = plan.in_precision(left, whole.precision);

  if (const Split split = split_leading(plan, left, 1);
      sums_by_slices(plan, split, result, left.bytes() + right.bytes())) {
    const TaskOperand parts = plan.partial(result, split);
    const auto make = [=](int64_t rows) {
      Gemm gemm = whole;
      gemm.k = whole.k / split.extent * rows;
      return accumulating_kernel(gemm, may_follow_a_slice(split, rows, threads), threads);
    };
    lowering.add(node,
                 {.split = split,
                  .operands = {reads(a), reads(plan.in_precision(right, whole.precision)), parts},
                  .make_kernel = make,
                  .min_rows = rows_worth_reading(plan, result, whole.k / split.extent)});
    return plan.combine(parts, result);
  }
  // The update then runs on a few rows of the gradient at a time, so the whole gradient is never
  // stored.
  const Split split = plan.split_by(whole.m, product_work(lowering.graph, node));
  const TaskOperand b = whole.m >= 512 * threads
                            ? reused_matrix(plan, right, whole)
                            : reads_whole(plan.in_precision(right, whole.precision));
  const int64_t per_row = whole.m / split.extent;
  Task task{.split = split,
            .operands = {reads_whole(a), b, writes(result)},
            .min_rows = rows_worth_reading(plan, right, 2 * per_row)};
  const bool prefetches_update = generates_products(whole.precision) &&
                                 result.bytes() > threads * core_cache_bytes() &&
                                 is_applied_at_once(lowering, node.outputs[0]);
  // If the kernel need not copy `b`, slices can be short enough for what it prefetches to stay in
  // the cache. They only have to amortize reading `b`.
  if (prefetches_update && (whole.precision == Precision::f32 || whole.packed))
    task.min_rows =
        std::min(task.min_rows, round_up(std::max<int64_t>(48, whole.k / 6), per_row) / per_row);
  task.make_kernel = [=](int64_t rows) {
    Gemm gemm = whole;
    gemm.m = per_row * rows;
    // The update reads a weight and at most the two moments of Adam.
    if (prefetches_update) gemm.upcoming_bytes = 3 * gemm.m * gemm.n * float_bytes;
    return result_rows_kernel(gemm, per_row, threads);
  };
  lowering.add(node, std::move(task));
}

}  // namespace dagweft::onednn
