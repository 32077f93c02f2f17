#include <dagweft/data/tables/files/text_stream.hpp>

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <fmt/format.h>
#include <utf8proc.h>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

namespace {

/// Whether the next eight bytes are ASCII, as nearly all of a table is.
bool starts_with_ascii_word(std::string_view text) {
  uint64_t word = 0;
  if (text.size() < sizeof word) return false;
  std::memcpy(&word, text.data(), sizeof word);
  return (word & 0x8080808080808080) == 0;
}

}  // namespace

bool is_utf8(std::string_view text) {
  // UTF-16 without a BOM can be valid UTF-8, but has a zero in every other byte.
  if (text.size() > 3 && (!text[0] || !text[1]) && (!text[2] || !text[3])) return false;
  while (!text.empty()) {
    const auto* const bytes = reinterpret_cast<const uint8_t*>(text.data());
    int32_t letter = 0;
    const ptrdiff_t size =
        starts_with_ascii_word(text) ? 8 : utf8proc_iterate(bytes, std::ssize(text), &letter);
    if (size < 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

TextStream::TextStream(std::string name, AppendBytes source, const Json& encoding)
    : name_(std::move(name)), encoding_(encoding), source_(std::move(source)) {
  if (encoding.is_null()) return;
  iconv_t converter = iconv_open("UTF-8", encoding.text().c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw Error(fmt::format("there is no encoding `{}`", encoding.text()), encoding.span,
                "name one that `iconv --list` shows, such as `windows-1252` or `utf-16`");
  }
  converter_.reset(converter, iconv_close);
}

bool TextStream::append_to(std::string& text, size_t count) {
  if (!converter_) return source_(text, count);
  const bool has_more = source_(bytes_, count);
  // A run keeps its `encoding` setting, which would garble a later file that was saved as UTF-8. So
  // text that is valid UTF-8 is read as that.
  const std::string_view lines(bytes_.data(), has_more ? bytes_.rfind('\n') + 1 : bytes_.size());
  // Only a whole line can tell, and a pipe may give less.
  if (is_ascii_so_far_ && lines.empty() && has_more && bytes_.size() < count) return true;
  const auto is_ascii = [](char letter) { return (letter & 0x80) == 0; };
  if (is_ascii_so_far_ && !lines.empty() && is_utf8(lines)) {
    if (!std::ranges::all_of(lines, is_ascii)) converter_.reset();
    const size_t size = converter_ ? lines.size() : bytes_.size();
    text.append(bytes_, 0, size);
    lines_ += std::ranges::count(lines, '\n');
    bytes_.erase(0, size);
  } else {
    is_ascii_so_far_ = false;
    convert(text, has_more);
  }
  return has_more;
}

void TextStream::convert(std::string& text, bool has_more) {
  char* next = bytes_.data();
  size_t left = bytes_.size();
  std::array<char, 1 << 14> buffer;
  int fault = E2BIG;
  while (fault == E2BIG) {
    char* out = buffer.data();
    size_t room = buffer.size();
    fault = iconv(converter_.get(), &next, &left, &out, &room) == SIZE_MAX ? errno : 0;
    text.append(buffer.data(), out);
    lines_ += std::count(buffer.data(), out, '\n');
  }
  // The rest of a character that is cut in two comes with the next bytes.
  if (fault != 0 && (fault != EINVAL || !has_more)) {
    throw Error(fmt::format("{}, line {}: the text is not {}", name_, lines_ + 1, encoding_.text()),
                encoding_.span);
  }
  bytes_.erase(0, bytes_.size() - left);
}

}  // namespace dagweft
