#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include <dagweft/ir/sym_int.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

/// Of brackets in an expression, and of vars that stand for vars.
inline constexpr size_t max_expression_depth = 32;

/// Whether a text can name a var or a dimension.
bool is_word(std::string_view text);
bool is_word_letter(char letter);

/// Reads a formula of named dimensions, such as `min((height + 1) / 2, 512)`. Division rounds down.
/// `check_name` sees each name, and may throw. Throws an Error if the text is malformed.
SymInt parse_formula(std::string_view text,
                     const std::function<void(std::string_view)>& check_name = {});

/// A text such as `$depth > 1`, and when it holds.
struct Comparison {
  std::string_view left;
  std::string_view right;
  bool if_less;
  bool if_equal;
  bool if_greater;
};

std::optional<Comparison> as_comparison(std::string_view text);

/// Whether a text is made of vars, numbers and operators alone, with one comparison at most, and
/// has at least one var.
bool is_expression(std::string_view text);

/// The value of an expression of vars, such as `4 * ($width + 1)`. `value_of_var` gets a var's
/// name with its index, if it has one: `depths[2]`.
/// Throws an Error at `span` if it is malformed or has no value.
int64_t evaluate_expression(std::string_view text, const Span& span,
                            const std::function<int64_t(std::string_view)>& value_of_var);

}  // namespace dagweft
