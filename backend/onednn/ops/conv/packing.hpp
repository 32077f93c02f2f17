#pragma once

#include <dagweft/backend/onednn/lowering/plan_builder.hpp>
#include <dagweft/backend/onednn/primitives/descriptors.hpp>

// Tasks that move a convolution's weights into and out of the layouts that oneDNN asks for.

namespace dagweft::onednn {

/// A reorder of one part of a buffer into one part of another.
struct PartReorder {
  struct End {
    dnnl::memory::desc layout;
    int64_t offset = 0;     ///< In bytes, within an operand that is not sliced.
    int64_t row_bytes = 0;  ///< Of an operand that is sliced, and has a row for each part.
  };

  End from;
  End to;
};

/// Shares out the parts. The operands are the source and the target.
Task reordering_task(std::string name, std::vector<PartReorder> parts,
                     std::vector<TaskOperand> operands);

/// A buffer for packed weights. oneDNN's layouts may include padding, so the plan sees a flat
/// array.
BufferView add_packed(PlanBuilder& plan, const dnnl::memory::desc& layout);

/// Reorders whole weights. If they are large, each thread takes some of their filters.
void add_repacking(PlanBuilder& plan, std::string name, const BufferView& source,
                   const dnnl::memory::desc& from, const BufferView& target,
                   const dnnl::memory::desc& to);

}  // namespace dagweft::onednn
