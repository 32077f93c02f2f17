#pragma once

#include <dagweft/tests/cli/workspace.hpp>

namespace dagweft::fixtures {

/// A sanitizer reserves terabytes, and takes several times as long.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool has_memory_cap = false;
#else
inline constexpr bool has_memory_cap = true;
#endif

/// Where the program has 512 MiB and 5 seconds of processor time, however busy the machine is.
struct Capped : Workspace {
  /// The standard error, once it has ended with that code.
  std::string errors_of(const Words& arguments, int code = 1) const {
    const char* caps = has_memory_cap ? "ulimit -d 524288 && ulimit -t 5" : "ulimit -t 120";
    const Outcome outcome = wait_for(start(arguments, caps));
    CHECK_MESSAGE(outcome.code == code, outcome.err);
    return outcome.err;
  }
};

}  // namespace dagweft::fixtures
