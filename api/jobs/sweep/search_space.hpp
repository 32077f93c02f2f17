#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace dagweft {

/// A path of the model, and the values to try there.
struct Variation {
  struct Range {
    double low;
    double high;
    bool is_logarithmic;
    bool is_whole;
  };

  std::string path;
  std::vector<std::string> listed;
  std::optional<Range> range;

  /// The value at that share of the list or the range, from 0 to below 1.
  std::string value_at(double share) const;
};

/// The points that a sweep tries, in an order that only the seed decides. So a longer sweep begins
/// as a shorter one does.
class SearchSpace {
 public:
  /// A value for each variation, as it would be typed.
  using Point = std::vector<std::string>;

  /// Throws a UsageError unless each is `PATH=A,B,C`, `PATH=LOW:HIGH` or `PATH=log:LOW:HIGH`.
  SearchSpace(const std::vector<std::string>& arguments, uint64_t seed);

  const std::vector<Variation>& variations() const { return variations_; }
  /// 0 unless all are lists, and their grid is small enough to be shuffled.
  int64_t grid_size() const { return std::ssize(grid_order_); }
  /// Of the shuffled grid, or else of a scrambled Halton sequence, whose first points already
  /// spread evenly over each range.
  Point point(int64_t index) const;
  /// Each as `PATH=VALUE`.
  std::vector<std::string> assignments(const Point& point) const;

 private:
  std::vector<Variation> variations_;
  uint64_t key_;
  std::vector<int64_t> grid_order_;
};

}  // namespace dagweft
