#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace dagweft::onednn {

/// Zeroed memory that costs nothing until it is touched, on huge pages where the system has them.
class Pages {
 public:
  Pages() = default;
  /// Throws an Error if the system refuses.
  explicit Pages(int64_t bytes);

  std::byte* data() const { return data_; }
  int64_t size() const { return size_; }

 private:
  std::shared_ptr<void> mapping_;
  std::byte* data_ = nullptr;
  int64_t size_ = 0;
};

}  // namespace dagweft::onednn
