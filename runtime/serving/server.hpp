#pragma once

#include <list>
#include <mutex>

#include <dagweft/runtime/serving/responder.hpp>

namespace dagweft {

/// Lets any number of threads predict at once from one copy of a model's weights. Each borrows a
/// responder, and one is made whenever all are out. Nothing else may use the model while any is.
class Server {
 public:
  struct GiveBack {
    Server* server;
    void operator()(Responder* responder) const;
  };
  using Lease = std::unique_ptr<Responder, GiveBack>;

  /// It refers to the model. `threads` read each request, and `media` is as for `PreparedReader`.
  Server(LoadedModel& loaded, int threads, MakeMediaColumns media = nullptr);

  const PreparedReader& reader() const { return reader_; }
  Lease borrow(const PredictOptions& options);

 private:
  Responder& take_idle(const PredictOptions& options);

  LoadedModel& loaded_;
  const PreparedReader reader_;  ///< Each responder has a copy.
  std::mutex mutex_;
  std::list<Responder> responders_;
  std::vector<Responder*> idle_;  ///< The last to come back is last, and has the warmest caches.
};

}  // namespace dagweft
