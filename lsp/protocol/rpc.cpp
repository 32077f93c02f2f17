#include <dagweft/lsp/protocol/rpc.hpp>

#include <fmt/format.h>

namespace dagweft::lsp {
namespace {

void require_param(bool holds, std::string_view key, std::string_view wanted) {
  if (!holds) throw RpcError(RpcCode::invalid_params, fmt::format("`{}` must be {}", key, wanted));
}

/// A list of members would copy the payload, which may be large.
Json message_of(Object head, std::string_view key, Json payload) {
  head.set(key, std::move(payload));
  return head;
}

}  // namespace

const std::string& text_param(const Json& params, std::string_view key) {
  require_param(params[key].is_text(), key, "text");
  return params[key].text();
}

size_t count_param(const Json& params, std::string_view key) {
  require_param(params[key].is_integer() && params[key].integer() >= 0, key, "an integer from 0");
  return params[key].integer();
}

const Json::List& list_param(const Json& params, std::string_view key) {
  require_param(params[key].is_list(), key, "a list");
  return params[key].list();
}

Json notification(std::string_view method, Json params) {
  return message_of({{"jsonrpc", "2.0"}, {"method", method}}, "params", std::move(params));
}

Json response(const Json& id, Json result) {
  return message_of({{"jsonrpc", "2.0"}, {"id", id}}, "result", std::move(result));
}

Json error_response(const Json& id, RpcCode code, std::string_view message) {
  return message_of({{"jsonrpc", "2.0"}, {"id", id}}, "error",
                    Object{{"code", static_cast<int>(code)}, {"message", message}});
}

}  // namespace dagweft::lsp
