#include <dagweft/draw/pairing.hpp>

#include <deque>

#include <dagweft/draw/captions.hpp>

namespace dagweft {
namespace {

/// What parts must have in common to be paired, from the surest to the least. Those that are no
/// paths also need the same place.
enum class Likeness {
  chosen_path,
  attributes_in_block,
  op_in_block,  ///< Only where names are defaults, and so say nothing.
  default_path,
  attributes,  ///< As in a block that was renamed.
};

class PartPairer {
 public:
  PartPairer(const Network& before, const Network& after) : before_(before), after_(after) {
    pairing.in_after.resize(before.parts.size());
    pairing.in_before.resize(after.parts.size());
  }

  void pair_by(Likeness likeness) {
    std::map<Key, std::deque<size_t>> waiting;
    for (auto& [part, key] : keys_of(true, likeness)) waiting[std::move(key)].push_back(part);
    for (const auto& [part, key] : keys_of(false, likeness)) {
      std::deque<size_t>& alike = waiting[key];
      if (alike.empty()) continue;
      pairing.in_before[part] = alike.front();
      pairing.in_after[alike.front()] = part;
      alike.pop_front();
    }
  }

  Pairing pairing;

 private:
  /// A place, as the nearest paired part above by its index in the second model; and a text.
  using Key = std::pair<std::optional<size_t>, std::string>;

  /// Of the parts that are still single.
  std::vector<std::pair<size_t, Key>> keys_of(bool is_first, Likeness likeness) const {
    const Network& network = is_first ? before_ : after_;
    std::vector<std::pair<size_t, Key>> keys;
    std::optional<size_t> above;
    for (size_t index = 0; index < network.parts.size(); ++index) {
      const LayerInstance& part = network.parts[index];
      if (const auto partner = (is_first ? pairing.in_after : pairing.in_before)[index]) {
        above = is_first ? *partner : index;
        continue;
      }
      if (holds_parts(part)) continue;
      const bool is_default = has_default_path(network, index);
      const Origin& origin = *part.origin;
      const std::string block = part.parent ? network.parts[*part.parent].origin->path : "";
      if (likeness == Likeness::attributes_in_block || likeness == Likeness::attributes) {
        const Json::List facts = {origin.op, part.attributes,
                                  likeness == Likeness::attributes ? "" : block};
        keys.push_back({index, {above, to_string(Json(facts))}});
      } else if (likeness == Likeness::op_in_block) {
        if (is_default)
          keys.push_back({index, {above, to_string(Json(Json::List{origin.op, block}))}});
      } else if (is_default == (likeness == Likeness::default_path)) {
        keys.push_back({index, {std::nullopt, origin.path}});
      }
    }
    return keys;
  }

  const Network& before_;
  const Network& after_;
};

}  // namespace

Pairing pair_parts(const Network& before, const Network& after) {
  PartPairer pairer(before, after);
  for (const Likeness likeness :
       {Likeness::chosen_path, Likeness::attributes_in_block, Likeness::op_in_block,
        Likeness::default_path, Likeness::attributes}) {
    pairer.pair_by(likeness);
  }
  return std::move(pairer.pairing);
}

bool holds_parts(const LayerInstance& part) {
  return part.kind == LayerInstance::Kind::block || part.kind == LayerInstance::Kind::repeat;
}

bool has_default_path(const Network& network, size_t part) {
  for (std::optional<size_t> index = part; index; index = network.parts[*index].parent) {
    const Origin& origin = *network.parts[*index].origin;
    const std::string name = origin.path.substr(origin.path.rfind('.') + 1);
    if (name != origin.op && is_named_after(name, origin.op)) return true;
  }
  return false;
}

}  // namespace dagweft
