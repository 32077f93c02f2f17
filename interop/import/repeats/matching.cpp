#include <dagweft/interop/import/repeats/matching.hpp>

#include <algorithm>
#include <charconv>

namespace dagweft::importer {
namespace {

// These two keep the time linear in the size of the model.
constexpr size_t most_readers_followed = 128;
constexpr size_t most_kinds_of_copy = 8;
/// A block's definition takes about this many lines beside its entries.
constexpr size_t lines_of_a_block = 5;

/// The number that the name starts with, if it is spelt as `repeat` would and a dot follows it.
std::optional<int32_t> leading_number(std::string_view name) {
  int32_t number = -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  if (number < 0 || !name.starts_with(std::to_string(number) + ".")) return std::nullopt;
  return number;
}

/// What a copy grows from: the layers with weights and the parameters under one path, by name.
struct Seed {
  Copies::Copy copy;
  size_t begin = SIZE_MAX;  ///< The first node that uses a weight of it.
  size_t end = SIZE_MAX;    ///< The same of the next one in its family.
};
using Seeds = std::vector<const Seed*>;

/// By family and number. A family comes before those within its copies.
std::map<std::string, std::map<int64_t, Seed>> seeds_of(const Listing& listing) {
  std::map<std::string, std::map<int64_t, Seed>> families;
  for (const auto& [name, index] : listing.by_name) {
    const Listing::Entry& entry = listing[index];
    if (!entry.holds_weights || entry.kind == Listing::Kind::constant) continue;
    const bool is_read = entry.kind == Listing::Kind::parameter && !entry.readers.empty();
    for (size_t start = 0, dot = name.find('.'); dot != std::string::npos;
         start = dot + 1, dot = name.find('.', start)) {
      const std::optional<int32_t> number = leading_number(std::string_view(name).substr(start));
      if (!number) continue;
      Seed& seed = families[name.substr(0, start == 0 ? 0 : start - 1)][*number];
      seed.copy.path = name.substr(0, dot);
      seed.copy.number = *number;
      seed.copy.entries.push_back(index);
      seed.begin = std::min(seed.begin, is_read ? entry.readers[0].entry : index);
    }
  }
  for (auto& [family, seeds] : families) {
    std::set<size_t> beginnings = {SIZE_MAX};
    for (const auto& [number, seed] : seeds) beginnings.insert(seed.begin);
    for (auto& [number, seed] : seeds) seed.end = *beginnings.upper_bound(seed.begin);
  }
  return families;
}

/// Grows seeds whose weights are alike into copies.
class Growth {
 public:
  Growth(const Listing& listing, const std::vector<bool>& taken, const std::string& family,
         const Seeds& seeds)
      : listing_(listing), taken_(taken), seeds_(seeds), grown_{family} {
    for (const Seed* seed : seeds) grown_.copies.push_back({seed->copy.path, seed->copy.number});
    for (size_t position = 0; position < seeds[0]->copy.entries.size(); ++position)
      add(row_of([&](size_t copy) { return seeds[copy]->copy.entries[position]; }));
  }

  /// Readers come first, so that what lies between two layers ends the one and not begins the next.
  std::optional<Copies> result() && {
    for (size_t forward = 0, backward = 0; backward < size();) {
      forward < size() ? add_readers(forward++) : add_sources(backward++);
    }
    for (size_t position = 0; position < size(); ++position) {
      if (!is_wired_alike(position)) return std::nullopt;
    }
    for (size_t copy = 0; copy < seeds_.size(); ++copy) {
      if (is_read_early(copy)) return std::nullopt;
    }
    return std::move(grown_);
  }

 private:
  /// An entry for each copy.
  using Row = std::vector<size_t>;

  size_t size() const { return grown_.copies[0].entries.size(); }

  const Listing::Entry& at(size_t copy, size_t position) const {
    return listing_[grown_.copies[copy].entries[position]];
  }

  Row row_of(const auto& entry_of_copy) const {
    Row row;
    for (size_t copy = 0; copy < seeds_.size(); ++copy) row.push_back(entry_of_copy(copy));
    return row;
  }

  void add(const Row& row) {
    for (size_t copy = 0; copy < row.size(); ++copy) {
      std::vector<size_t>& entries = grown_.copies[copy].entries;
      grown_.places[row[copy]] = {copy, entries.size()};
      entries.push_back(row[copy]);
      for (const Listing::Edge& input : listing_[row[copy]].inputs) ++reads_[{copy, input.entry}];
    }
  }

  bool is_free_for(size_t copy, size_t entry) const {
    if (taken_[entry] || grown_.places.contains(entry) || entry >= seeds_[copy]->end) return false;
    const std::string_view name = listing_[entry].name;
    const std::optional<int32_t> number =
        leading_number(grown_.family.empty() ? name : name_within(grown_.family, name));
    return !number || *number == grown_.copies[copy].number;
  }

  void add_if_alike(const Row& row) {
    const Listing::Entry& first = listing_[row[0]];
    const std::string_view inner = name_within(grown_.copies[0].path, first.name);
    for (size_t copy = 0; copy < row.size(); ++copy) {
      const Listing::Entry& entry = listing_[row[copy]];
      if (entry.likeness != first.likeness || !is_free_for(copy, row[copy])) return;
      const bool keeps_name =
          !inner.empty() && name_within(grown_.copies[copy].path, entry.name) == inner;
      if (entry.holds_weights && (!keeps_name || listing_.is_model_output(row[copy]))) return;
    }
    if (std::set(row.begin(), row.end()).size() == row.size()) add(row);
  }

  /// Readers that are alike are paired in their order.
  void add_readers(size_t position) {
    for (size_t copy = 0; copy < seeds_.size(); ++copy) {
      if (at(copy, position).readers.size() > most_readers_followed) return;
    }
    for (const Listing::Reader& first : at(0, position).readers) {
      if (!is_free_for(0, first.entry)) continue;
      // Where a copy has no such reader, the first copy's stands in, and spoils the row.
      add_if_alike(row_of([&](size_t copy) {
        for (const Listing::Reader& reader : at(copy, position).readers) {
          if (listing_[reader.entry].likeness == listing_[first.entry].likeness &&
              reader.slot == first.slot && is_free_for(copy, reader.entry) &&
              listing_.edge_to(reader).output == listing_.edge_to(first).output) {
            return reader.entry;
          }
        }
        return first.entry;
      }));
    }
  }

  /// Takes in what only the copy reads, such as its constants, or its own slice of a mask.
  void add_sources(size_t position) {
    for (size_t slot = 0; slot < at(0, position).inputs.size(); ++slot) {
      const Row row = row_of([&](size_t copy) { return at(copy, position).inputs[slot].entry; });
      bool is_private = true;
      for (size_t copy = 0; copy < row.size(); ++copy)
        is_private &= reads_[{copy, row[copy]}] == listing_[row[copy]].readers.size();
      if (is_private) add_if_alike(row);
    }
  }

  /// Whether each input comes from outside in all copies, or from the same place within each.
  bool is_wired_alike(size_t position) const {
    for (size_t slot = 0; slot < at(0, position).inputs.size(); ++slot) {
      const Listing::Edge& first = at(0, position).inputs[slot];
      const std::optional<size_t> source = grown_.position_in(0, first.entry);
      for (size_t copy = 1; copy < seeds_.size(); ++copy) {
        const Listing::Edge& edge = at(copy, position).inputs[slot];
        if (grown_.position_in(copy, edge.entry) != source) return false;
        if (source && edge.output != first.output) return false;
      }
    }
    return true;
  }

  bool is_read_early(size_t copy) const {
    const std::vector<size_t>& entries = grown_.copies[copy].entries;
    const size_t last = std::ranges::max(entries);
    const auto is_early = [&](const Listing::Reader& reader) {
      return reader.entry < last && !grown_.position_in(copy, reader.entry);
    };
    return listing_[last].kind != Listing::Kind::node ||
           std::ranges::any_of(entries, [&](size_t entry) {
             return std::ranges::any_of(listing_[entry].readers, is_early);
           });
  }

  const Listing& listing_;
  const std::vector<bool>& taken_;
  const Seeds& seeds_;
  Copies grown_;
  std::map<std::pair<size_t, size_t>, size_t> reads_;  ///< How often a copy reads an entry.
};

class CopyFinder {
 public:
  explicit CopyFinder(const Listing& listing) : listing_(listing), taken_(listing.entries.size()) {}

  std::vector<Copies> find() && {
    for (const auto& [family, seeds] : seeds_of(listing_)) {
      for (const Seeds& alike : by_weights(seeds)) {
        for (const Seeds& equal : by_nodes(family, alike)) take(family, equal);
      }
    }
    return std::move(found_);
  }

 private:
  bool may_move(size_t entry) const { return !taken_[entry] && !listing_.is_model_output(entry); }

  std::vector<Seeds> by_weights(const std::map<int64_t, Seed>& seeds) const {
    std::map<std::vector<std::pair<std::string_view, size_t>>, size_t> known;
    std::vector<Seeds> groups;
    for (const auto& [number, seed] : seeds) {
      if (listing_.paths.contains(seed.copy.path) ||
          !std::ranges::all_of(seed.copy.entries, [&](size_t entry) { return may_move(entry); })) {
        continue;
      }
      std::vector<std::pair<std::string_view, size_t>> weights;
      weights.reserve(seed.copy.entries.size());
      for (const size_t entry : seed.copy.entries) {
        weights.emplace_back(name_within(seed.copy.path, listing_[entry].name),
                             listing_[entry].likeness);
      }
      const auto [group, is_new] = known.emplace(std::move(weights), groups.size());
      (is_new ? groups.emplace_back() : groups[group->second]).push_back(&seed);
    }
    return groups;
  }

  /// Layers with equal weights may still differ, as when every other one shifts its windows.
  std::vector<Seeds> by_nodes(const std::string& family, const Seeds& seeds) const {
    std::vector<Seeds> groups;
    for (const Seed* seed : seeds) {
      const auto fitting = std::ranges::find_if(groups, [&](const Seeds& group) {
        return Growth(listing_, taken_, family, {group.back(), seed}).result().has_value();
      });
      if (fitting != groups.end()) {
        fitting->push_back(seed);
      } else if (groups.size() < most_kinds_of_copy) {
        groups.push_back({seed});
      }
    }
    return groups;
  }

  void take(const std::string& family, const Seeds& seeds) {
    if (seeds.size() < 2) return;
    std::optional<Copies> grown = Growth(listing_, taken_, family, seeds).result();
    if (!grown) return;
    const size_t size = grown->copies[0].entries.size();
    if (size == 1 || (seeds.size() - 1) * size <= lines_of_a_block) return;
    for (const auto& [entry, place] : grown->places) taken_[entry] = true;
    found_.push_back(std::move(*grown));
  }

  const Listing& listing_;
  std::vector<bool> taken_;
  std::vector<Copies> found_;
};

}  // namespace

std::optional<size_t> Copies::position_in(size_t copy, size_t entry) const {
  const auto found = places.find(entry);
  if (found == places.end() || found->second.copy != copy) return std::nullopt;
  return found->second.position;
}

std::vector<Copies> find_copies(const Listing& listing) { return CopyFinder(listing).find(); }

std::string_view name_within(std::string_view path, std::string_view name) {
  const bool is_within = name.starts_with(path) && name.substr(path.size()).starts_with('.');
  return is_within ? name.substr(path.size() + 1) : "";
}

}  // namespace dagweft::importer
