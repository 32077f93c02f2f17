#include <dagweft/lsp/server.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include <dagweft/lsp/features/features.hpp>
#include <dagweft/lsp/protocol/file_uri.hpp>
#include <dagweft/lsp/protocol/rpc.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft::lsp {
namespace {

struct Feature {
  std::string_view method;
  Json (*answer)(const Request& request);
};

constexpr Feature features[] = {
    {"textDocument/codeAction", quick_fixes}, {"textDocument/completion", completion},
    {"textDocument/definition", definition},  {"textDocument/documentSymbol", outline},
    {"textDocument/formatting", formatting},  {"textDocument/hover", hover},
    {"textDocument/inlayHint", inlay_hints},  {"textDocument/prepareRename", prepare_rename},
    {"textDocument/references", references},  {"textDocument/rename", rename_symbol},
};

constexpr std::string_view capabilities = R"({
  "positionEncoding": "utf-16",
  "textDocumentSync": {"openClose": true, "change": 2},
  "codeActionProvider": {"codeActionKinds": ["quickfix"]},
  "completionProvider": {"triggerCharacters": ["\"", "$", ":", "/"]},
  "definitionProvider": true,
  "documentFormattingProvider": true,
  "documentSymbolProvider": true,
  "hoverProvider": true,
  "inlayHintProvider": true,
  "referencesProvider": true,
  "renameProvider": {"prepareProvider": true},
  "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}}
})";

std::string own_fault(const std::exception& fault) {
  return fmt::format("a fault in dagweft itself: {}", fault.what());
}

Json diagnostics_message(const std::string& uri, const Json& version, Json diagnostics) {
  Object params{{"uri", uri}};
  if (version.is_integer()) params.set("version", version);
  params.set("diagnostics", std::move(diagnostics));
  return notification("textDocument/publishDiagnostics", std::move(params));
}

}  // namespace

void Server::receive(std::string_view bytes) {
  frames_.append(bytes);
  std::vector<Json> messages;
  std::set<std::string> cancelled;
  while (std::optional<Frame> frame = frames_.next()) {
    try {
      if (!frame->fault.empty()) throw Error(frame->fault);
      const Json& message = messages.emplace_back(parse_json({"message", std::move(frame->body)}));
      if (message["method"] == Json("$/cancelRequest"))
        cancelled.insert(to_string(message["params"]["id"]));
    } catch (const Error& error) {
      send_(error_response({}, RpcCode::parse_error, error.diagnostics()[0].message));
    }
  }
  if (!messages.empty()) workspace_.notice_disk_changes();
  for (const Json& message : messages) {
    if (!exit_code_) handle(message, cancelled.contains(to_string(message["id"])));
  }
}

void Server::handle(const Json& message, bool is_cancelled) {
  const bool has_id = message["id"].is_integer() || message["id"].is_text();
  const Json id = has_id ? message["id"] : Json();
  const Json& method = message["method"];
  if (!method.is_text()) {
    const bool is_response =
        members_of(message).find("result") || members_of(message).find("error");
    if (!is_response)
      send_(error_response(id, RpcCode::invalid_request, "the message has no `method`"));
    return;
  }
  const auto fail = [&](RpcCode code, std::string_view text) {
    has_id ? send_(error_response(id, code, text))
           : log_error(fmt::format("{}: {}", method.text(), text));
  };
  try {
    if (!has_id) return notice(method.text(), message["params"]);
    if (is_cancelled) return fail(RpcCode::request_cancelled, "the request was cancelled");
    send_(response(id, answer(method.text(), message["params"])));
  } catch (const RpcError& error) {
    fail(error.code, error.what());
  } catch (const Error& error) {
    fail(RpcCode::request_failed, error.diagnostics()[0].message);
  } catch (const std::exception& fault) {
    fail(RpcCode::internal_error, own_fault(fault));
  }
}

Json Server::answer(const std::string& method, const Json& params) {
  if (stage_ == Stage::started && method == "initialize") return initialize(params);
  if (stage_ == Stage::started)
    throw RpcError(RpcCode::server_not_initialized, "`initialize` must come first");
  if (stage_ == Stage::shut_down)
    throw RpcError(RpcCode::invalid_request, "the server has been shut down");
  if (method == "initialize")
    throw RpcError(RpcCode::invalid_request, "the server is initialized already");
  if (method == "shutdown") {
    stage_ = Stage::shut_down;
    return {};
  }
  const Feature* feature = std::ranges::find(features, method, &Feature::method);
  if (feature == std::end(features))
    throw RpcError(RpcCode::method_not_found, fmt::format("there is no method `{}`", method));
  Buffer& buffer = buffer_of(params);
  Analysis& analysis = workspace_.analysis(buffer);
  if (analysis.kind() == Analysis::Kind::other) return {};
  Locator locator(workspace_);
  return feature->answer({workspace_, buffer, analysis, locator, params, shows_markdown_});
}

Json Server::initialize(const Json& params) {
  const Json& client = params["capabilities"];
  const std::span<const Json> formats = items_of(client["textDocument"]["hover"]["contentFormat"]);
  shows_markdown_ = std::ranges::count(formats, Json("markdown")) > 0;
  refreshes_hints_ = client["workspace"]["inlayHint"]["refreshSupport"] == Json(true);
  const Json& folders = params["workspaceFolders"];
  const Json root = Object{{"uri", params["rootUri"]}};
  change_folders(folders.is_list() ? folders : root, {});
  stage_ = Stage::initialized;
  return Object{{"capabilities", parse_json({"capabilities", std::string(capabilities)})},
                {"serverInfo", Object{{"name", "dagweft"}, {"version", version()}}}};
}

void Server::change_folders(const Json& added, const Json& removed) {
  const auto path_of = [](const Json& folder) {
    return path_of_uri(folder["uri"].is_text() ? folder["uri"].text() : "");
  };
  for (const Json& folder : items_of(removed)) std::erase(workspace_.folders, path_of(folder));
  for (const Json& folder : items_of(added)) {
    if (!path_of(folder).empty()) workspace_.folders.push_back(path_of(folder));
  }
}

void Server::notice(const std::string& method, const Json& params) {
  if (method == "exit") exit_code_ = is_shut_down() ? 0 : 1;
  if (stage_ != Stage::initialized) return;
  const Json& document = params["textDocument"];
  if (method == "textDocument/didOpen") {
    workspace_.open(text_param(document, "uri"), text_param(document, "text")).version =
        document["version"];
  } else if (method == "textDocument/didChange") {
    change(buffer_of(params), params);
  } else if (method == "textDocument/didClose") {
    Buffer& buffer = buffer_of(params);
    send_(diagnostics_message(buffer.uri, {}, Json::List()));
    workspace_.close(buffer);
    has_closed_file_ = true;
  } else if (method == "workspace/didChangeWorkspaceFolders") {
    change_folders(params["event"]["added"], params["event"]["removed"]);
  }
}

void Server::change(Buffer& buffer, const Json& params) {
  const Json::List& changes = list_param(params, "contentChanges");
  buffer.version = params["textDocument"]["version"];
  workspace_.touch(buffer);
  for (const Json& edit : changes) {
    const std::string& text = text_param(edit, "text");
    if (edit["range"].is_null()) {
      buffer.text = EditedText(text);
    } else {
      buffer.text.replace(read_position(edit["range"]["start"]),
                          read_position(edit["range"]["end"]), text);
    }
  }
}

Buffer& Server::buffer_of(const Json& params) {
  const std::string& uri = text_param(params["textDocument"], "uri");
  if (Buffer* buffer = workspace_.find(uri)) return *buffer;
  throw RpcError(RpcCode::invalid_params, fmt::format("`{}` is not open", uri));
}

void Server::publish() {
  if (stage_ != Stage::initialized) return;
  workspace_.notice_disk_changes();
  auto& buffers = workspace_.buffers();
  const bool is_any_due =
      std::ranges::any_of(buffers, [](const auto& open) { return open.second.is_due; });
  if (!std::exchange(has_closed_file_, false) && !is_any_due) return;
  // The editor asks anew for the hints of a file that was edited, but not for those of the others.
  bool has_stale_hints = false;
  for (auto& [name, buffer] : buffers) {
    has_stale_hints |= buffer.shows_hints && !buffer.was_edited;
    publish_for(buffer);
  }
  if (has_stale_hints && refreshes_hints_)
    send_(Object{
        {"jsonrpc", "2.0"}, {"id", ++requests_sent_}, {"method", "workspace/inlayHint/refresh"}});
  for (auto& [name, buffer] : buffers) buffer.outdated.reset();
}

void Server::publish_for(Buffer& buffer) {
  const bool was_edited = std::exchange(buffer.was_edited, false);
  buffer.is_due = false;
  Json faults = Json::List();
  try {
    Locator locator(workspace_);
    faults = diagnostics_of(buffer, workspace_, locator);
  } catch (const std::exception& fault) {
    // An empty list would say that the model is sound.
    const Object start{{"line", 0}, {"character", 0}};
    faults.list().emplace_back(Object{{"range", Object{{"start", start}, {"end", start}}},
                                      {"severity", 1},
                                      {"source", "dagweft"},
                                      {"message", own_fault(fault)}});
  }
  if (!was_edited && faults == buffer.sent_faults) return;
  send_(diagnostics_message(buffer.uri, buffer.version, faults));
  buffer.sent_faults = std::move(faults);
}

void Server::log_error(std::string_view text) {
  send_(notification("window/logMessage", Object{{"type", 1}, {"message", text}}));
}

}  // namespace dagweft::lsp
