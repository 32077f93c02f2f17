#pragma once

#include <optional>
#include <unordered_map>

#include <dagweft/interop/import/repeats/listing.hpp>

// Finds the parts of a listing that can be uses of one block.
//
// A weight's name is its path, so only the names of weights can say where a block begins: those in
// `layers.0.` and those in `layers.1.` are two copies. The names of other nodes cannot be relied
// on, since exporters drop them, and compute once what all layers need. So the copies grow from
// their weights along the edges, in step, for as long as they find equal nodes.

namespace dagweft::importer {

/// Equal parts of a listing. No entry outside a copy reads it before the copy's last entry, so one
/// node can stand there for all of it.
struct Copies {
  struct Copy {
    std::string path;  ///< Such as `layers.3`.
    int64_t number;
    std::vector<size_t> entries;  ///< Those at one position correspond.
  };

  struct Place {
    size_t copy;
    size_t position;

    bool operator==(const Place&) const = default;
  };

  /// The entry's position, if it is in that copy.
  std::optional<size_t> position_in(size_t copy, size_t entry) const;

  std::string family;  ///< The path before the number.
  std::vector<Copy> copies;
  std::unordered_map<size_t, Place> places;  ///< By entry.
};

/// No entry is in two of them. Copies that are too small to be worth a block are left out.
std::vector<Copies> find_copies(const Listing& listing);

/// What follows the path and a dot in the name; empty if it does not start so.
std::string_view name_within(std::string_view path, std::string_view name);

}  // namespace dagweft::importer
