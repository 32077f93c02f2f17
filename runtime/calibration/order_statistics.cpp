#include <dagweft/runtime/calibration/order_statistics.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

/// Keeps a product such as 10 * 0.7 from being rounded up to the next whole number.
constexpr double rounding_slack = 1e-9;

/// The ranks that are skipped follow a smoothstep, which is flat at both ends.
int64_t rank_of_place(int64_t place, int64_t places, int64_t count) {
  if (places == count) return place;
  const double x = static_cast<double>(place) / static_cast<double>(places - 1);
  return place + std::llround(static_cast<double>(count - places) * x * x * (3 - 2 * x));
}

int64_t conformal_rank(int64_t count, double level) {
  const double covered = std::ceil(static_cast<double>(count + 1) * level - rounding_slack);
  return std::max<int64_t>(static_cast<int64_t>(covered) - 1, 0);
}

}  // namespace

OrderStatistics::OrderStatistics(std::vector<double> sample, int64_t most_kept) {
  std::erase_if(sample, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(sample);
  count = std::ssize(sample);
  const int64_t places = std::min(count, most_kept);
  for (int64_t place = 0; place < places; ++place) {
    kept.push_back(sample[rank_of_place(place, places, count)]);
  }
}

double OrderStatistics::at(int64_t rank) const {
  const auto rank_at = [&](int64_t place) { return rank_of_place(place, std::ssize(kept), count); };
  int64_t above = 0;
  while (rank_at(above) < rank) ++above;
  if (rank_at(above) == rank) return kept[above];
  const auto gap = static_cast<double>(rank_at(above) - rank_at(above - 1));
  return std::lerp(kept[above - 1], kept[above],
                   static_cast<double>(rank - rank_at(above - 1)) / gap);
}

bool reaches_level(const OrderStatistics& scores, double level) {
  return conformal_rank(scores.count, level) < scores.count;
}

double conformal_quantile(const OrderStatistics& scores, double level) {
  if (std::isnan(level) || level <= 0 || level >= 1) {
    throw Error(Code::usage,
                fmt::format("an interval's level must lie between 0 and 1, but is {}", level), {},
                "it is the share of values to cover, such as 0.8");
  }
  if (!reaches_level(scores, level)) {
    throw Error(
        Code::usage,
        fmt::format("an interval of level {} takes {:.0f} held-out rows, but the run was "
                    "calibrated on {}",
                    level, std::ceil(level / (1 - level) * (1 - rounding_slack)), scores.count),
        {}, "ask for a lower level, or train with more validation data");
  }
  return scores.at(conformal_rank(scores.count, level));
}

}  // namespace dagweft
