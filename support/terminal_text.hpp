#pragma once

#include <ostream>
#include <string>
#include <string_view>

namespace dagweft {

/// Users' text must not steer the terminal, and a tab has no known width. Line breaks stay.
std::string printable(std::string_view text);

/// The columns that its printable form takes.
size_t terminal_width(std::string_view text);

/// While it lasts, all that is written to the stream is made printable, a line at a time.
class PrintableFilter : private std::streambuf {
 public:
  explicit PrintableFilter(std::ostream& stream) : stream_(stream), sink_(stream.rdbuf(this)) {}
  PrintableFilter(const PrintableFilter&) = delete;
  PrintableFilter& operator=(const PrintableFilter&) = delete;
  ~PrintableFilter() override;

 private:
  int overflow(int byte) override;
  int sync() override;

  std::ostream& stream_;
  std::streambuf* sink_;
  std::string line_;
};

}  // namespace dagweft
