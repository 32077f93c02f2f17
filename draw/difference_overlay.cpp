// The marks that show a difference in the picture of the second model.

#include <fmt/format.h>

#include <dagweft/draw/captions.hpp>
#include <dagweft/draw/difference.hpp>

namespace dagweft {
namespace {

/// With more of either, the picture could not be read. The text lists all.
constexpr size_t most_opened_changes = 12;
constexpr size_t most_drawn_removals = 24;

/// Joins the boxes of what was removed to each other, and to the parts that remain.
void connect_removals(Overlay& overlay, const Network& before, const Pairing& pairing,
                      const std::map<size_t, size_t>& removal_of_part) {
  std::vector<std::optional<size_t>> removals(before.parts.size());
  for (size_t part = 0; part < before.parts.size(); ++part) {
    const LayerInstance& reader = before.parts[part];
    if (reader.parent) removals[part] = removals[*reader.parent];
    if (removal_of_part.contains(part)) removals[part] = removal_of_part.at(part);
    if (holds_parts(reader)) continue;
    for (const LayerInstance::Link& link : reader.inputs) {
      const std::optional<size_t> from = removals[link.part];
      const std::optional<size_t> to = removals[part];
      if (from && to) {
        overlay.removals[*to].removed_sources.insert(*from);
      } else if (to && pairing.in_after[link.part]) {
        overlay.removals[*to].sources.insert(*pairing.in_after[link.part]);
      } else if (from && pairing.in_after[part]) {
        overlay.removals[*from].readers.insert(*pairing.in_after[part]);
      }
    }
  }
}

std::string difference_caption(const ModelDifference& difference, size_t drawn_removals) {
  constexpr size_t width = 60;
  constexpr size_t most_settings = 8;
  std::map<Change, size_t> counts;
  for (const ModelDifference::Entry& entry : difference.entries) ++counts[entry.change];
  std::string caption =
      fmt::format("{} added (+), {} changed (~), {} removed (-)", counts[Change::added],
                  counts[Change::changed], counts[Change::removed]);
  if (drawn_removals < counts[Change::removed])
    caption += fmt::format(", of which {} are drawn", drawn_removals);
  const std::vector<std::string>& settings = difference.settings;
  for (size_t index = 0; index < std::min(settings.size(), most_settings); ++index)
    caption += "\n" + shortened(settings[index], width);
  if (settings.size() > most_settings)
    caption += fmt::format("\nand {} more", settings.size() - most_settings);
  return caption;
}

}  // namespace

Overlay difference_overlay(const Network& before, const Network& after,
                           const ModelDifference& difference) {
  Overlay overlay{.compares = true};
  std::map<size_t, size_t> removal_of_part;
  std::set<size_t> opened_repeats;
  for (const ModelDifference::Entry& entry : difference.entries) {
    if (entry.change == Change::removed) {
      if (overlay.removals.size() == most_drawn_removals) continue;
      removal_of_part[entry.parts[0]] = overlay.removals.size();
      overlay.removals.push_back({entry.path, entry.op});
      continue;
    }
    for (const size_t part : entry.parts) {
      overlay.parts[part].change = entry.change;
      if (entry.change == Change::changed) overlay.parts[part].details = entry.details;
    }
    // A repeat shows only its first copy, unless something within another is revealed.
    const LayerInstance& first = after.parts[entry.parts[0]];
    const bool is_copy =
        first.parent && after.parts[*first.parent].kind == LayerInstance::Kind::repeat;
    const bool opens = is_copy && holds_parts(first) && opened_repeats.insert(*first.parent).second;
    if (overlay.revealed.size() < most_opened_changes)
      overlay.revealed.push_back(entry.parts[0] + opens);
  }
  for (size_t part = 0; part < after.parts.size(); ++part) {
    const std::optional<size_t> holder = after.parts[part].parent;
    if (holder && overlay.parts[*holder].change == Change::added)
      overlay.parts[part].change = Change::added;
  }
  connect_removals(overlay, before, difference.pairing, removal_of_part);
  overlay.caption = difference_caption(difference, overlay.removals.size());
  return overlay;
}

}  // namespace dagweft
