#include <dagweft/backend/onednn/ops/conv/packing.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include <dagweft/backend/onednn/lowering/sharing.hpp>
#include <dagweft/backend/planner.hpp>
#include <dagweft/support/cores.hpp>

namespace dagweft::onednn {
namespace {

/// How many indices of the first axis lie together in one block.
int64_t leading_block(const dnnl::memory::desc& layout) {
  const dnnl::memory::dims axes = layout.get_inner_idxs();
  const dnnl::memory::dims blocks = layout.get_inner_blks();
  int64_t block = 1;
  for (size_t index = 0; index < axes.size(); ++index) {
    if (axes[index] == 0) block *= blocks[index];
  }
  return block;
}

dnnl::memory::desc leading_part(const dnnl::memory::desc& layout, Range range) {
  dnnl::memory::dims sizes = layout.get_dims();
  dnnl::memory::dims corner(sizes.size());
  sizes[0] = range.count;
  corner[0] = range.first;
  return layout.submemory_desc(sizes, corner);
}

/// oneDNN describes a part of a layout only if no block in it is padded.
bool has_whole_blocks(const dnnl::memory::desc& layout) {
  return layout.get_format_kind() == dnnl::memory::format_kind::blocked &&
         layout.get_dims() == layout.get_padded_dims();
}

std::string text_of(const PartReorder::End& end) {
  return fmt::format(" {} {} {} {} {} {} {} {}", end.layout.get_dims(), end.layout.get_strides(),
                     end.layout.get_inner_idxs(), end.layout.get_inner_blks(),
                     end.layout.get_submemory_offset(),
                     static_cast<int>(end.layout.get_data_type()), end.offset, end.row_bytes);
}

}  // namespace

Task reordering_task(std::string name, std::vector<PartReorder> parts,
                     std::vector<TaskOperand> operands) {
  const Split split = parts.size() > 1 ? Split{Split::Kind::rows, std::ssize(parts)} : Split();
  std::string recipe = "repack";
  for (const PartReorder& part : parts) recipe += text_of(part.from) + text_of(part.to);
  const auto make = [parts = std::move(parts)](int64_t) -> Kernel {
    // Only one thread runs each part, so its primitive has one caller.
    std::vector<Primitive> reorders;
    int64_t scratch_bytes = 0;
    for (const PartReorder& part : parts) {
      reorders.push_back(make_reorder(part.from.layout, part.to.layout, 1));
      scratch_bytes = std::max(scratch_bytes, reorders.back().scratch_bytes);
    }
    const auto run = [=](const Slice& slice) {
      for (int64_t row = 0; row < slice.rows; ++row) {
        const auto& [from, to] = parts[slice.first + row];
        reorders[slice.first + row](0, slice.scratch,
                                    {slice.bytes(0) + from.offset + row * from.row_bytes,
                                     slice.bytes(1) + to.offset + row * to.row_bytes});
      }
    };
    return {run, scratch_bytes, reorders[0].implementation};
  };
  return {.name = std::move(name),
          .split = split,
          .operands = std::move(operands),
          .make_kernel = make,
          .recipe = std::move(recipe)};
}

BufferView add_packed(PlanBuilder& plan, const dnnl::memory::desc& layout) {
  const bool is_bf16 = layout.get_data_type() == type_of(DType::bfloat16);
  const DType dtype = is_bf16 ? DType::bfloat16 : DType::float32;
  return plan.add_tensor({{size_in_bytes(layout) / size_of(dtype)}, dtype}, {0});
}

void add_repacking(PlanBuilder& plan, std::string name, const BufferView& source,
                   const dnnl::memory::desc& from, const BufferView& target,
                   const dnnl::memory::desc& to) {
  std::vector<PartReorder> parts;
  if (source.bytes() > core_cache_bytes() && has_whole_blocks(from) && has_whole_blocks(to)) {
    const int64_t unit = std::lcm(leading_block(from), leading_block(to));
    for (const Range range : divide(from.get_dims()[0], unit, plan.threads()))
      parts.push_back({{leading_part(from, range)}, {leading_part(to, range)}});
  }
  std::vector<TaskOperand> operands = {reads_whole(source), writes_own_part(target)};
  if (parts.size() <= 1) {
    parts = {{{from}, {to}}};
    operands = {reads(source), writes(target)};
  }
  plan.add(reordering_task(std::move(name), std::move(parts), std::move(operands)));
}

}  // namespace dagweft::onednn
