#include <dagweft/backend/onednn/memory/variables.hpp>

#include <fmt/format.h>

#include <utility>

#include <dagweft/backend/onednn/memory/guards.hpp>
#include <dagweft/backend/onednn/primitives/reorder.hpp>
#include <dagweft/backend/planner.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft::onednn {

const Layout& Variable::settle(const Layout& wanted) {
  if (layout_) return *layout_;
  std::optional<Array> values;
  if (written_) values = read();
  layout_ = wanted;
  if (values) write(*values);
  return *layout_;
}

Sizes Variable::strides() const {
  return strides_of(type_.shape, layout_.value_or(plain_layout(type_.rank())));
}

void Variable::write(const Array& values) {
  const Sizes plain = strides_of(type_.shape, plain_layout(type_.rank()));
  copy_strided(values.shape(), type_.dtype, values.bytes().data(), plain, address_, strides());
  written_ = true;
}

Array Variable::read() const {
  Array values(sizes_of(type_.shape), type_.dtype);
  const Sizes plain = strides_of(type_.shape, plain_layout(type_.rank()));
  copy_strided(values.shape(), type_.dtype, address_, strides(), values.bytes().data(), plain);
  return values;
}

std::byte* Variables::allocate(int64_t bytes) {
  constexpr int64_t chunk_bytes = 64 << 20;
  // An update reads a weight and its moments together. An odd number of cache lines between large
  // variables keeps them in different cache sets.
  int64_t room = round_up(bytes, cache_line_bytes) + (bytes >= 4096 ? 17 * cache_line_bytes : 0);
  if (has_address_sanitizer) room += guard_bytes;
  if (chunks_.empty() || used_ + room > chunks_.back().size()) {
    chunks_.emplace_back(std::max(room, chunk_bytes));
    used_ = 0;
  }
  std::byte* start = chunks_.back().data() + std::exchange(used_, used_ + room);
  forbid_access(start + bytes, room - bytes);
  return start;
}

Variable& Variables::declare(std::string_view name, const Sizes& shape, DType dtype) {
  const TensorType type{fixed_shape(shape), dtype};
  auto found = variables_.find(name);
  if (found == variables_.end()) {
    found = variables_.emplace(name, Variable(type, allocate(type.bytes()))).first;
  }
  if (found->second.type() == type) return found->second;
  throw Error(Code::execution, fmt::format("`{}` is {}, and cannot become {}", name,
                                           to_string(found->second.type()), to_string(type)));
}

Variable& Variables::declare(const Graph& graph, const Node& variable) {
  const TensorType& type = graph.type(variable.outputs[0]);
  return declare(variable.name(), sizes_of(type.shape), type.dtype);
}

const Variable& Variables::at(std::string_view name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end())
    throw Error(Code::execution, fmt::format("there is no variable `{}`", name));
  return found->second;
}

}  // namespace dagweft::onednn
