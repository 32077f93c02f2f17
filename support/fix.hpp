#pragma once

#include <string_view>
#include <vector>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

// Edits of a JSON file's text. Each function gives one, or none where the value was not read from
// a text.

namespace dagweft {

using Fixes = std::vector<Fix>;

/// Within the JSON text at `span`, changes the first whole word `wrong` to `right`.
Fixes respelling(const Span& span, std::string_view wrong, std::string_view right);
Fixes replacing(const Json& written, const Json& value);
/// Takes the member's comma with it.
Fixes removing(const Member& member);
/// Gives the object that member, last, or else replaces the value that it has.
Fixes setting(const Json& object, std::string_view key, const Json& value);

/// If a candidate is near the word, which stands at the diagnostic's span, proposes it as help and
/// as a fix. Otherwise the help stays. `sigil` is what comes before the word, as `$` does a var.
Diagnostic suggesting(Diagnostic diagnostic, std::string_view word,
                      const std::vector<std::string_view>& candidates, std::string_view sigil = {});

}  // namespace dagweft
