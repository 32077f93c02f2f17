#include <dagweft/lsp/serve.hpp>

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include <dagweft/lsp/server.hpp>
#include <dagweft/support/version.hpp>

namespace dagweft::lsp {
namespace {

constexpr int disk_check_ms = 500;

/// Empty if the user has no cache.
std::filesystem::path cached_library_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const std::string own = "/dagweft/std-" + std::string(version());
  if (cache && cache[0] == '/') return cache + own;
  return home && home[0] == '/' ? home + ("/.cache" + own) : "";
}

/// A negative time is no limit. The end of the stream counts as ready too.
bool is_ready(int descriptor, short events, int milliseconds) {
  pollfd awaited{descriptor, events};
  return poll(&awaited, 1, milliseconds) > 0;
}

bool is_passing(int cause) { return cause == EINTR || cause == EAGAIN; }

bool write_all(int output, std::string_view bytes) {
  while (!bytes.empty()) {
    is_ready(output, POLLOUT, -1);
    const ssize_t written = write(output, bytes.data(), bytes.size());
    if (written < 0 && !is_passing(errno)) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

}  // namespace

int serve(int input, int output) {
  bool is_heard = true;
  Server server(cached_library_folder(), [&](const Json& message) {
    is_heard = is_heard && write_all(output, framed(message));
  });
  std::vector<char> bytes(size_t{1} << 20);
  while (is_heard && !server.exit_code()) {
    if (!is_ready(input, POLLIN, 0)) server.publish();
    if (!is_ready(input, POLLIN, server.reads_disk() ? disk_check_ms : -1)) continue;
    const ssize_t size = read(input, bytes.data(), bytes.size());
    if (size == 0 || (size < 0 && !is_passing(errno))) break;
    if (size > 0) server.receive({bytes.data(), static_cast<size_t>(size)});
  }
  return server.exit_code().value_or(server.is_shut_down() ? 0 : 1);
}

}  // namespace dagweft::lsp
