#include <dagweft/data/text/trie.hpp>

#include <algorithm>
#include <span>

namespace dagweft::tokenizers {

Trie::Trie(std::vector<Entry> entries) : nodes_(1), labels_(1) {
  /// A node, and the entries that share the `depth` bytes which lead to it.
  struct Branch {
    size_t node;
    size_t depth;
    std::span<const Entry> entries;
  };
  std::ranges::stable_sort(entries, {}, &Entry::token);
  for (std::vector<Branch> open = {{0, 0, entries}}; !open.empty();) {
    auto [node, depth, rest] = open.back();
    open.pop_back();
    for (; !rest.empty() && rest[0].token.size() == depth; rest = rest.subspan(1)) {
      nodes_[node].id = rest[0].id;
    }
    nodes_[node].first_child = nodes_.size();
    while (!rest.empty()) {
      const char label = rest[0].token[depth];
      size_t count = 1;
      while (count < rest.size() && rest[count].token[depth] == label) ++count;
      open.push_back({nodes_.size(), depth + 1, rest.first(count)});
      rest = rest.subspan(count);
      nodes_.emplace_back();
      labels_.push_back(label);
      ++nodes_[node].children;
    }
  }
}

const Trie::Node* Trie::descend(std::string_view path) const {
  const Node* node = nodes_.data();
  for (size_t at = 0; node && at < path.size(); ++at) node = child(*node, path[at]);
  return node;
}

std::optional<int32_t> Trie::find(std::string_view token) const {
  const Node* node = descend(token);
  if (!node || node->id < 0) return std::nullopt;
  return node->id;
}

Trie::Entry Trie::longest_match(std::string_view prefix, std::string_view text) const {
  Entry longest{};
  for_each_match(prefix, text,
                 [&](size_t size, int32_t id) { longest = {text.substr(0, size), id}; });
  return longest;
}

}  // namespace dagweft::tokenizers
