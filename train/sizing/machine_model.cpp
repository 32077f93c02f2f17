#include <dagweft/train/sizing/machine_model.hpp>

#include <algorithm>
#include <list>
#include <unordered_map>

namespace dagweft {
namespace {

/// A cache of pages that drops the one used least recently.
class SharedCache {
 public:
  explicit SharedCache(int64_t bytes) : capacity_(bytes / page_bytes) {}

  /// The bytes that it moves. A page that is missing is fetched, even to be written, and one that
  /// was written is stored when it is dropped.
  int64_t touch(const Rehearsal::Touch& range) {
    int64_t moved = 0;
    for (uint64_t number = range.address / page_bytes;
         number * page_bytes < range.address + range.bytes; ++number) {
      const auto [place, is_missing] = places_.try_emplace(number);
      if (is_missing) {
        place->second = pages_.insert(pages_.begin(), {number});
        ++moved;
      } else {
        pages_.splice(pages_.begin(), pages_, place->second);
      }
      pages_.front().is_written |= range.written;
      if (pages_.size() <= capacity_) continue;
      moved += pages_.back().is_written;
      places_.erase(pages_.back().number);
      pages_.pop_back();
    }
    return moved * page_bytes;
  }

 private:
  static constexpr int64_t page_bytes = 4096;

  struct Page {
    uint64_t number;
    bool is_written = false;
  };

  size_t capacity_;
  std::list<Page> pages_;  ///< The most recently used first.
  std::unordered_map<uint64_t, std::list<Page>::iterator> places_;
};

PredictedTime time_of(const Rehearsal::Stage& stage, int cores, double memory_seconds) {
  double all = 0;
  double all_serial = 0;
  double slowest = 0;
  double slowest_split = 0;
  for (const Rehearsal::Share& share : stage.shares) {
    all += share.seconds;
    all_serial += share.serial_seconds;
    slowest = std::max(slowest, share.seconds);
    slowest_split = std::max(slowest_split, share.seconds - share.serial_seconds);
  }
  const double idle = std::max(slowest - all / cores, 0.0);
  // Serial work is to blame for the time that splitting it evenly would save.
  const double serial = std::clamp(slowest - slowest_split - all_serial / cores, 0.0, idle);
  return {.work = all / cores,
          .imbalance = idle - serial,
          .serial = serial,
          .bandwidth = std::max(memory_seconds - slowest, 0.0),
          .barriers = static_cast<double>(stage.barriers) *
                      MachineModel::barrier_seconds(static_cast<int>(stage.shares.size()))};
}

}  // namespace

double MachineModel::bytes_per_second() const { return std::max(60e9, 5e9 * cores); }

int64_t MachineModel::shared_cache_bytes() const { return std::max<int64_t>(32, 2 * cores) << 20; }

std::vector<int64_t> MachineModel::traffic(std::span<const Rehearsal::Stage> stages) const {
  SharedCache cache(shared_cache_bytes());
  const auto run_step = [&] {
    std::vector<int64_t> bytes;
    for (const Rehearsal::Stage& stage : stages) {
      int64_t& moved = bytes.emplace_back();
      for (const Rehearsal::Touch& range : stage.touches) moved += cache.touch(range);
    }
    return bytes;
  };
  run_step();  // It leaves the cache as each later step finds it.
  return run_step();
}

CorePrediction MachineModel::predict(std::span<const Rehearsal::Stage> stages) const {
  CorePrediction result{.cores = cores, .bytes_per_second = bytes_per_second()};
  const std::vector<int64_t> bytes = traffic(stages);
  for (size_t index = 0; index < stages.size(); ++index) {
    const Rehearsal::Stage& stage = stages[index];
    const auto threads = static_cast<int>(stage.shares.size());
    // One thread's time already holds all of its waits for memory.
    const double memory_seconds =
        threads > 1 ? static_cast<double>(bytes[index]) / bytes_per_second() : 0;
    const PredictedTime& time = result.stages.emplace_back(time_of(stage, cores, memory_seconds));
    result.step.work += time.work;
    result.step.imbalance += time.imbalance;
    result.step.serial += time.serial;
    result.step.bandwidth += time.bandwidth;
    result.step.barriers += time.barriers;
    result.threads = std::max(result.threads, threads);
    result.barriers += threads > 1 ? stage.barriers : 0;
    result.traffic_bytes += bytes[index];
  }
  // Starting the threads is like one more barrier.
  result.barriers += result.threads > 1;
  result.step.barriers += barrier_seconds(result.threads);
  return result;
}

}  // namespace dagweft
