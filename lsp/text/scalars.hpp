#pragma once

#include <dagweft/lsp/text/tokens.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft::lsp {

/// The value of a token that is a scalar. For one that is not JSON it adds a fault, and gives what
/// was probably meant, such as `true` for `True`.
Json read_scalar(const std::shared_ptr<const Source>& source, const Token& token, bool is_key,
                 Diagnostics& faults);

}  // namespace dagweft::lsp
