#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <dagweft/support/source.hpp>

namespace dagweft::lsp {

/// A piece of a text that is meant to be JSON.
struct Token {
  enum class Kind : char {
    open_object = '{',
    close_object = '}',
    open_list = '[',
    close_list = ']',
    comma = ',',
    colon = ':',
    quoted = '"',  ///< In double or single quotes.
    word = 'w',    ///< A number, `true`, or anything else that has no quotes.
    comment = '/',
    end = 0,
  };

  Kind kind = Kind::end;
  bool lacks_quote = false;  ///< Its closing one.
  bool starts_line = false;
  uint32_t indent = 0;  ///< Of its line.
  uint32_t begin = 0;
  uint32_t end = 0;

  bool is_scalar() const { return kind == Kind::quoted || kind == Kind::word; }
  bool opens() const { return kind == Kind::open_object || kind == Kind::open_list; }
  bool closes() const { return kind == Kind::close_object || kind == Kind::close_list; }
  /// Where a scalar begins and ends without its quotes.
  uint32_t inner_begin() const { return begin + (kind == Kind::quoted); }
  uint32_t inner_end() const { return end - (kind == Kind::quoted && !lacks_quote); }
};

/// Any text has tokens. The last is of the kind `end`.
std::vector<Token> tokens_of(std::string_view text);

/// Where some bytes of a JSON text's value are written, whatever escapes the text has.
Span span_within(const Span& text, size_t offset, size_t size);

}  // namespace dagweft::lsp
