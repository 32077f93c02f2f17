#pragma once

#include <concepts>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include <dagweft/support/diagnostic_code.hpp>
#include <dagweft/support/source.hpp>

namespace dagweft {

enum class Severity { error, warning };

/// A remark printed under a stretch of the user's text.
struct Label {
  Span span;
  std::string text;
};

/// An edit that carries out a diagnostic's help: `text` takes the place of the span.
struct Fix {
  std::string title;
  Span span;
  std::string text;
};

/// One mistake. The message says what is wrong, notes explain, and help proposes a fix.
struct Diagnostic {
  std::string message;
  Span span;
  std::vector<Label> labels;
  std::vector<std::string> notes;
  std::string help;
  Severity severity = Severity::error;
  Code code = Code::none;
  std::vector<Fix> fixes;  ///< Alternatives, of which an editor lets the user choose one.
};

using Diagnostics = std::vector<Diagnostic>;

/// Checking stops after this many.
inline constexpr size_t max_errors = 100;

/// The diagnostics as a terminal shows them, each with its place and its line of source.
std::string render(const Diagnostics& diagnostics);

/// As `render`, but with no heading before the first, no code after the last and no final line
/// break, so that the text can be the message of another diagnostic.
std::string to_one_message(Diagnostics diagnostics);

bool has_errors(const Diagnostics& diagnostics);

/// Gives the code to each that has none.
Diagnostics classified(Diagnostics diagnostics, Code code);

/// The candidate that a misspelt word, or another library's word for it, most likely stands for.
/// Empty if none is near.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& candidates);

/// "did you mean `x`?" for the candidate nearest to a misspelt word; empty if none is near.
std::string suggest(std::string_view word, const std::vector<std::string_view>& candidates);

/// "`a`, `b` or `c`", with `conjunction` before the last. A long list is cut short.
std::string quoted_list(const std::vector<std::string_view>& words, std::string_view conjunction);

/// Faults in the user's model, data or run. Faults of dagweft itself are std::logic_error.
class Error : public std::exception {
 public:
  explicit Error(Diagnostics diagnostics);
  Error(Code code, std::string message, Span span = {}, std::string help = {});
  /// For code whose callers decide the kind of fault, by `classify`.
  explicit Error(std::string message, Span span = {}, std::string help = {});
  /// A copy would lose the subclass that some caller catches.
  template <std::derived_from<Error> Subclass>
    requires(!std::same_as<Subclass, Error>)
  Error(const Subclass&) = delete;

  /// Gives the code to each of its diagnostics that has none.
  void classify(Code code);

  const Diagnostics& diagnostics() const { return diagnostics_; }
  const char* what() const noexcept override { return rendered_.c_str(); }

 private:
  Diagnostics diagnostics_;
  std::string rendered_;
};

}  // namespace dagweft
