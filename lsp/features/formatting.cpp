#include <dagweft/ir/model/format.hpp>
#include <dagweft/lsp/features/features.hpp>

namespace dagweft::lsp {
namespace {

std::string with_carriage_returns(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '\n') result += '\r';
    result += letter;
  }
  return result;
}

}  // namespace

Json formatting(const Request& request) {
  const Syntax& syntax = request.analysis.syntax();
  // What was read of a text that is not JSON is only a guess, and must not replace it.
  if (!syntax.faults.empty()) return {};
  const std::string& text = syntax.source->text;
  std::string formatted = format_model_as_written(syntax.root);
  // The kind of line break is the editor's choice.
  if (text.find("\r\n") != std::string::npos) formatted = with_carriage_returns(formatted);
  if (formatted == text) return Json::List();
  const Span whole{syntax.source, 0, static_cast<uint32_t>(text.size())};
  return Json::List{request.locator.text_edit(whole, formatted)};
}

}  // namespace dagweft::lsp
