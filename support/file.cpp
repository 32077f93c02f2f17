#include <dagweft/support/file.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <ext/stdio_filebuf.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>

#include <dagweft/support/terminal_text.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view descriptor_folder = "/proc/self/fd/";

struct StreamCloser {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, StreamCloser>;

std::error_code last_system_error() { return {errno, std::generic_category()}; }

Error file_error(std::string_view verb, const fs::path& file, std::string_view cause,
                 const Span& span = {}, std::string help = {}) {
  return Error(Code::file,
               fmt::format("cannot {} `{}`: {}", verb, shown_path(file).string(), cause), span,
               std::move(help));
}

/// The path that a misspelt one most likely stands for; empty if there is none.
fs::path nearest_path(const fs::path& path) {
  constexpr size_t most_compared = 10'000;
  std::error_code fault;
  fs::path found;
  for (const fs::path& step : path) {
    if (exists(found / step, fault)) {
      found /= step;
      continue;
    }
    std::vector<std::string> names;
    fs::directory_iterator entry(found.empty() ? "." : found, fault);
    for (; entry != fs::end(entry) && names.size() < most_compared; entry.increment(fault)) {
      names.push_back(entry->path().filename());
    }
    std::ranges::sort(names);
    const std::string_view meant = nearest(step.string(), {names.begin(), names.end()});
    if (meant.empty()) return {};
    found /= meant;
  }
  return found == path ? fs::path() : found;
}

/// Waits until the disk holds a file's bytes, or a folder's names.
std::error_code sync_to_disk(const fs::path& path) {
  const Stream stream(std::fopen(path.c_str(), "r"));
  return stream && fsync(fileno(stream.get())) == 0 ? std::error_code() : last_system_error();
}

/// The descriptor of this process that a path such as `/dev/stdout` leads to, if it does.
std::optional<int> descriptor_behind(fs::path file) {
  constexpr int most_links = 40;
  std::error_code fault;
  for (int links = 0; links < most_links && is_symlink(file, fault); ++links) {
    if (equivalent(file.parent_path(), descriptor_folder, fault)) return std::stoi(file.filename());
    file = file.parent_path() / read_symlink(file, fault);
  }
  return std::nullopt;
}

/// Closes the descriptor, which is -1 if it could not be opened.
std::error_code write_to(int descriptor, const FileContents& contents) {
  if (descriptor < 0) return last_system_error();
  __gnu_cxx::stdio_filebuf<char> buffer(descriptor, std::ios::out);
  std::ostream out(&buffer);
  try {
    std::optional<PrintableFilter> on_terminal;
    if (isatty(descriptor) == 1) on_terminal.emplace(out);
    out.exceptions(std::ios::failbit | std::ios::badbit);
    contents(out);
    out.flush();
  } catch (const std::ios::failure&) {
    return last_system_error();
  }
  return buffer.close() ? std::error_code() : last_system_error();
}

std::error_code write_in_place(const fs::path& file, const FileContents& contents) {
  return write_to(open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), contents);
}

std::error_code rename_durably(const fs::path& from, const fs::path& to) {
  std::error_code fault;
  fs::rename(from, to, fault);
  // Some file systems cannot sync a folder, and the rename stands all the same.
  if (!fault) std::ignore = sync_to_disk(fs::absolute(to).parent_path());
  return fault;
}

/// A file that is removed unless it was renamed.
struct Draft {
  fs::path path;
  ~Draft() { std::remove(path.c_str()); }
};

std::error_code write_by_rename(const fs::path& file, const FileContents& contents) {
  std::error_code fault;
  std::error_code ignored;
  // A link stays a link.
  const fs::path target = is_symlink(file, ignored) ? fs::weakly_canonical(file, fault) : file;
  if (fault) return fault;
  const Draft draft{fmt::format("{}.{}{}", target.string(), getpid(), draft_extension)};
  fault = write_in_place(draft.path, contents);
  if (!fault) fault = sync_to_disk(draft.path);
  if (const fs::file_status old = fs::status(target, ignored); fs::exists(old)) {
    fs::permissions(draft.path, old.permissions(), ignored);
  }
  return fault ? fault : rename_durably(draft.path, target);
}

}  // namespace

fs::path path_of_descriptor(int descriptor) {
  return fmt::format("{}{}", descriptor_folder, descriptor);
}

fs::path shown_path(const fs::path& path) {
  if (!path.native().starts_with(descriptor_folder)) return path;
  std::error_code fault;
  const fs::path present = fs::proximate(path, fault);
  return fault ? path : present;
}

Error unreadable_file(const fs::path& file, int cause, const Span& span) {
  const std::string meant = cause == ENOENT ? nearest_path(file) : "";
  return file_error("read", file, std::generic_category().message(cause), span,
                    meant.empty() ? "" : fmt::format("did you mean `{}`?", meant));
}

Error unwritable_file(const fs::path& file, int cause) {
  return file_error("write", file, std::generic_category().message(cause));
}

std::string read_file(const fs::path& file, uint64_t max_bytes) {
  const Stream stream(std::fopen(file.c_str(), "rb"));
  if (!stream) throw unreadable_file(file, errno);
  const auto require_within_limit = [&](uint64_t size) {
    if (size <= max_bytes) return;
    throw file_error("read", file, fmt::format("it is over the limit of {} MiB", max_bytes >> 20));
  };

  std::string bytes;
  std::error_code has_no_size;  // As with a pipe.
  if (const uint64_t size = fs::file_size(file, has_no_size); !has_no_size) {
    require_within_limit(size);
    bytes.reserve(size);
  }
  char chunk[1 << 16];
  while (const size_t count = std::fread(chunk, 1, sizeof chunk, stream.get())) {
    require_within_limit(bytes.size() + count);
    bytes.append(chunk, count);
  }
  if (std::ferror(stream.get())) throw unreadable_file(file, errno);
  return bytes;
}

void write_file(const fs::path& file, const FileContents& contents) {
  std::error_code ignored;
  std::error_code fault;
  if (const std::optional<int> descriptor = descriptor_behind(file)) {
    // Opening it by name would start at its beginning, even after a shell's `>>`.
    fault = write_to(dup(*descriptor), contents);
  } else if (fs::is_other(file, ignored)) {
    fault = write_in_place(file, contents);
  } else {
    fault = write_by_rename(file, contents);
  }
  if (fault) throw unwritable_file(file, fault.value());
}

void write_file(const fs::path& file, std::string_view bytes) {
  write_file(file, [&](std::ostream& out) { out << bytes; });
}

void move_file(const fs::path& from, const fs::path& to) {
  const std::error_code fault = rename_durably(from, to);
  if (fault) throw unwritable_file(to, fault.value());
}

}  // namespace dagweft
