#pragma once

#include <map>
#include <set>

#include <dagweft/support/json.hpp>

namespace dagweft::importer {

using Names = std::set<std::string, std::less<>>;

/// A valid model or block, as `write_model` writes one, with its names resolved. It points into the
/// JSON that it was read from.
struct Listing {
  /// `weight_holders` are the layers and declarations after which weights are named.
  /// `outer_paths` are those within a block that nodes outside of it already have.
  Listing(const Object& scope, const Names& weight_holders, Names outer_paths);

  enum class Kind { input, parameter, constant, node, outputs };

  struct Edge {
    size_t entry;
    std::string output;  ///< The colon and what follows it; empty for the first output.

    auto operator<=>(const Edge&) const = default;
  };

  struct Reader {
    size_t entry;
    size_t slot;  ///< Among its `inputs`.
  };

  struct Entry {
    Kind kind;
    std::string name;
    const Json* written;
    /// A node's inputs as written or implied, with null for each that is in `inputs`.
    Json::List literals;
    std::vector<Edge> inputs;
    std::vector<Reader> readers;  ///< In the order of the entries.
    /// Equal for entries that differ only in their names and in which tensors they read.
    size_t likeness = 0;
    bool holds_weights = false;
  };

  const Entry& operator[](size_t entry) const { return entries[entry]; }
  const Edge& edge_to(const Reader& reader) const {
    return entries[reader.entry].inputs[reader.slot];
  }

  /// Such an entry's name must stay on a node outside of all blocks.
  bool is_model_output(size_t entry) const {
    const std::vector<Reader>& readers = entries[entry].readers;
    return is_model && !readers.empty() && readers.back().entry + 1 == entries.size();
  }

  /// Each comes after those that it reads. The last one reads the outputs.
  std::vector<Entry> entries;
  std::map<std::string, size_t, std::less<>> by_name;
  Names paths;  ///< The entries' names, and the outer paths.
  bool is_model;

 private:
  void add(Kind kind, const std::string& name, const Json& written,
           const Json::List& operands = {});
};

}  // namespace dagweft::importer
