#pragma once

#include <algorithm>
#include <list>
#include <utility>

namespace dagweft {

/// Keeps the values that were used most recently. It searches a list, so it suits a few costly
/// values, and a hit allocates nothing.
template <class Key, class Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  /// The key's value, which `make()` gives if it is not kept. The reference is valid until as many
  /// other keys as the capacity have been asked for.
  template <class Make>
  Value& get(const Key& key, const Make& make) {
    const auto found = std::ranges::find(entries_, key, &Entry::first);
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
    } else {
      // Dropping comes first, so that the new value can use the old one's memory.
      if (entries_.size() == capacity_) entries_.pop_back();
      entries_.emplace_front(key, make());
    }
    return entries_.front().second;
  }

  /// Raises the capacity to at least that.
  void reserve(size_t capacity) { capacity_ = std::max(capacity_, capacity); }
  void clear() { entries_.clear(); }

 private:
  using Entry = std::pair<Key, Value>;

  size_t capacity_;
  std::list<Entry> entries_;  ///< The most recently used first.
};

}  // namespace dagweft
