#include <dagweft/draw/difference.hpp>

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <dagweft/draw/captions.hpp>
#include <dagweft/ir/array.hpp>
#include <dagweft/ir/model/part_footprint.hpp>

namespace dagweft {
namespace {

using Lines = std::vector<std::string>;

std::string change_line(std::string_view key, std::string_view before, std::string_view after) {
  return fmt::format("{}: {} → {}", key, before, after);
}

/// Objects are compared key by key.
void add_changes(Lines& lines, const std::string& key, const Json& before, const Json& after) {
  const auto text = [](const Json& value) {
    return value.is_null() ? "none" : value.is_text() ? value.text() : to_string(value);
  };
  if (!before.is_object() || !after.is_object()) {
    if (before != after) lines.push_back(change_line(key, text(before), text(after)));
    return;
  }
  std::map<std::string_view, const Json*> earlier;
  for (const Member& member : before.object()) earlier[member.key] = &member.value;
  const std::string prefix = key.empty() ? "" : key + ".";
  for (const Member& member : after.object()) {
    const auto found = earlier.extract(member.key);
    add_changes(lines, prefix + member.key, found ? *found.mapped() : Json(), member.value);
  }
  for (const auto& [name, value] : earlier)
    add_changes(lines, prefix + std::string(name), *value, {});
}

/// The path with `*` for the number of each copy of a repeat.
std::string path_pattern(const Network& network, size_t index) {
  const LayerInstance& part = network.parts[index];
  if (!part.parent) return part.origin->path;
  const LayerInstance& holder = network.parts[*part.parent];
  return path_pattern(network, *part.parent) +
         (holder.kind == LayerInstance::Kind::repeat
              ? ".*"
              : part.origin->path.substr(holder.origin->path.size()));
}

/// All of a part that does not name other parts.
Object own_facts(const Network& network, const LayerInstance& part) {
  Object facts = {{"op", part.origin->op}};
  for (const Object& values : {number_inputs(part), part.attributes}) {
    for (const Member& value : values) facts.set(value.key, value.value);
  }
  facts.set("trainable", !part.frozen);
  facts.set("eval", part.eval);
  facts.set("recompute", part.recompute);
  facts.set("debug", part.debug);
  for (const Value variable : part.variables) {
    const Node& node = network.graph.producer(variable);
    const std::string name =
        node.name().substr(std::min(node.name().size(), part.origin->path.size() + 1));
    if (!name.empty()) facts.set("shape of " + name, to_string(network.graph.type(variable)));
  }
  return facts;
}

/// Default initializers follow from the weights' shapes, so where those differ only the type
/// counts.
void add_initializer_changes(Lines& lines, const Network& before, const LayerInstance& was,
                             const Network& after, const LayerInstance& now) {
  if (now.kind != LayerInstance::Kind::op || was.origin->op != now.origin->op) return;
  const auto types_of = [](const Network& network, const LayerInstance& part) {
    Lines types;
    for (const Value variable : part.variables)
      types.push_back(to_string(network.graph.type(variable)));
    return types;
  };
  const bool is_reshaped = types_of(before, was) != types_of(after, now);
  const auto name_of = [](const Node& node) {
    return node.name().substr(node.name().rfind('.') + 1);
  };
  for (size_t index = 0; index < std::min(was.variables.size(), now.variables.size()); ++index) {
    const Node& old_weight = before.graph.producer(was.variables[index]);
    const Node& new_weight = after.graph.producer(now.variables[index]);
    const Json& old_init = old_weight.attributes["init"];
    const Json& new_init = new_weight.attributes["init"];
    if (name_of(old_weight) != name_of(new_weight)) continue;
    if (old_init["type"] != new_init["type"]) {
      lines.push_back(
          change_line("init." + name_of(new_weight), to_string(old_init), to_string(new_init)));
    } else if (!is_reshaped) {
      add_changes(lines, "init." + name_of(new_weight), old_init, new_init);
    }
  }
}

const Array* values_of_constant(const Network& network, const LayerInstance& part) {
  const bool is_constant = part.kind == LayerInstance::Kind::constant;
  return is_constant ? network.graph.producer(part.outputs[0]).data.get() : nullptr;
}

/// For each part, whether it is, or holds, one that has a partner.
std::vector<bool> surviving_parts(const Network& network,
                                  const std::vector<std::optional<size_t>>& partners) {
  std::vector<bool> survives(network.parts.size());
  for (size_t part = survives.size(); part-- > 0;) {
    if (partners[part]) survives[part] = true;
    if (survives[part] && network.parts[part].parent) survives[*network.parts[part].parent] = true;
  }
  return survives;
}

int64_t parameter_count(const Network& network) {
  int64_t count = 0;
  for (const PartFootprint& part : part_footprints(network))
    count += part.depth == 0 ? part.parameters : 0;
  return count;
}

class ModelComparer {
 public:
  ModelComparer(const Network& before, const Network& after)
      : before_(before),
        after_(after),
        result_{.pairing = pair_parts(before, after)},
        stays_(surviving_parts(before, result_.pairing.in_after)),
        is_old_(surviving_parts(after, result_.pairing.in_before)) {}

  ModelDifference compare() && {
    add_removals();
    for (size_t part = 0; part < after_.parts.size(); ++part) {
      if (const std::optional<size_t> old = result_.pairing.in_before[part]) {
        if (Lines details = details_of(*old, part, false); !details.empty())
          add(Change::changed, part, std::move(details), details_of(*old, part, true));
        add_removals(*old + 1);
      } else if (is_outermost_single(after_, is_old_, part)) {
        add_whole(Change::added, part);
      }
    }
    add_settings();
    return std::move(result_);
  }

 private:
  using Links = std::vector<LayerInstance::Link>;

  static bool is_outermost_single(const Network& network, const std::vector<bool>& survives,
                                  size_t part) {
    const std::optional<size_t> holder = network.parts[part].parent;
    return !survives[part] && (!holder || survives[*holder]);
  }

  /// Those from that part of the first model up to the next that has a partner.
  void add_removals(size_t part = 0) {
    for (; part < before_.parts.size() && !result_.pairing.in_after[part]; ++part) {
      if (is_outermost_single(before_, stays_, part)) add_whole(Change::removed, part);
    }
  }

  void add_whole(Change change, size_t part) {
    const Network& network = change == Change::removed ? before_ : after_;
    const Lines details = notable_attributes(network.parts[part]);
    add(change, part, details, details);
  }

  /// The copies of a repeat share an entry if their `general` details, with patterns for paths, are
  /// equal. Whole copies that come or go are listed each.
  void add(Change change, size_t part, Lines details, Lines general) {
    const Network& network = change == Change::removed ? before_ : after_;
    const Origin& origin = *network.parts[part].origin;
    const std::string pattern = path_pattern(network, part);
    const bool stands_alone = change != Change::changed && pattern.ends_with(".*");
    const auto [known, is_new] = entries_.try_emplace(
        {change, stands_alone ? origin.path : pattern, general}, result_.entries.size());
    if (is_new) {
      result_.entries.push_back({change, {part}, origin.path, origin.op, std::move(details)});
      return;
    }
    ModelDifference::Entry& entry = result_.entries[known->second];
    entry.parts.push_back(part);
    entry.path = pattern;
    entry.details = std::move(general);
  }

  Lines details_of(size_t old_part, size_t new_part, bool is_general) const {
    const LayerInstance& was = before_.parts[old_part];
    const LayerInstance& now = after_.parts[new_part];
    Lines lines;
    // A default name matters only where weights are named after it.
    const bool name_matters = !now.variables.empty() || !has_default_path(before_, old_part) ||
                              !has_default_path(after_, new_part);
    if (name_matters && was.origin->path != now.origin->path) {
      lines.push_back(change_line("name", names_of(before_, {{old_part, 0}}, is_general),
                                  names_of(after_, {{new_part, 0}}, is_general)));
    }
    add_changes(lines, "", own_facts(before_, was), own_facts(after_, now));
    add_initializer_changes(lines, before_, was, after_, now);
    const Array* old_values = values_of_constant(before_, was);
    const Array* new_values = values_of_constant(after_, now);
    if (old_values && new_values && *old_values != *new_values) lines.emplace_back("other values");

    const auto add_links = [&](std::string_view key, const Links& olds, const Links& news) {
      if (are_paired(olds, news)) return;
      lines.push_back(change_line(key, names_of(before_, olds, is_general),
                                  names_of(after_, news, is_general)));
    };
    add_links("inputs", was.inputs, now.inputs);
    add_links("after", awaited(before_, old_part), awaited(after_, new_part));
    add_links("share", owner_of(before_, was), owner_of(after_, now));
    return lines;
  }

  /// Its own `after` and that of each block around it.
  static Links awaited(const Network& network, size_t part) {
    Links links;
    for (std::optional<size_t> index = part; index; index = network.parts[*index].parent) {
      for (const size_t earlier : network.parts[*index].after) links.push_back({earlier, 0});
    }
    return links;
  }

  static Links owner_of(const Network& network, const LayerInstance& part) {
    if (!part.shares || network.parts[*part.shares].variables.empty()) return {};
    return {{*part.shares, 0}};
  }

  bool are_paired(const Links& olds, const Links& news) const {
    return std::ranges::equal(olds, news, [&](const auto& was, const auto& now) {
      const LayerInstance& source = before_.parts[was.part];
      return holds_parts(source)
                 ? source.origin->path == after_.parts[now.part].origin->path
                 : result_.pairing.in_after[was.part] == now.part && was.output == now.output;
    });
  }

  static std::string names_of(const Network& network, const Links& links, bool is_general) {
    Lines names;
    for (const auto& [part, output] : links) {
      names.push_back(is_general ? path_pattern(network, part) : network.parts[part].origin->path);
      if (output > 0) names.back() += fmt::format(":{}", output);
    }
    return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
  }

  /// The node that gives each output; the last one, where some only pass it on.
  static Links exits_of(const Network& network) {
    std::map<Value, LayerInstance::Link> givers;
    for (size_t part = 0; part < network.parts.size(); ++part) {
      if (holds_parts(network.parts[part])) continue;
      for (size_t output = 0; output < network.parts[part].outputs.size(); ++output)
        givers[network.parts[part].outputs[output]] = {part, output};
    }
    Links exits;
    for (const Output& output : network.graph.outputs) {
      if (givers.contains(output.value)) exits.push_back(givers.at(output.value));
    }
    return exits;
  }

  void add_settings() {
    const auto outputs_of = [](const Network& network) {
      Lines outputs;
      for (const Output& output : network.graph.outputs)
        outputs.push_back(output.name + " " + to_string(network.graph.type(output.value)));
      return fmt::format("{}", fmt::join(outputs, ", "));
    };
    Lines& lines = result_.settings;
    add_changes(lines, "outputs", outputs_of(before_), outputs_of(after_));
    const Links olds = exits_of(before_);
    const Links news = exits_of(after_);
    if (lines.empty() && !are_paired(olds, news)) {
      lines.push_back(change_line("source of the outputs", names_of(before_, olds, false),
                                  names_of(after_, news, false)));
    }
    add_changes(lines, "train", before_.train, after_.train);
    add_changes(lines, "data", before_.data, after_.data);
    add_changes(lines, "parameters", fmt::to_string(fmt::group_digits(parameter_count(before_))),
                fmt::to_string(fmt::group_digits(parameter_count(after_))));
  }

  const Network& before_;
  const Network& after_;
  ModelDifference result_;
  std::vector<bool> stays_;   ///< By part of the first model.
  std::vector<bool> is_old_;  ///< By part of the second.
  std::map<std::tuple<Change, std::string, Lines>, size_t> entries_;
};

}  // namespace

ModelDifference compare_models(const Network& before, const Network& after) {
  return ModelComparer(before, after).compare();
}

std::string to_text(const ModelDifference& difference) {
  std::string text;
  for (const ModelDifference::Entry& entry : difference.entries) {
    text += fmt::format("{} {} ({})", sign_of(entry.change), entry.path, entry.op);
    if (entry.parts.size() > 1) text += fmt::format(", in {} copies", entry.parts.size());
    for (const std::string& detail : entry.details) text += "\n    " + detail;
    text += '\n';
  }
  for (const std::string& setting : difference.settings)
    text += fmt::format("{} {}\n", sign_of(Change::changed), setting);
  return text;
}

}  // namespace dagweft
