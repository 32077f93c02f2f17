#include <dagweft/interop/import/repeats/blocks.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include <dagweft/interop/import/repeats/ports.hpp>
#include <dagweft/interop/unique_names.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft::importer {
namespace {

using Kind = Listing::Kind;

/// The sections of a model or a block, as they are filled.
class SectionWriter {
 public:
  /// `reference` gives the text for each tensor that a node reads.
  void add(const Listing::Entry& entry, const std::string& name, const auto& reference) {
    if (entry.kind == Kind::parameter) parameters_.push_back({name, *entry.written});
    if (entry.kind == Kind::constant) constants_.push_back({name, *entry.written});
    if (entry.kind != Kind::node) return;
    Json::List operands = entry.literals;
    auto input = entry.inputs.begin();
    for (Json& operand : operands) {
      if (operand.is_null()) operand = reference(*input++);
    }
    add_node(name, std::move(operands), entry.written->object());
    place_at(nodes_.back(), entry.written->span);
  }

  void add_node(const std::string& name, Json::List operands, const Object& settings) {
    Object node = {{"name", name}, {"op", settings["op"]}};
    const bool reads_above =
        !nodes_.empty() && operands.size() == 1 && operands[0] == nodes_.back()["name"];
    if (!reads_above) node.set("inputs", std::move(operands));
    for (const Member& setting : settings) {
      if (setting.key != "name" && setting.key != "inputs") node.set(setting.key, setting.value);
    }
    nodes_.emplace_back(std::move(node));
  }

  Object finish(const Json& inputs, std::vector<Member> blocks, Json::List outputs) && {
    Object sections;
    if (!inputs.is_null()) sections.set("inputs", inputs);
    if (!parameters_.empty()) sections.set("parameters", Object(std::move(parameters_)));
    if (!constants_.empty()) sections.set("constants", Object(std::move(constants_)));
    if (!blocks.empty()) sections.set("blocks", Object(std::move(blocks)));
    sections.set("nodes", std::move(nodes_));
    sections.set("outputs", std::move(outputs));
    return sections;
  }

 private:
  std::vector<Member> parameters_;
  std::vector<Member> constants_;
  Json::List nodes_;
};

/// The last part of a name, if it is a plain word; else the fallback.
std::string word_from(std::string_view name, std::string_view fallback) {
  name = name.substr(name.rfind('.') + 1);
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '_' || letter == '-';
  };
  return std::string(!name.empty() && std::ranges::all_of(name, is_plain) ? name : fallback);
}

/// Writes the block that a set of copies are uses of.
class BlockWriter {
 public:
  BlockWriter(const Listing& listing, const Copies& set)
      : listing_(listing), set_(set), names_(set.copies[0].entries.size()) {
    reserve_outer_names();
    for (const bool holds_weights : {true, false}) {
      for (const size_t position : ordered_positions(set)) {
        if (first(position).holds_weights != holds_weights) continue;
        const std::string wanted = inner_name(position);
        names_[position] =
            holds_weights ? *weight_holders_.insert(wanted).first : unique_.take(wanted);
        unique_.reserve(names_[position]);
      }
    }
  }

  Object write(const BlockPorts& ports) {
    std::map<Edges, std::string> input_names;
    Json::List inputs;
    for (const Edges& sources : ports.inputs) {
      const bool is_main = inputs.empty() && sources[0] != sources[1];
      const std::string wanted = is_main ? "x" : input_name(sources[0].entry);
      inputs.emplace_back(input_names[sources] = unique_.take(wanted));
    }
    SectionWriter writer;
    for (const size_t position : ordered_positions(set_)) {
      writer.add(first(position), names_[position], [&](const Edge& edge) {
        if (const auto inner = set_.position_in(0, edge.entry)) return names_[*inner] + edge.output;
        const size_t slot = &edge - first(position).inputs.data();
        return input_names.at(sources_of(listing_, set_, position, slot));
      });
    }
    Json::List outputs;
    for (const Edge& output : ports.outputs)
      outputs.emplace_back(names_[output.entry] + output.output);
    Object block = with_layers_as_blocks(std::move(writer).finish(inputs, {}, std::move(outputs)),
                                         weight_holders_, outer_paths_);
    const Json::List& results = block["outputs"].list();
    if (results.empty() || results == Json::List(1, block["nodes"].list().back()["name"]))
      block.erase("outputs");
    return block;
  }

 private:
  const Listing::Entry& first(size_t position) const {
    return listing_[set_.copies[0].entries[position]];
  }

  /// No path may be given twice, and a name under a copy's path can stay outside of it.
  void reserve_outer_names() {
    for (size_t copy = 0; copy < set_.copies.size(); ++copy) {
      const std::string& path = set_.copies[copy].path;
      for (const std::string& name : std::ranges::subrange(
               listing_.paths.lower_bound(path + '.'), listing_.paths.lower_bound(path + '/'))) {
        const auto entry = listing_.by_name.find(name);
        const bool moves_in = entry != listing_.by_name.end() &&
                              set_.position_in(copy, entry->second) &&
                              !listing_.is_model_output(entry->second);
        if (!moves_in) unique_.reserve(*outer_paths_.emplace(name_within(path, name)).first);
      }
    }
  }

  /// After what makes the tensor, which says more than a reshape of it.
  std::string input_name(size_t source) const {
    const auto is_reshape = [](const Listing::Entry& entry) {
      const OpDef* op = entry.inputs.empty() ? nullptr : find_op((*entry.written)["op"].text());
      return op && op->traits.reshapes;
    };
    if (is_reshape(listing_[source])) source = listing_[source].inputs[0].entry;
    return word_from(listing_[source].name, "x");
  }

  std::string inner_name(size_t position) const {
    for (const Copies::Copy& copy : set_.copies) {
      const std::string_view inner = name_within(copy.path, listing_[copy.entries[position]].name);
      if (!inner.empty() && inner.find(':') == std::string_view::npos) return std::string(inner);
    }
    const Json& op = (*first(position).written)["op"];
    return op.is_text() ? op.text() : "constant";
  }

  const Listing& listing_;
  const Copies& set_;
  std::vector<std::string> names_;  ///< By position.
  interop::UniqueNames unique_;
  Names weight_holders_;
  Names outer_paths_;
};

class LayerFolder {
 public:
  explicit LayerFolder(const Listing& listing)
      : listing_(listing), is_in_block_(listing.entries.size()) {}

  void add_block(const Copies& set) {
    const BlockPorts apart = ports_of(listing_, set);
    const bool has_name = !set.family.empty() && !listing_.paths.contains(set.family) &&
                          !repeats_.contains(set.family);
    const std::optional<BlockPorts> chain = has_name ? chained(listing_, set, apart) : std::nullopt;
    const BlockPorts& ports = chain ? *chain : apart;
    // The ending keeps it from hiding an op.
    const std::string op = block_names_.take(word_from(set.family, "layer") + "_block");
    blocks_.push_back({op, BlockWriter(listing_, set).write(ports)});
    for (const auto& [entry, place] : set.places) is_in_block_[entry] = true;

    if (!chain) {
      for (size_t copy = 0; copy < set.copies.size(); ++copy)
        add_use({set.copies[copy].path, {{"op", op}}}, ports, copy, set.copies[copy]);
      return;
    }
    repeats_.insert(set.family);
    Object settings = {{"op", op}, {"repeat", set.copies.size()}};
    if (set.copies[0].number > 0) settings.set("repeat_from", set.copies[0].number);
    add_use({set.family, std::move(settings)}, ports, 0, set.copies.back());
  }

  Object write(const Json& inputs) && {
    const auto reference = [&](const Edge& edge) {
      const auto moved = moved_.find(edge);
      return moved == moved_.end() ? listing_[edge.entry].name + edge.output : moved->second;
    };
    SectionWriter writer;
    for (size_t entry = 0; entry < listing_.entries.size(); ++entry) {
      if (!is_in_block_[entry]) writer.add(listing_[entry], listing_[entry].name, reference);
      const auto use = uses_.find(entry);
      if (use == uses_.end()) continue;
      Json::List operands;
      for (const Edge& input : use->second.inputs) operands.emplace_back(reference(input));
      writer.add_node(use->second.name, std::move(operands), use->second.settings);
    }
    Json::List outputs;
    for (const Edge& output : listing_.entries.back().inputs) {
      std::string text = reference(output);
      if (listing_.is_model && is_in_block_[output.entry]) {
        writer.add_node(listing_[output.entry].name, Json::List(1, text), {{"op", "identity"}});
        text = listing_[output.entry].name;
      }
      outputs.emplace_back(std::move(text));
    }
    return std::move(writer).finish(inputs, std::move(blocks_), std::move(outputs));
  }

 private:
  struct Use {
    std::string name;
    Object settings;
    Edges inputs;
  };

  /// It reads what the copy `first` does, and stands where `last` ends.
  void add_use(Use use, const BlockPorts& ports, size_t first, const Copies::Copy& last) {
    for (const Edges& sources : ports.inputs) use.inputs.push_back(sources[first]);
    for (size_t place = 0; place < ports.outputs.size(); ++place) {
      const Edge& output = ports.outputs[place];
      moved_.emplace(Edge{last.entries[output.entry], output.output},
                     place == 0 ? use.name : fmt::format("{}:{}", use.name, place));
    }
    uses_[std::ranges::max(last.entries)] = std::move(use);
  }

  const Listing& listing_;
  std::vector<bool> is_in_block_;
  std::vector<Member> blocks_;
  interop::UniqueNames block_names_;
  Names repeats_;
  std::map<size_t, Use> uses_;         ///< By the entry whose place each takes.
  std::map<Edge, std::string> moved_;  ///< What now stands for each tensor that leaves a block.
};

}  // namespace

Object with_layers_as_blocks(const Object& sections, const Names& weight_holders,
                             const Names& outer_paths) {
  const Listing listing(sections, weight_holders, outer_paths);
  const std::vector<Copies> sets = find_copies(listing);
  if (sets.empty()) return sections;
  LayerFolder folder(listing);
  for (const Copies& set : sets) folder.add_block(set);
  return std::move(folder).write(sections["inputs"]);
}

}  // namespace dagweft::importer
