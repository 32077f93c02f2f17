#pragma once

#include <sys/types.h>

#include <dagweft/support/file.hpp>
#include <dagweft/tests/scratch.hpp>
#include <dagweft/tests/train/fixtures.hpp>

namespace dagweft::fixtures {

/// A sanitizer reserves terabytes, and multiplies the program's memory and time.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

using Words = std::vector<std::string>;

struct Outcome {
  int code = 0;  ///< The exit code, or as in a shell 128 and the signal.
  std::string out;
  std::string err;

  Json json() const { return parse_json({"the output", out}); }
};

/// A folder with `model.json` and `pets.csv`, where the real program runs with an empty
/// environment.
class Workspace : public testing::Scratch {
 public:
  Workspace();

  /// `setup` is for the shell that starts the program, such as `ulimit -f 8`.
  pid_t start(const Words& arguments, const std::string& setup = ":") const;
  /// The same for any command.
  pid_t start_command(const Words& command, const std::string& setup = ":") const;
  Outcome wait_for(pid_t process) const;
  void wait_for_an_epoch(const std::string& run) const;
  Outcome run(const Words& arguments) const { return wait_for(start(arguments)); }
  /// Requires success.
  Outcome ok(const Words& arguments) const;
  /// Requires that exit code and that an error has a code, and returns the standard error.
  std::string refusal(const Words& arguments, int code = 1) const;

  void write(const std::string& name, std::string_view bytes) const {
    write_file(*this / name, bytes);
  }
  std::string read(const std::string& name) const { return read_file(*this / name); }
  /// A run's metrics, and a hash of its weights.
  std::string results(const std::string& run) const;
};

/// `train model.json --out RUN`, and then `more`.
Words training(const std::string& run, const Words& more = {});
Words lines_of(const std::string& text);

}  // namespace dagweft::fixtures
