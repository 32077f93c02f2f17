#pragma once

#include <map>

#include <dagweft/backend/onednn/plan.hpp>

namespace dagweft::onednn {

/// A collective is two tasks on the same buffers: one starts it, and a later one waits for it.
struct Exchanges {
  Communicator* communicator;
  /// By the result of each `all_reduce`, the task that its `await` will add.
  std::map<Value, Task> waits;
};

}  // namespace dagweft::onednn
