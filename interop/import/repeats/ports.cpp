#include <dagweft/interop/import/repeats/ports.hpp>

#include <algorithm>
#include <numeric>

namespace dagweft::importer {
namespace {

/// The output of the copy before it that each later copy reads, if there is one such.
std::optional<Edge> carried_output(const Copies& set, const Edges& sources) {
  const std::optional<size_t> position = set.position_in(0, sources[1].entry);
  for (size_t copy = 1; position && copy < sources.size(); ++copy) {
    if (sources[copy] != Edge{set.copies[copy - 1].entries[*position], sources[1].output})
      return {};
  }
  return position ? std::optional(Edge{*position, sources[1].output}) : std::nullopt;
}

/// Whether the copies count on by one, and nothing else reads any but the last.
bool is_closed_row(const Listing& listing, const Copies& set) {
  for (size_t copy = 0; copy + 1 < set.copies.size(); ++copy) {
    if (set.copies[copy + 1].number != set.copies[copy].number + 1) return false;
    for (const size_t entry : set.copies[copy].entries) {
      for (const Listing::Reader& reader : listing[entry].readers) {
        if (!set.places.contains(reader.entry)) return false;
      }
    }
  }
  return true;
}

}  // namespace

Edges sources_of(const Listing& listing, const Copies& set, size_t position, size_t slot) {
  Edges sources;
  for (const Copies::Copy& copy : set.copies)
    sources.push_back(listing[copy.entries[position]].inputs[slot]);
  return sources;
}

std::vector<size_t> ordered_positions(const Copies& set) {
  const std::vector<size_t>& entries = set.copies[0].entries;
  std::vector<size_t> positions(entries.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, {}, [&](size_t position) { return entries[position]; });
  return positions;
}

BlockPorts ports_of(const Listing& listing, const Copies& set) {
  BlockPorts ports;
  std::set<Edges> inputs;
  std::set<Edge> outputs;
  for (const size_t position : ordered_positions(set)) {
    const Edges& first = listing[set.copies[0].entries[position]].inputs;
    for (size_t slot = 0; slot < first.size(); ++slot) {
      if (set.position_in(0, first[slot].entry)) continue;
      Edges sources = sources_of(listing, set, position, slot);
      if (inputs.insert(sources).second) ports.inputs.push_back(std::move(sources));
    }
    for (size_t copy = 0; copy < set.copies.size(); ++copy) {
      for (const Listing::Reader& reader : listing[set.copies[copy].entries[position]].readers) {
        const Edge output{position, listing.edge_to(reader).output};
        if (!set.position_in(copy, reader.entry) && outputs.insert(output).second)
          ports.outputs.push_back(output);
      }
    }
  }
  // The last result is the main one, which a bare name picks.
  std::ranges::reverse(ports.outputs);
  return ports;
}

std::optional<BlockPorts> chained(const Listing& listing, const Copies& set,
                                  const BlockPorts& ports) {
  if (!is_closed_row(listing, set)) return std::nullopt;
  BlockPorts chain;
  std::vector<Edges> common;
  for (const Edges& sources : ports.inputs) {
    if (const std::optional<Edge> output = carried_output(set, sources)) {
      chain.inputs.push_back(sources);
      chain.outputs.push_back(*output);
    } else if (std::ranges::count(sources, sources[0]) == std::ssize(sources)) {
      common.push_back(sources);
    } else {
      return std::nullopt;
    }
  }
  const std::set<Edge> carried(chain.outputs.begin(), chain.outputs.end());
  if (carried.empty() || carried.size() < ports.outputs.size()) return std::nullopt;
  chain.inputs.insert(chain.inputs.end(), common.begin(), common.end());
  return chain;
}

}  // namespace dagweft::importer
