// The only file that sees MPI. Its calls are those of MPI 3.0, and a failure in one ends the job.

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include <dagweft/backend/mpi/module.hpp>

namespace dagweft {
namespace {

class MpiChannel : public Communicator {
 public:
  MpiChannel() {
    MPI_Comm_dup(MPI_COMM_WORLD, &group_);
    MPI_Comm_set_errhandler(group_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(group_, &rank_);
    MPI_Comm_size(group_, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Ticket reduce(std::span<const float> own, float* total, Reduction reduction) override {
    return start_reducing(own.data(), total, own.size(), MPI_FLOAT, reduction);
  }

  Ticket reduce(std::span<const double> own, double* total, Reduction reduction) override {
    return start_reducing(own.data(), total, own.size(), MPI_DOUBLE, reduction);
  }

  Ticket broadcast(std::span<std::byte> bytes, int root) override {
    Pending& pending = add_pending();
    MPI_Ibcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, root, group_,
               &pending.request);
    return pending.ticket;
  }

  // Testing any one request makes MPI progress all of them.
  void progress() override {
    if (!pending_.empty()) is_done(pending_.front().ticket);
  }

  bool is_done(Ticket ticket) override {
    const auto found = std::ranges::find(pending_, ticket, &Pending::ticket);
    if (found == pending_.end()) return true;
    int done = 0;
    MPI_Test(&found->request, &done, MPI_STATUS_IGNORE);
    if (done != 0) pending_.erase(found);
    return done != 0;
  }

 private:
  struct Pending {
    Ticket ticket;
    MPI_Request request;
  };

  Pending& add_pending() {
    return pending_.emplace_back(Pending{next_ticket_++, MPI_REQUEST_NULL});
  }

  // Does not use MPI_IN_PLACE: for that, Open MPI has only a tree algorithm, which sends the whole
  // message at every level.
  Ticket start_reducing(const void* own, void* total, size_t count, MPI_Datatype type,
                        Reduction reduction) {
    Pending& pending = add_pending();
    MPI_Iallreduce(own, total, static_cast<int>(count), type,
                   reduction == Reduction::sum ? MPI_SUM : MPI_MAX, group_, &pending.request);
    return pending.ticket;
  }

  MPI_Comm group_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::vector<Pending> pending_;
  Ticket next_ticket_ = 0;
};

class RunningMpi : public Mpi {
 public:
  RunningMpi() {
    MPI_Initialized(&was_running_);
    int granted = 0;
    if (was_running_ == 0) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted);
  }
  RunningMpi(const RunningMpi&) = delete;
  RunningMpi& operator=(const RunningMpi&) = delete;
  ~RunningMpi() override {
    if (RunningMpi::is_ours_to_end()) MPI_Finalize();
  }

  std::unique_ptr<Communicator> open_channel() override { return std::make_unique<MpiChannel>(); }

  bool is_ours_to_end() const override {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    return was_running_ == 0 && has_ended == 0;
  }

  void abort() override {
    // Give the launcher time to forward our output. An abort discards what is still queued, which
    // includes the error message.
    std::this_thread::sleep_for(std::chrono::seconds(1));
    MPI_Abort(MPI_COMM_WORLD, 1);
  }

 private:
  int was_running_ = 0;
};

}  // namespace
}  // namespace dagweft

dagweft::Mpi* dagweft_start_mpi_1() { return new dagweft::RunningMpi; }
