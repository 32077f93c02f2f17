#pragma once

#include <functional>
#include <map>
#include <optional>

#include <dagweft/backend/onednn/lowering/buffer_view.hpp>

namespace dagweft::onednn {

class PlanBuilder;

/// The bfloat16 twins of a plan's f32 buffers. Conversions are added freely, since the plan drops
/// each one that nothing reads.
class Bf16Copies {
 public:
  /// What the f32 buffer of a kept tensor holds.
  enum class Floats { nothing, unrounded, rounded };

  explicit Bf16Copies(PlanBuilder& plan) : plan_(plan) {}

  /// The task that writes `source` can write the copy too, and `write` makes it do so.
  void offer(BufferId source, std::function<void(BufferId copy)> write);
  BufferView copy_of(const BufferView& source);

  /// Makes the copy the tensor's true value, and the only one that outlasts the present phase.
  BufferView keep(const BufferView& source, Floats floats);
  /// The copy of a kept tensor; any other as it is.
  BufferView as_stored(const BufferView& tensor) const;
  /// A kept tensor, widened for the present phase; any other as it is.
  BufferView as_floats(const BufferView& tensor);
  /// For a reader that the rounding does not matter to, this can save the widening.
  BufferView before_rounding(const BufferView& tensor) const;

 private:
  struct Kept {
    Phase phase;
    std::optional<BufferId> widened;
    std::optional<BufferId> unrounded;
  };

  void convert(const BufferView& source, const BufferView& target);

  PlanBuilder& plan_;
  std::map<BufferId, std::function<void(BufferId)>> offers_;
  std::map<BufferId, BufferId> copies_;
  std::map<BufferId, Kept> kept_;  ///< By the copy.
};

}  // namespace dagweft::onednn
