#pragma once

#include <functional>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

/// Receives what the user should know, a line at a time.
using Notify = std::function<void(const std::string& line)>;
using Warn = std::function<void(const Diagnostics& warnings)>;

/// Where a job's notes and warnings go, since the library never prints. Either may be empty.
struct Listener {
  Notify on_note;
  Warn on_warning;

  void note(const std::string& line) const {
    if (on_note) on_note(line);
  }
  void warn(const Diagnostics& warnings) const {
    if (on_warning && !warnings.empty()) on_warning(warnings);
  }
};

}  // namespace dagweft
