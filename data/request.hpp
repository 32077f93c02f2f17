#pragma once

#include <functional>

#include <dagweft/data/fitted.hpp>
#include <dagweft/ir/model/network.hpp>

namespace dagweft {

/// What to read for a model, and how.
struct DataRequest {
  /// Its batch size does not matter, and other named dimensions may have stand-in sizes.
  const Network& network;
  /// Whether to read what only the loss needs. Without targets, no row is ever dropped.
  bool targets = true;
  /// For `Dataset::id`. Each is a column's name, or else several with commas between them.
  std::vector<std::string> id_columns;
  /// Told what the user should know, such as how many cells were filled or rows dropped.
  std::function<void(const std::string&)> note;
  /// For reading files; 0 means one a core.
  int threads = 0;
  /// For `open_splits`: what the weights that training starts from know of data already.
  const Fitted* inherited = nullptr;
  /// Whether that is final, as for a run that resumes. Else what it lacks is fitted.
  bool resumes = false;

  bool inherits() const { return inherited && !resumes; }
};

}  // namespace dagweft
