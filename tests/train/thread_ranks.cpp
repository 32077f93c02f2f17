#include <dagweft/tests/train/thread_ranks.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

namespace dagweft::fixtures {
namespace {

using Bytes = std::vector<std::byte>;

thread_local int64_t progress_under_way = 0;

/// What the ranks have sent on one channel, by ticket and rank.
struct Switchboard {
  struct Sent {
    int kind;
    Bytes bytes;
  };

  std::mutex lock;
  std::condition_variable has_news;
  std::map<Communicator::Ticket, std::map<int, Sent>> sent;
};

class ThreadChannel : public Communicator {
 public:
  ThreadChannel(Switchboard& board, int rank, int size) : board_(board), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Ticket reduce(std::span<const float> own, float* total, Reduction reduction) override {
    return start_reducing(own, total, reduction);
  }
  Ticket reduce(std::span<const double> own, double* total, Reduction reduction) override {
    return start_reducing(own, total, reduction);
  }
  Ticket broadcast(std::span<std::byte> bytes, int root) override {
    return start(-1 - root, bytes, [=](int rank, const Bytes& sent) {
      if (rank == root) std::ranges::copy(sent, bytes.begin());
    });
  }

  void progress() override { progress_under_way += pending_.empty() ? 0 : 1; }

  bool is_done(Ticket ticket) override {
    std::unique_lock hold(board_.lock);
    const auto& all = board_.sent[ticket];
    const auto is_complete = [&] { return std::ssize(all) == size_; };
    if (!board_.has_news.wait_for(hold, std::chrono::milliseconds(100), is_complete)) return false;
    const Pending pending = pending_.extract(ticket).mapped();
    const Switchboard::Sent& own = all.at(rank_);
    if (!std::ranges::equal(own.bytes, pending.source)) FAIL_CHECK("what was sent has changed");
    for (const auto& [rank, sent] : all) {
      if (sent.kind == own.kind && sent.bytes.size() == own.bytes.size()) {
        pending.take(rank, sent.bytes);
      } else {
        FAIL_CHECK("ranks started different collectives");
      }
    }
    return true;
  }

 private:
  struct Pending {
    std::span<const std::byte> source;
    std::function<void(int rank, const Bytes& sent)> take;
  };

  template <class T>
  Ticket start_reducing(std::span<const T> own, T* total, Reduction reduction) {
    std::memset(total, 0xff, own.size_bytes());
    const int kind = static_cast<int>(sizeof(T)) + static_cast<int>(reduction);
    return start(kind, std::as_bytes(own), [=](int rank, const Bytes& sent) {
      const T* values = reinterpret_cast<const T*>(sent.data());
      for (size_t at = 0; at < own.size(); ++at) {
        const T both =
            reduction == Reduction::sum ? total[at] + values[at] : std::max(total[at], values[at]);
        total[at] = rank == 0 ? values[at] : both;
      }
    });
  }

  Ticket start(int kind, std::span<const std::byte> source, decltype(Pending::take) take) {
    if (std::this_thread::get_id() != owner_) FAIL_CHECK("a worker thread started a collective");
    const std::scoped_lock hold(board_.lock);
    board_.sent[next_][rank_] = {kind, {source.begin(), source.end()}};
    pending_[next_] = {source, std::move(take)};
    board_.has_news.notify_all();
    return next_++;
  }

  Switchboard& board_;
  int rank_;
  int size_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::map<Ticket, Pending> pending_;
  Ticket next_ = 0;
};

}  // namespace

void on_ranks(int count, const std::function<void(Ranks& ranks)>& work) {
  Switchboard steps;
  Switchboard control;
  std::vector<std::exception_ptr> failures(count);
  const auto live = [&](int rank) {
    Ranks ranks(std::make_unique<ThreadChannel>(steps, rank, count),
                std::make_unique<ThreadChannel>(control, rank, count));
    try {
      ranks.together([&] { work(ranks); });
    } catch (...) {
      failures[rank] = std::current_exception();
    }
    ranks.leave();
  };
  std::vector<std::jthread> others;
  for (int rank = 1; rank < count; ++rank) others.emplace_back(live, rank);
  live(0);
  others.clear();
  if (failures[0]) std::rethrow_exception(failures[0]);
}

int64_t overlapped_calls() { return progress_under_way; }

}  // namespace dagweft::fixtures
