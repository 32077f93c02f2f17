// The language server. An input that starts with a header is a stream of messages. Any other is the
// text of a file, about which every request is then made, at places that follow from the text.

#include <random>

#include <dagweft/fuzz/support/harness.hpp>
#include <dagweft/fuzz/support/models.hpp>
#include <dagweft/lsp/protocol/rpc.hpp>
#include <dagweft/lsp/server.hpp>
#include <dagweft/lsp/text/syntax.hpp>

namespace dagweft::fuzz {
namespace {

constexpr std::string_view uri = "untitled:input";

void check_message(const Json& message) {
  const std::string text = to_string(message);
  require(text.find("a fault in dagweft itself") == std::string::npos, text);
  require_no_refusal("a message is JSON", [&] { parse_json({"message", text}); });
}

void send(lsp::Server& server, std::string_view method, Object params) {
  server.receive(lsp::framed(Object{{"id", 1}, {"method", method}, {"params", std::move(params)}}));
}

void ask_about(lsp::Server& server, std::string_view text) {
  const Object document{{"uri", uri}, {"text", text}};
  server.receive(
      lsp::framed(lsp::notification("textDocument/didOpen", Object{{"textDocument", document}})));
  server.publish();
  const lsp::LineIndex lines(text);
  const auto position = [&](size_t offset) {
    const auto [line, character] = lines.position_of(offset);
    return Object{{"line", line}, {"character", character}};
  };
  Object params{{"textDocument", Object{{"uri", uri}}},
                {"range", Object{{"start", position(0)}, {"end", position(text.size())}}},
                {"newName", "x"}};
  const auto ask = [&](const std::string& what) { send(server, "textDocument/" + what, params); };
  for (const char* what : {"codeAction", "documentSymbol", "formatting", "inlayHint"}) ask(what);
  std::minstd_rand random(std::hash<std::string_view>()(text));
  for (int place = 0; place < 4; ++place) {
    params.set("position", position(random() % (text.size() + 1)));
    for (const char* what : {"completion", "hover", "references", "prepareRename", "rename"})
      ask(what);
    ask("definition");
  }
}

}  // namespace

void try_input(std::string_view input) {
  const bool is_stream = input.starts_with("Content-Length");
  // A file's URI, or a path among its blocks, would lead to other folders.
  for (const std::string_view start : {"file:", "\"/", "'/", ".."}) {
    if (input.find(start) != input.npos) return;
  }
  if (!is_stream && is_long(lsp::read_syntax({"", std::string(input)}).root)) return;
  static const std::filesystem::path cache = scratch_file("unused", "").parent_path() / "std";
  lsp::Server server(cache, check_message);
  send(server, "initialize", {});
  if (!is_stream) return ask_about(server, input);
  server.receive(input.substr(0, input.size() / 2));
  server.publish();
  server.receive(input.substr(input.size() / 2));
  server.publish();
}

}  // namespace dagweft::fuzz
