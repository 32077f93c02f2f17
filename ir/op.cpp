#include <dagweft/ir/op.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>
#include <unordered_map>

#include <dagweft/ir/layers/families.hpp>
#include <dagweft/ir/ops/custom_call.hpp>
#include <dagweft/ir/ops/families.hpp>

namespace dagweft {
namespace {

/// All definitions, by id and by name.
class Registry {
 public:
  struct Entry {
    std::string_view name;
    const OpDef* in_models = nullptr;
    const OpDef* in_graphs = nullptr;
  };

  Registry() {
    for (const std::string_view name : listed_op_names()) intern(name);
    for (const auto family : layer_families) std::ranges::move(family(), std::back_inserter(ops_));
    for (const auto family : op_families) std::ranges::move(family(), std::back_inserter(ops_));
    for (OpDef& op : ops_) enter(op);
  }

  const OpDefs& ops() const { return ops_; }
  const Entry& operator[](OpId id) const { return entries_.at(static_cast<size_t>(id)); }

  std::optional<OpId> find(std::string_view name) const {
    const auto found = ids_.find(name);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  OpId intern(std::string_view name) {
    const auto [place, is_new] = ids_.emplace(name, static_cast<OpId>(entries_.size()));
    if (is_new) entries_.push_back({name});
    return place->second;
  }

  void enter(OpDef& op) {
    op.id = intern(op.name);
    const auto claim = [&](const OpDef*& slot) {
      if (slot) throw std::logic_error(fmt::format("op `{}` is defined twice", op.name));
      slot = &op;
    };
    Entry& entry = entries_[static_cast<size_t>(op.id)];
    if (!op.traits.internal) claim(entry.in_models);
    if (op.infer) claim(entry.in_graphs);
  }

  OpDefs ops_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, OpId> ids_;
};

const Registry& registry() {
  static const Registry instance;
  return instance;
}

}  // namespace

OpDef&& OpDef::cheap() && {
  traits.cheap = true;
  return std::move(*this);
}

OpDef&& OpDef::without_gradient() && {
  traits.no_gradient = true;
  return std::move(*this);
}

OpDef&& OpDef::yields(Meaning result) && {
  traits.result = result;
  return std::move(*this);
}

const OpDefs& all_ops() { return registry().ops(); }

const OpDef* find_op(std::string_view name) {
  const std::optional<OpId> id = registry().find(name);
  return id ? registry()[*id].in_models : find_registered_op(name);
}

const OpDef& graph_op(OpId id) {
  if (const OpDef* op = registry()[id].in_graphs) return *op;
  throw std::logic_error(fmt::format("no graph op `{}`", name_of(id)));
}

OpId parse_op_id(std::string_view name) {
  if (const std::optional<OpId> id = registry().find(name)) return *id;
  throw std::logic_error(fmt::format("no graph op `{}`", name));
}

std::string_view name_of(OpId id) { return registry()[id].name; }

void require_input_count(const OpDef& op, size_t count) {
  const auto is_required = [](std::string_view name) { return !name.ends_with('?'); };
  const size_t least = std::ranges::count_if(op.inputs, is_required);
  const size_t most = op.inputs.size();
  const bool variadic = most > 0 && op.inputs.back().ends_with("...");
  if (count >= least && (variadic || count <= most)) return;

  std::string wanted = std::to_string(least);
  if (variadic) wanted += " or more";
  if (most > least) wanted += fmt::format(" to {}", most);
  throw OpError(fmt::format("takes {} input{} ({}), but has {}", wanted, wanted == "1" ? "" : "s",
                            fmt::join(op.inputs, ", "), count),
                {}, "inputs");
}

}  // namespace dagweft
