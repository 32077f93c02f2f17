#pragma once

#include <filesystem>

#include <dagweft/support/descriptor.hpp>

namespace dagweft {

/// The sole right to write a run. The system takes it back when the process ends, however it ends.
class FolderLock {
 public:
  /// Makes the folder if need be. Throws an Error if another holds the lock.
  explicit FolderLock(const std::filesystem::path& folder);

  /// Leads to the folder that was locked, even if that is renamed and another takes its name.
  std::filesystem::path folder() const;
  /// False on a file system without locks, where nothing keeps a second process out.
  bool is_held() const { return is_held_; }

 private:
  Descriptor folder_;
  Descriptor lock_file_;
  bool is_held_ = false;
};

}  // namespace dagweft
