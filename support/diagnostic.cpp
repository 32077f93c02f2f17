#include <dagweft/support/diagnostic.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace dagweft {

bool has_errors(const Diagnostics& diagnostics) {
  return std::ranges::count(diagnostics, Severity::error, &Diagnostic::severity) > 0;
}

Diagnostics classified(Diagnostics diagnostics, Code code) {
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.code == Code::none) diagnostic.code = code;
  }
  return diagnostics;
}

std::string quoted_list(const std::vector<std::string_view>& words, std::string_view conjunction) {
  constexpr size_t most_shown = 24;
  std::string text;
  for (size_t index = 0; index < words.size(); ++index) {
    if (index == most_shown) {
      return fmt::format("{} {} {} more", text, conjunction, words.size() - index);
    }
    if (index > 0) text += index + 1 < words.size() ? ", " : fmt::format(" {} ", conjunction);
    text += fmt::format("`{}`", words[index]);
  }
  return text;
}

Error::Error(Diagnostics diagnostics)
    : diagnostics_(std::move(diagnostics)), rendered_(render(diagnostics_)) {}

Error::Error(Code code, std::string message, Span span, std::string help)
    : Error(Diagnostics{{.message = std::move(message),
                         .span = std::move(span),
                         .help = std::move(help),
                         .code = code}}) {}

Error::Error(std::string message, Span span, std::string help)
    : Error(Code::none, std::move(message), std::move(span), std::move(help)) {}

void Error::classify(Code code) {
  diagnostics_ = classified(std::move(diagnostics_), code);
  rendered_ = render(diagnostics_);
}

}  // namespace dagweft
