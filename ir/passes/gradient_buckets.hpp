#pragma once

#include <deque>
#include <map>

#include <dagweft/ir/passes/coupling.hpp>
#include <dagweft/ir/passes/distribute.hpp>
#include <dagweft/ir/passes/rewrite.hpp>

namespace dagweft {

/// For `distribute`: packs a rank's partial results into few `all_reduce` nodes, and unpacks them.
/// Values belong to the source graph. Once one is received, the rewriter maps it to the result for
/// the whole batch.
class GradientBuckets {
 public:
  GradientBuckets(const Graph& source, Rewriter& rewriter, const Share& share);

  /// One value, or a mean and a variance. Unless urgent, it goes in a bucket that leaves when full.
  void post(Coupling coupling, const std::vector<Value>& values, bool urgent);
  bool is_outstanding(Value value) const { return outstanding_[value.id]; }

  /// Sends and receives all that is urgent.
  void exchange_urgent();
  void send_all();
  /// Waits for the oldest message that is under way. False if there is none.
  bool receive_next();

 private:
  /// Values that travel as the rows of one matrix, their axes in the order `axes`.
  struct BucketEntry {
    std::vector<Value> values;
    Sizes axes;
  };
  struct Message {
    Coupling coupling;
    std::vector<BucketEntry> parcels;
    int64_t bytes = 0;
    Expr pending;
  };

  Message send(Message message);
  void receive(const Message& message);

  const Graph& source_;
  Rewriter& rewriter_;
  double share_;
  std::vector<bool> outstanding_;
  std::map<Coupling, Message> urgent_;
  std::map<Coupling, Message> buckets_;
  std::deque<Message> under_way_;
  Expr last_sent_;
};

}  // namespace dagweft
