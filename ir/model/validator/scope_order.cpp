// Puts a scope's entries in order, and names the cycles that prevent it.

#include <fmt/ranges.h>

#include <algorithm>

#include <dagweft/ir/model/validator/scope.hpp>

namespace dagweft::validator {
namespace {

/// A depth-first search with a stack of its own, since a chain may be a million nodes long.
class EntrySorter {
 public:
  EntrySorter(std::vector<Entry>& entries, Reporter& reporter)
      : entries_(entries), reporter_(reporter), states_(entries.size(), State::unseen) {}

  std::vector<size_t> run() {
    for (size_t root = 0; root < entries_.size(); ++root) {
      if (states_[root] == State::unseen) open(root);
      while (!stack_.empty()) advance();
    }
    return std::move(order_);
  }

 private:
  enum class State { unseen, open, in_cycle, done };

  /// An entry, and how many of its references have been followed.
  struct Visit {
    size_t entry;
    size_t followed = 0;
  };

  Reference* reference(size_t entry, size_t index) {
    std::vector<Reference>& inputs = entries_[entry].inputs;
    std::vector<Reference>& after = entries_[entry].after;
    if (index < inputs.size()) return &inputs[index];
    return index - inputs.size() < after.size() ? &after[index - inputs.size()] : nullptr;
  }

  void open(size_t entry) {
    states_[entry] = State::open;
    stack_.push_back({entry});
  }

  void advance() {
    Visit& visit = stack_.back();
    Reference* next = reference(visit.entry, visit.followed++);
    if (!next) {
      states_[visit.entry] = State::done;
      order_.push_back(visit.entry);
      return stack_.pop_back();
    }
    if (next->kind != Reference::Kind::entry || states_[next->entry] == State::done) return;
    if (states_[next->entry] == State::unseen) return open(next->entry);
    // One wrong input closes many cycles where paths fork and join. They are one mistake.
    if (states_[next->entry] == State::open) report_cycle(next->entry);
    next->kind = Reference::Kind::faulty;
    next->closes_cycle = true;
  }

  /// The stack runs against the flow of data, and the message with it.
  void report_cycle(size_t start) {
    constexpr size_t most_named = 12;
    const auto first = std::ranges::find(stack_, start, &Visit::entry);
    std::vector<Visit> cycle{*first};
    cycle.insert(cycle.end(), stack_.rbegin(), std::make_reverse_iterator(first + 1));
    for (const Visit& visit : cycle) states_[visit.entry] = State::in_cycle;

    Diagnostic diagnostic{.code = Code::cycle};
    std::vector<std::string> path;
    for (size_t index = 0; index < cycle.size(); ++index) {
      if (index < most_named || index + 1 == cycle.size()) {
        path.push_back(fmt::format("`{}`", entries_[cycle[index].entry].name));
        diagnostic.labels.push_back(label(cycle[index]));
      } else if (index == most_named) {
        path.push_back(fmt::format("({} more)", cycle.size() - most_named - 1));
      }
    }
    diagnostic.message =
        fmt::format("nodes form a cycle: {} -> {}", fmt::join(path, " -> "), path[0]);
    diagnostic.span = diagnostic.labels[0].span;
    reporter_.add(std::move(diagnostic));
  }

  Label label(const Visit& visit) {
    const Entry& entry = entries_[visit.entry];
    const Reference& edge = *reference(visit.entry, visit.followed - 1);
    const std::string& source = entries_[edge.entry].name;
    if (!edge.written) {
      return {entry.name_span, fmt::format("`{}` reads `{}`, the node above", entry.name, source)};
    }
    const std::string_view verb = visit.followed > entry.inputs.size() ? "runs after" : "reads";
    return {edge.written->span, fmt::format("`{}` {} `{}`", entry.name, verb, source)};
  }

  std::vector<Entry>& entries_;
  Reporter& reporter_;
  std::vector<State> states_;
  std::vector<Visit> stack_;
  std::vector<size_t> order_;
};

}  // namespace

std::vector<size_t> order_entries(std::vector<Entry>& entries, Reporter& reporter) {
  return EntrySorter(entries, reporter).run();
}

}  // namespace dagweft::validator
