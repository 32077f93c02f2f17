#include <dagweft/backend/onednn/lowering/bf16_copies.hpp>

#include <dagweft/backend/onednn/loop/loop.hpp>
#include <dagweft/backend/onednn/lowering/plan_builder.hpp>

namespace dagweft::onednn {
namespace {

BufferView twin_of(const BufferView& tensor, DType dtype, BufferId buffer) {
  return {{tensor.shape, dtype}, buffer, tensor.layout};
}

}  // namespace

void Bf16Copies::offer(BufferId source, std::function<void(BufferId)> write) {
  offers_[source] = std::move(write);
}

BufferView Bf16Copies::copy_of(const BufferView& source) {
  if (const auto known = copies_.find(source.buffer); known != copies_.end())
    return twin_of(source, DType::bfloat16, known->second);
  const BufferView copy = plan_.add_tensor({source.shape, DType::bfloat16}, source.layout);
  copies_[source.buffer] = copy.buffer;
  const auto offered = offers_.find(source.buffer);
  offered == offers_.end() ? convert(source, copy) : offered->second(copy.buffer);
  return copy;
}

BufferView Bf16Copies::keep(const BufferView& source, Floats floats) {
  if (floats == Floats::nothing) offer(source.buffer, [](BufferId /*copy*/) {});
  const BufferView copy = copy_of(source);
  const auto if_holding = [&](Floats what) {
    return floats == what ? std::optional(source.buffer) : std::nullopt;
  };
  kept_.try_emplace(copy.buffer, Kept{plan_.provenance.phase, if_holding(Floats::rounded),
                                      if_holding(Floats::unrounded)});
  return copy;
}

BufferView Bf16Copies::as_stored(const BufferView& tensor) const {
  const auto copy = copies_.find(tensor.buffer);
  if (copy == copies_.end() || !kept_.contains(copy->second)) return tensor;
  return twin_of(tensor, DType::bfloat16, copy->second);
}

BufferView Bf16Copies::as_floats(const BufferView& tensor) {
  const BufferView stored = as_stored(tensor);
  if (stored.buffer == tensor.buffer) return tensor;
  Kept& kept = kept_.at(stored.buffer);
  if (kept.phase != plan_.provenance.phase) kept = {.phase = plan_.provenance.phase};
  if (!kept.widened) {
    const BufferView widened = plan_.add_tensor(tensor, tensor.layout);
    convert(stored, widened);
    copies_[widened.buffer] = stored.buffer;
    kept.widened = widened.buffer;
  }
  return twin_of(tensor, DType::float32, *kept.widened);
}

BufferView Bf16Copies::before_rounding(const BufferView& tensor) const {
  const auto kept = kept_.find(as_stored(tensor).buffer);
  if (kept == kept_.end() || !kept->second.unrounded) return tensor;
  return twin_of(tensor, DType::float32, *kept->second.unrounded);
}

void Bf16Copies::convert(const BufferView& source, const BufferView& target) {
  const Split split = plan_.split_anywhere(source.in_memory());
  const int64_t elements = source.elements();
  LoopCode code{
      .sizes = {elements}, .extent = split.extent, .loads = {{{1}, elements, true, source.dtype}}};
  code.stores = {{{{1}, elements, true, target.dtype}, code.tracer.load(0).position}};
  const char* const name = target.dtype == DType::bfloat16 ? "to_bf16" : "from_bf16";
  plan_.add({.name = name,
             .split = split,
             .operands = {reads(source), writes(target)},
             .make_kernel = [code](int64_t) { return make_loop_kernel(code); },
             .recipe = name});
}

}  // namespace dagweft::onednn
