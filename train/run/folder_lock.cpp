#include <dagweft/train/run/folder_lock.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cstring>

#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

int make_and_open(const std::filesystem::path& folder) {
  std::error_code fault;
  create_directories(folder, fault);
  if (fault)
    throw Error(Code::run, fmt::format("cannot make `{}`: {}", folder.string(), fault.message()));
  return open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder)
    : folder_(make_and_open(folder)),
      lock_file_(openat(folder_.number(), ".lock", O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (!lock_file_.is_open()) {
    throw Error(Code::run,
                fmt::format("cannot write in `{}`: {}", folder.string(), std::strerror(errno)));
  }
  is_held_ = flock(lock_file_.number(), LOCK_EX | LOCK_NB) == 0;
  if (!is_held_ && errno == EWOULDBLOCK) {
    throw Error(Code::run,
                fmt::format("another process is training the run `{}`", folder.string()));
  }
}

std::filesystem::path FolderLock::folder() const { return path_of_descriptor(folder_.number()); }

}  // namespace dagweft
