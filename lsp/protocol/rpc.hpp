#pragma once

#include <stdexcept>
#include <string>

#include <dagweft/support/json.hpp>

namespace dagweft::lsp {

/// The protocol's numbers.
enum class RpcCode {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  server_not_initialized = -32002,
  request_cancelled = -32800,
  request_failed = -32803,
};

struct RpcError : std::runtime_error {
  RpcError(RpcCode cause, const std::string& message) : std::runtime_error(message), code(cause) {}

  RpcCode code;
};

// These read a member of a message's parameters, and throw an RpcError if it is of another type.
const std::string& text_param(const Json& params, std::string_view key);
/// An integer from 0.
size_t count_param(const Json& params, std::string_view key);
const Json::List& list_param(const Json& params, std::string_view key);

Json notification(std::string_view method, Json params);
Json response(const Json& id, Json result);
Json error_response(const Json& id, RpcCode code, std::string_view message);

}  // namespace dagweft::lsp
