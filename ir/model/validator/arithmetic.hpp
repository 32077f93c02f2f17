#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include <dagweft/ir/types.hpp>
#include <dagweft/support/source.hpp>

namespace dagweft::validator {

/// Whether a text is made of vars, numbers and operators alone, and has at least one var.
bool is_expression(std::string_view text);

/// The value of an expression such as `4 * ($width + 1)`. Division rounds down.
/// Throws an Error at `span` if it is malformed or has no value.
int64_t evaluate_expression(std::string_view text, const Span& span,
                            const std::function<int64_t(std::string_view)>& value_of_var);

/// The length that a formula of named dimensions, such as `(height + 1) / 2`, stands for.
/// Throws OpError if it is malformed or has no value.
Dim evaluate_formula(std::string_view text, const std::function<Dim(std::string_view)>& dim_named);

/// The names, integers and operators of a formula that has a value, each after its operands.
std::vector<std::string> in_postfix(std::string_view formula,
                                    const std::function<int64_t(std::string_view)>& size_of);

}  // namespace dagweft::validator
