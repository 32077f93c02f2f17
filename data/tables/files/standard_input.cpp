#include <dagweft/data/tables/files/standard_input.hpp>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

constexpr int piped_chunk_bytes = 1 << 18;

bool is_readable_within(int milliseconds) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, milliseconds) > 0;
}

}  // namespace

StandardInput::StandardInput(bool live) : is_live_(live), chunk_(piped_chunk_bytes, 0) {
  // A larger pipe lets the writer go on while a batch is computed. Other input refuses this.
  fcntl(STDIN_FILENO, F_SETPIPE_SZ, 4 * piped_chunk_bytes);
}

bool StandardInput::has_arrived() const { return is_readable_within(0); }

size_t StandardInput::read_some() {
  ssize_t size = 0;
  while ((size = read(STDIN_FILENO, chunk_.data(), chunk_.size())) < 0) {
    if (errno != EINTR && errno != EAGAIN) {
      throw Error(Code::file,
                  fmt::format("cannot read {}: {}", name, std::generic_category().message(errno)));
    }
    is_readable_within(-1);
  }
  const std::string_view start(chunk_.data(), last_read_ == 0 ? size : 0);
  if (start.starts_with(gzip_magic) || start.starts_with("PAR1\x15")) {
    throw Error(fmt::format("{} is {}, not a table in text", name,
                            start.starts_with(gzip_magic) ? "gzipped" : "Parquet"),
                {}, "name the file in place of `-`");
  }
  return last_read_ = size;
}

bool StandardInput::append_to(std::string& bytes, size_t count) {
  for (const size_t end = bytes.size() + count; bytes.size() < end;) {
    if (read_some() == 0) return false;
    bytes.append(chunk_, 0, last_read_);
    if (is_live_ && !has_arrived()) break;
  }
  return true;
}

}  // namespace dagweft
