#include <dagweft/data/mapped_file.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <mutex>
#include <set>

#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

/// The handler may take the lock, since a thread that holds it reads no mapped bytes.
struct Mappings {
  std::mutex mutex;
  std::set<MappedFile*> files;
  struct sigaction earlier_action{};
};

/// Never destroyed, since a static object of the caller's may hold a mapping.
Mappings& mappings() {
  static auto* const all = new Mappings();
  return *all;
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& file)
    : file_(file), descriptor_(::open(file.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (!descriptor_.is_open() || fstat(descriptor_.number(), &first_status_) != 0) {
    throw unreadable_file(file, errno);
  }
  void* start = mmap(nullptr, bytes().size(), PROT_READ, MAP_SHARED, descriptor_.number(), 0);
  if (start == MAP_FAILED) throw unreadable_file(file, errno);
  start_ = static_cast<char*>(start);

  const std::scoped_lock lock(mappings().mutex);
  if (mappings().files.empty()) {
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, &mappings().earlier_action);
  }
  mappings().files.insert(this);
}

MappedFile::~MappedFile() {
  const std::scoped_lock lock(mappings().mutex);
  mappings().files.erase(this);
  if (mappings().files.empty()) sigaction(SIGBUS, &mappings().earlier_action, nullptr);
  munmap(start_, bytes().size());
}

void MappedFile::on_bus_error(int signal, siginfo_t* fault, void* /*context*/) {
  const std::scoped_lock lock(mappings().mutex);
  const auto address = reinterpret_cast<uintptr_t>(fault->si_addr);
  for (MappedFile* file : mappings().files) {
    const size_t size = file->bytes().size();
    if (address - reinterpret_cast<uintptr_t>(file->start_) >= size) continue;
    file->is_lost_ = true;
    constexpr int zeros = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
    if (mmap(file->start_, size, PROT_READ, zeros, -1, 0) != MAP_FAILED) return;
  }
  sigaction(signal, &mappings().earlier_action, nullptr);
  raise(signal);
}

bool MappedFile::has_changed() const {
  struct stat now{};
  return is_lost_ || fstat(descriptor_.number(), &now) != 0 ||
         now.st_size != first_status_.st_size ||
         now.st_mtim.tv_sec != first_status_.st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != first_status_.st_mtim.tv_nsec;
}

void MappedFile::require_all_unchanged() {
  const std::scoped_lock lock(mappings().mutex);
  for (const MappedFile* file : mappings().files) {
    if (file->thread_ != std::this_thread::get_id() || !file->has_changed()) continue;
    throw Error(Code::data_changed,
                fmt::format("`{}` was changed while it was in use", file->file_.string()), {},
                "write new data to another file; renaming that over this one is safe");
  }
}

}  // namespace dagweft
