#include <dagweft/ir/model/stand_ins.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <ranges>

#include <dagweft/ir/model/sections.hpp>

namespace dagweft {
namespace {

/// Multiples of the strides of images, a second of sound, and lengths within a table of positions.
constexpr int64_t usual_stand_ins[] = {448, 480, 48'000, 16, 4};
/// Below it, a stride leaves a length as it is, which would hide a real fault.
constexpr int64_t least_stand_in = 4;
constexpr int64_t most_stand_in = 1 << 24;
constexpr int64_t last_counted_stand_in = 1024;
/// In parts and operations built, for all but the usual sizes: a small share of a second.
constexpr int64_t stand_in_budget = 50'000;

size_t parts_built(const Network& network) {
  return std::ranges::count_if(network.parts,
                               [](const LayerInstance& part) { return !part.outputs.empty(); });
}

/// The first part that was not built though all that it reads was.
std::optional<size_t> first_refusal(const Network& network) {
  const auto is_built = [&](LayerInstance::Link link) {
    return !network.parts[link.part].outputs.empty();
  };
  for (size_t index = 0; index < network.parts.size(); ++index) {
    const LayerInstance& part = network.parts[index];
    const bool is_reached = std::ranges::all_of(part.inputs, is_built);
    const bool holds_others =
        part.kind == LayerInstance::Kind::block || part.kind == LayerInstance::Kind::repeat;
    if (!holds_others && part.outputs.empty() && is_reached) return index;
  }
  return std::nullopt;
}

/// Those in formulas too.
void add_whole_numbers(const Json& value, Sizes& numbers) {
  const std::string text = to_string(value);
  for (size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string::npos;) {
    int64_t number = 0;
    at = std::from_chars(text.data() + at, text.data() + text.size(), number).ptr - text.data();
    const bool is_new = std::ranges::count(numbers, number) == 0;
    if (number > 1 && number <= most_stand_in && is_new) numbers.push_back(number);
  }
}

bool shows_word(std::string_view text, std::string_view word) {
  for (size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) {
    const std::string_view after = text.substr(at + word.size());
    const bool starts_here = at == 0 || !is_word_letter(text[at - 1]);
    if (starts_here && (after.empty() || !is_word_letter(after[0]))) return true;
  }
  return false;
}

class StandInSearch {
 public:
  StandInSearch(Network first, const BuildOptions& options,
                const std::function<Network(const BuildOptions&)>& build)
      : best_(std::move(first)), options_(options), build_(build) {
    for (const std::string& name : std::views::keys(best_.sizes)) {
      if (name != batch_name && !options.sizes.contains(name)) free_.push_back(name);
    }
  }

  Network run() && {
    for (const int64_t size : usual_stand_ins) {
      if (is_open()) improves(free_, size);
    }
    budget_ = stand_in_budget;
    while (is_open() &&
           std::ranges::any_of(candidates(), [&](int64_t size) { return improves_any(size); })) {
    }
    if (is_open()) note_sizes();
    return std::move(best_);
  }

 private:
  bool is_open() const {
    return !free_.empty() && has_errors(best_.diagnostics) && first_refusal(best_);
  }

  /// What the numbers of the refusing op and those before it suggest. Lengths that were derived may
  /// agree at sizes that no number shows, as in a U-Net, so for them every small size follows.
  Sizes candidates() const {
    constexpr size_t most_numbers = 24;
    // A formula may give a length that shows in no shape.
    const std::string attributes = to_string(best_.parts[*first_refusal(best_)].attributes);
    const auto is_involved = [&](const std::string& name) {
      return errors_show(name) || shows_word(attributes, name);
    };
    if (std::ranges::none_of(free_, is_involved)) return {};
    Sizes numbers;
    for (size_t part = *first_refusal(best_) + 1; part-- > 0 && numbers.size() < most_numbers;) {
      if (best_.parts[part].kind != LayerInstance::Kind::op) continue;
      for (const Member& attribute : best_.parts[part].attributes) {
        for (const Json& item : items_of(attribute.value) | std::views::take(most_numbers)) {
          add_whole_numbers(item, numbers);
        }
      }
    }
    Sizes sizes;
    for (const int64_t number : numbers) {
      sizes.insert(sizes.end(), {std::lcm(number, best_.sizes.at(free_[0])), number, 2 * number});
    }
    if (!errors_show("f")) return sizes;
    for (int64_t size = least_stand_in; size <= last_counted_stand_in; ++size)
      sizes.push_back(size);
    return sizes;
  }

  bool errors_show(std::string_view word) const {
    const auto shows = [&](std::string_view text) { return shows_word(text, word); };
    return std::ranges::any_of(best_.diagnostics, [&](const Diagnostic& error) {
      return shows(error.message) || std::ranges::any_of(error.notes, shows) ||
             std::ranges::any_of(error.labels, shows, &Label::text);
    });
  }

  bool improves_any(int64_t size) {
    if (budget_ <= 0 || size < least_stand_in || size > most_stand_in) return false;
    if (improves(free_, size)) return true;
    return free_.size() > 1 && std::ranges::any_of(free_, [&](const std::string& name) {
             return budget_ > 0 && improves({name}, size);
           });
  }

  bool improves(const std::vector<std::string>& names, int64_t size) {
    BuildOptions other = options_;
    for (const std::string& name : free_) other.sizes[name] = best_.sizes.at(name);
    for (const std::string& name : names) other.sizes[name] = size;
    Network tried = build_(other);
    // Ops that list the places of an axis take time by its length.
    budget_ -= 20 + std::ssize(tried.parts) + std::ssize(tried.graph.nodes()) + size / 1024;
    if (parts_built(tried) <= parts_built(best_)) return false;
    best_ = std::move(tried);
    return true;
  }

  /// On the errors that show such a dimension, and have no better advice.
  void note_sizes() {
    for (Diagnostic& error : best_.diagnostics) {
      const std::string shapes =
          error.message.substr(std::min(error.message.find('['), error.message.size()));
      std::vector<std::string> taken;
      for (const std::string& name : free_) {
        if (shows_word(shapes, name))
          taken.push_back(fmt::format("`{}` is {}", name, best_.sizes.at(name)));
      }
      if (taken.empty() || !error.help.empty()) continue;
      error.notes.push_back(fmt::format("{} here, and no other size that was tried does better",
                                        fmt::join(taken, " and ")));
    }
  }

  Network best_;
  const BuildOptions& options_;
  const std::function<Network(const BuildOptions&)>& build_;
  std::vector<std::string> free_;  ///< The dimensions whose sizes stand in.
  int64_t budget_ = 0;
};

}  // namespace

Network with_best_stand_ins(Network first, const BuildOptions& options,
                            const std::function<Network(const BuildOptions&)>& build) {
  return StandInSearch(std::move(first), options, build).run();
}

}  // namespace dagweft
