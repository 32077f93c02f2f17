#pragma once

#include <string>

namespace dagweft {

/// Reads the process's standard input, with no buffer of its own.
class StandardInput {
 public:
  static constexpr const char* name = "standard input";

  /// One that is `live` gives what has arrived, however little that is.
  explicit StandardInput(bool live);

  /// Waits for some bytes, and appends about `count` at most. False once the input has ended.
  bool append_to(std::string& bytes, size_t count);
  /// Whether `append_to` would not have to wait.
  bool has_arrived() const;

 private:
  size_t read_some();

  bool is_live_;
  std::string chunk_;
  size_t last_read_ = 0;  ///< Its bytes; 0 before the first.
};

}  // namespace dagweft
