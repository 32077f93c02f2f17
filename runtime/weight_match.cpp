#include <dagweft/runtime/weight_match.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include <dagweft/ir/passes/update.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

constexpr size_t max_shapes_listed = 10;
constexpr size_t max_new_nodes_proposed = 4;

/// PyTorch's batch norm counts its batches, but with a momentum nothing reads the count.
bool is_batch_counter(std::string_view name) { return name.ends_with("num_batches_tracked"); }

std::string_view owner_of(std::string_view weight) { return weight.substr(0, weight.rfind('.')); }

/// `DataParallel` and `torch.compile` wrap a module, and so put their own name before all of its.
ArraySource unwrapped(ArraySource source, const std::vector<ArrayEntry>& wanted) {
  for (const std::string wrapper : {"module.", "_orig_mod."}) {
    const auto is_wrapped = [&](const ArrayEntry& entry) {
      return entry.name.starts_with(wrapper);
    };
    if (source.entries.empty() || !std::ranges::all_of(source.entries, is_wrapped) ||
        std::ranges::any_of(wanted, is_wrapped)) {
      continue;
    }
    for (ArrayEntry& entry : source.entries) entry.name.erase(0, wrapper.size());
    source.read = [wrapper, read = source.read](const std::string& name) {
      return read(wrapper + name);
    };
    return unwrapped(std::move(source), wanted);
  }
  return source;
}

/// transformers stores these, though they follow from its config or serve only in pretraining.
bool is_leftover(const std::string& name, bool has_new_head) {
  static const std::vector<std::string> unneeded = {
      "*embeddings.position_ids", "*embeddings.mask_token", "*h.[0-9]*.attn.bias",
      "*.attn.masked_bias",       "*.rotary_emb.inv_freq",  "*pooler.dense",
      "cls.seq_relationship"};
  static const std::vector<std::string> heads = {"cls", "lm_head", "vocab_*"};
  return matches_any(name, unneeded) || (has_new_head && matches_any(name, heads));
}

/// The first BERT checkpoints call a layer norm's weight and bias `gamma` and `beta`.
std::string modern_name(std::string name) {
  for (const auto& [old, present] : {std::pair("gamma", "weight"), {"beta", "bias"}}) {
    if (name.ends_with(std::string("LayerNorm.") + old))
      return std::string(owner_of(name)) + "." + present;
  }
  return name;
}

/// Where the arrays are those of one block alone, as a trunk's are if it was saved without a head:
/// that block's name and a dot. Else empty.
std::string missing_prefix(const std::set<std::string>& offered,
                           const std::set<std::string>& wanted) {
  std::set<std::string> prefixes;
  for (const std::string& name : wanted) {
    const std::string prefix = name.substr(0, name.find('.') + 1);
    const std::string rest = name.substr(prefix.size());
    const auto next = offered.lower_bound(prefix);
    const bool has_prefix = next != offered.end() && next->starts_with(prefix);
    if (!has_prefix && offered.contains(rest) && !wanted.contains(rest)) prefixes.insert(prefix);
  }
  return prefixes.size() == 1 ? *prefixes.begin() : "";
}

/// Gives the arrays that the model has other names for those names.
ArraySource renamed(ArraySource source, const std::vector<ArrayEntry>& weights) {
  std::set<std::string> wanted;
  std::set<std::string> offered;
  for (const ArrayEntry& weight : weights) wanted.insert(weight.name);
  for (const ArrayEntry& entry : source.entries) offered.insert(entry.name);
  const std::string prefix = missing_prefix(offered, wanted);
  std::map<std::string, std::string> stored_names;
  for (ArrayEntry& entry : source.entries) {
    for (const std::string& name : {entry.name, prefix + entry.name, modern_name(entry.name),
                                    prefix + modern_name(entry.name)}) {
      if (!wanted.contains(name)) continue;
      if (!offered.contains(name)) stored_names[name] = std::exchange(entry.name, name);
      break;
    }
  }
  if (stored_names.empty()) return source;
  source.read = [stored_names, read = source.read](const std::string& name) {
    return read(stored_names.contains(name) ? stored_names.at(name) : name);
  };
  return source;
}

void require_weights_under(const std::string& path, const std::vector<ArrayEntry>& wanted) {
  std::vector<std::string_view> owners;
  for (const ArrayEntry& weight : wanted) {
    if (group_matches(path, weight.name)) return;
    owners.push_back(owner_of(weight.name));
  }
  std::string help = suggest(path, owners);
  if (help.empty() && !owners.empty()) help = fmt::format("its last are in `{}`", owners.back());
  throw Error(Code::weights,
              fmt::format("`{}` is to be fresh, but the model has no weights of that name", path),
              {}, help);
}

/// How the arrays of a source differ from a model's weights.
struct Discrepancies {
  std::vector<std::string_view> missing;
  std::vector<std::string> misshapen;
  std::vector<std::string_view> unused;
  std::set<std::string_view> nodes;  ///< Those with a missing or misshapen weight.

  Diagnostics report(std::string_view source, bool anything_fits) const;
};

Diagnostics Discrepancies::report(std::string_view source, bool anything_fits) const {
  Diagnostics found;
  if (!missing.empty()) {
    found.push_back({fmt::format("missing from {}: {}", source, quoted_list(missing, "and"))});
  }
  if (!misshapen.empty()) {
    const auto listed = misshapen | std::views::take(max_shapes_listed);
    found.push_back(
        {.message = fmt::format("{} of the arrays in {} {} the wrong shape", misshapen.size(),
                                source, misshapen.size() == 1 ? "has" : "have"),
         .notes = {listed.begin(), listed.end()}});
  }
  if (!found.empty() && anything_fits && nodes.size() <= max_new_nodes_proposed) {
    found.back().help = "to train new weights there, name them as fresh: " +
                        vocabulary().fresh_nodes({nodes.begin(), nodes.end()});
  }
  if (!unused.empty()) {
    found.push_back({.message = fmt::format("unused in {}: {}", source, quoted_list(unused, "and")),
                     .severity = Severity::warning});
  }
  return classified(std::move(found), Code::weights);
}

}  // namespace

bool is_under(std::string_view weight, std::string_view path) {
  return weight.starts_with(path) && (weight.size() == path.size() || weight[path.size()] == '.');
}

bool matches_any(const std::string& weight, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return group_matches(pattern, weight); });
}

std::string shape_mismatch(const ArrayEntry& wanted, const Sizes& given) {
  return fmt::format("`{}` must be {}, but is {}", wanted.name, to_string(wanted.shape),
                     to_string(given));
}

WeightMatch match_weights(const std::vector<ArrayEntry>& wanted, ArraySource offered,
                          const LoadOptions& options) {
  for (const std::string& path : options.fresh) require_weights_under(path, wanted);
  const auto is_fresh = [&](const std::string& name) { return matches_any(name, options.fresh); };
  offered = renamed(unwrapped(std::move(offered), wanted), wanted);
  std::map<std::string_view, const ArrayEntry*> left;
  for (const ArrayEntry& entry : offered.entries) left[entry.name] = &entry;

  WeightMatch match{.usable = {.read = offered.read}};
  Discrepancies faults;
  for (const ArrayEntry& weight : wanted) {
    const auto found = left.extract(weight.name);
    if (is_fresh(weight.name) || (!found && is_batch_counter(weight.name))) continue;
    if (found && !found.mapped()->fault.empty()) throw Error(Code::weights, found.mapped()->fault);
    if (found && found.mapped()->shape == weight.shape) {
      match.usable.entries.push_back(weight);
      continue;
    }
    faults.nodes.insert(owner_of(weight.name));
    if (found) {
      faults.misshapen.push_back(shape_mismatch(weight, found.mapped()->shape));
    } else {
      faults.missing.push_back(weight.name);
    }
  }
  for (const ArrayEntry* entry : left | std::views::values) {
    const std::string& name = entry->name;
    if (is_batch_counter(name) || is_fresh(name) || is_leftover(name, !options.fresh.empty()))
      continue;
    faults.unused.push_back(name);
  }
  if (!options.partial) {
    match.diagnostics = faults.report(options.source_name, !match.usable.entries.empty());
  }
  return match;
}

}  // namespace dagweft
