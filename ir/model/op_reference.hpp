#pragma once

#include <dagweft/ir/op.hpp>

// The op reference, made from the ops' definitions.

namespace dagweft {

/// The ops that a model file can name, by name.
std::vector<const OpDef*> public_ops();

/// Such as `lstm(input, h_0?, c_0?) -> output, h_n, c_n`.
std::string signature_of(const OpDef& op);
/// Such as "integer, at least 1".
std::string values_of(const Field& field);
/// The default as JSON, "required" or "optional".
std::string default_of(const Field& field);

/// For a terminal: a line for each op.
std::string op_index();
/// For a terminal: all about one op. Throws an Error if there is none of that name.
std::string op_help(std::string_view name);

/// The fault of a name that is no op, given the blocks that it might have meant.
Diagnostic unknown_op(const Json& name, std::vector<std::string_view> blocks = {});

}  // namespace dagweft
