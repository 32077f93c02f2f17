#pragma once

#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include <dagweft/support/descriptor.hpp>

namespace dagweft {

/// A file that is mapped into memory, so that its bytes change if another program saves over it.
/// If it is cut short, it reads as zeros where the system would end the process with SIGBUS.
class MappedFile {
 public:
  /// Throws an Error if it cannot be mapped, as an empty file cannot.
  explicit MappedFile(const std::filesystem::path& file);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {start_, static_cast<size_t>(first_status_.st_size)}; }

  /// Throws an Error if a file that this thread has mapped was changed since. Call it before
  /// keeping or showing anything that was computed from such files.
  static void require_all_unchanged();

 private:
  static void on_bus_error(int signal, siginfo_t* fault, void* context);
  bool has_changed() const;

  std::filesystem::path file_;
  Descriptor descriptor_;
  struct stat first_status_{};
  char* start_ = nullptr;
  std::thread::id thread_ = std::this_thread::get_id();
  std::atomic<bool> is_lost_ = false;
};

}  // namespace dagweft
