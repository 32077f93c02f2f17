#include <dagweft/train/run/event_files.hpp>

#include <chrono>

namespace dagweft {

Paths event_files(const std::filesystem::path& run) {
  Paths files;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(run)) {
    if (file.filename().string().starts_with(run_files::events) && is_regular_file(file))
      files.insert(file);
  }
  return files;
}

void retire_event_file(const std::filesystem::path& file) {
  const auto age = std::filesystem::file_time_type::clock::now() - last_write_time(file);
  if (!is_empty(file)) return resize_file(file, 0);
  if (age > std::chrono::minutes(10)) remove(file);
}

}  // namespace dagweft
