#include <dagweft/runtime/serving/server.hpp>

namespace dagweft {

void Server::GiveBack::operator()(Responder* responder) const {
  const std::scoped_lock lock(server->mutex_);
  server->idle_.push_back(responder);
}

Server::Server(LoadedModel& loaded, int threads, MakeMediaColumns media)
    : loaded_(loaded),
      reader_({.network = loaded.network(),
               .targets = false,
               .id_columns = default_id_columns(loaded.network()),
               .threads = threads},
              loaded.fitted(), media) {}

Responder& Server::take_idle(const PredictOptions& options) {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) {
    // So that giving one back cannot fail.
    idle_.reserve(responders_.size() + 1);
    // The first takes the memory that the model has for activations anyway.
    return responders_.emplace_back(loaded_, options, &reader_, !responders_.empty());
  }
  const auto has_options = [&](const Responder* idle) { return idle->options() == options; };
  const auto found = std::find_if(idle_.rbegin(), idle_.rend(), has_options);
  if (found != idle_.rend()) std::swap(*found, idle_.back());
  Responder& taken = *idle_.back();
  idle_.pop_back();
  return taken;
}

Server::Lease Server::borrow(const PredictOptions& options) {
  Lease lease(&take_idle(options), {this});
  lease->set_options(options);
  return lease;
}

}  // namespace dagweft
