#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The protocol's positions count lines and UTF-16 code units from 0, where spans count bytes. A
// line ends with \n, \r\n or \r.

namespace dagweft::lsp {

inline constexpr std::string_view byte_order_mark = "\uFEFF";

struct TextPosition {
  size_t line = 0;
  size_t character = 0;
};

/// Turns offsets into positions, as quickly on a long line as on a short one. The text must
/// outlive it.
class LineIndex {
 public:
  explicit LineIndex(std::string_view text);

  TextPosition position_of(size_t offset) const;

 private:
  static constexpr size_t stride = 64;

  size_t units_before(size_t offset) const;

  std::string_view text_;
  std::vector<uint32_t> line_starts_;
  std::vector<uint32_t> units_;  ///< Before each multiple of the stride.
};

/// The text of an open file. It looks for a line from the last one that it found, so a long list
/// of edits takes one pass.
class EditedText {
 public:
  explicit EditedText(std::string text = {}) : text_(std::move(text)) {}

  const std::string& text() const { return text_; }
  /// A position past the end of its line, or of the text, stands for that end.
  size_t offset_of(TextPosition position);
  void replace(TextPosition begin, TextPosition end, std::string_view text);

 private:
  void seek(size_t line);

  std::string text_;
  size_t line_ = 0;
  size_t line_start_ = 0;
};

}  // namespace dagweft::lsp
