#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <limits>
#include <string>
#include <string_view>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

/// A path that leads to an open file or folder even after that is renamed.
std::filesystem::path path_of_descriptor(int descriptor);
/// For messages: a path through such a one under its present name, and any other as it is.
std::filesystem::path shown_path(const std::filesystem::path& path);

/// Names the file and the cause, an `errno`. For a file that is not there, it proposes a near one.
Error unreadable_file(const std::filesystem::path& file, int cause, const Span& span = {});
Error unwritable_file(const std::filesystem::path& file, int cause);

/// Throws an Error that names the file and the cause, also if it holds more than `max_bytes`.
std::string read_file(const std::filesystem::path& file,
                      uint64_t max_bytes = std::numeric_limits<uint64_t>::max());

/// Replaces the file in one step, so that a failure or a kill leaves what was there before.
/// A device, a pipe or a stream such as `/dev/stdout` is written where it stands.
/// Throws an Error that names the file and the cause.
void write_file(const std::filesystem::path& file, std::string_view bytes);

using FileContents = std::function<void(std::ostream& out)>;
/// Likewise, for contents that are made as they are written.
void write_file(const std::filesystem::path& file, const FileContents& contents);
/// Of the file that a kill during `write_file` leaves behind.
inline constexpr std::string_view draft_extension = ".partial";

/// Renames a file, and waits until the disk knows of it.
void move_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace dagweft
