#pragma once

#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {

/// Where the program has 512 MiB and 5 seconds of processor time, however busy the machine is.
struct Capped : Workspace {
  /// The standard error, once it has ended with that code.
  std::string errors_of(const Words& arguments, int code = 1) const {
    const char* caps = is_sanitized ? "ulimit -t 120" : "ulimit -d 524288 && ulimit -t 5";
    const Outcome outcome = wait_for(start(arguments, caps));
    CHECK_MESSAGE(outcome.code == code, outcome.err);
    return outcome.err;
  }
};

}  // namespace dagweft::fixtures
