#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace dagweft::tokenizers {

/// Finds the tokens that a text starts with.
class Trie {
 public:
  struct Entry {
    std::string_view token;
    int32_t id;
  };

  /// Of entries with the same token, the last counts.
  explicit Trie(std::vector<Entry> entries = {});

  std::optional<int32_t> find(std::string_view token) const;

  /// Calls `visit(size, id)` for each start of the text that makes a token when it is put after
  /// `prefix`, shortest first.
  void for_each_match(std::string_view prefix, std::string_view text, const auto& visit) const {
    const Node* node = descend(prefix);
    for (size_t at = 0; node && at < text.size(); ++at) {
      node = child(*node, text[at]);
      if (node && node->id >= 0) visit(at + 1, node->id);
    }
  }

  /// The longest of those; its token is empty if there is none.
  Entry longest_match(std::string_view prefix, std::string_view text) const;

 private:
  /// Its children lie side by side.
  struct Node {
    int32_t id = -1;
    uint32_t first_child = 0;
    uint32_t children = 0;
  };

  const Node* child(const Node& node, char byte) const {
    const char* first = labels_.data() + node.first_child;
    const auto* found = static_cast<const char*>(std::memchr(first, byte, node.children));
    return found ? &nodes_[found - labels_.data()] : nullptr;
  }
  const Node* descend(std::string_view path) const;

  std::vector<Node> nodes_;
  std::vector<char> labels_;  ///< The byte that leads to each node.
};

}  // namespace dagweft::tokenizers
