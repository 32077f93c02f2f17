#include <dagweft/train/ranks/launch.hpp>

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <optional>

#include <dagweft/backend/mpi/module.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

constexpr const char* mpi_module_name = "libdagweft_mpi.so";

struct LaunchVariables {
  const char* rank;
  const char* size = nullptr;  ///< Null if the launcher does not tell.
  Launcher launcher = Launcher::other;
};

/// MPI's own launchers come before Slurm, because they start their helpers with `srun`, and ranks
/// inherit its variables. SLURM_NTASKS is no sign of a launch: a batch script has it too.
constexpr auto launch_variables = std::to_array<LaunchVariables>({
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", Launcher::open_mpi},
    {"PMI_RANK", "PMI_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMI_ID", nullptr, Launcher::hydra_by_port},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
    {"PMIX_RANK"},
    {"PALS_RANKID"},
});

/// An MPI that does not understand the launcher makes each process a world of its own. Under
/// Hydra's `-pmi-port`, nothing tells the first of those from a launch of one rank.
bool has_joined(const Launch& launch, int ranks_seen) {
  if (launch.size > 0) return ranks_seen == launch.size;
  return ranks_seen > 1 || (launch.rank == 0 && launch.launcher != Launcher::hydra_by_port);
}

std::optional<int> number_in_environment(const char* name) {
  const char* const value = std::getenv(name);
  const std::string_view text = value ? value : "";
  int number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

/// Beside the shared library or the program that holds this code; else wherever the system looks.
std::filesystem::path mpi_module_path() {
  namespace fs = std::filesystem;
  Dl_info holder{};
  dladdr(reinterpret_cast<void*>(&mpi_module_path), &holder);
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  const fs::path library = fs::path(holder.dli_fname).parent_path();
  for (const fs::path& folder : {library, program, program / "../lib", program / "../lib64"}) {
    if (folder.is_absolute() && exists(folder / mpi_module_name, ignored)) {
      return folder / mpi_module_name;
    }
  }
  return mpi_module_name;
}

std::unique_ptr<Mpi> start_mpi() {
  // Globally, because MPI's own plugins look for its symbols there.
  void* const module = dlopen(mpi_module_path().c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const start = module ? dlsym(module, "dagweft_start_mpi_1") : nullptr;
  if (start) return std::unique_ptr<Mpi>(reinterpret_cast<decltype(&dagweft_start_mpi_1)>(start)());
  throw Error(Diagnostics{
      {.message = "this process is one of several ranks, but dagweft has no MPI support here",
       .notes = {dlerror()},
       .help = "build dagweft where CMake finds MPI, or start a single process",
       .code = Code::ranks}});
}

class World {
 public:
  // Braces open the channels in the same order on every rank.
  World() : mpi_(start_mpi()), ranks_{mpi_->open_channel(), mpi_->open_channel()} {}
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  ~World() {
    if (!mpi_->is_ours_to_end()) return;
    ranks_.is_stranded() ? mpi_->abort() : ranks_.leave();
  }

  Ranks& ranks() { return ranks_; }

 private:
  std::unique_ptr<Mpi> mpi_;
  Ranks ranks_;
};

}  // namespace

Launch read_launch() {
  if (number_in_environment("DAGWEFT_MPI") == 0) return {};
  for (const auto& [rank_name, size_name, launcher] : launch_variables) {
    const std::optional<int> rank = number_in_environment(rank_name);
    const std::optional<int> size = size_name ? number_in_environment(size_name) : 0;
    if (rank && size) return {*rank, *size, launcher};
  }
  return {};
}

Ranks& launched_ranks() {
  static const Launch launch = read_launch();
  if (launch.size == 1) return Ranks::alone();
  static World world;
  const int seen = world.ranks().size();
  if (has_joined(launch, seen)) return world.ranks();
  throw Error(Code::ranks,
              launch.size > 0
                  ? fmt::format("the launcher started {} ranks, but MPI sees {}", launch.size, seen)
                  : fmt::format("the launcher started this process as rank {}, but MPI sees no "
                                "other",
                                launch.rank),
              {},
              "use the `mpirun` of the MPI that dagweft was built with, or give `srun` the `--mpi` "
              "option that this MPI needs, such as `--mpi=pmix`; with DAGWEFT_MPI=0 each task "
              "runs alone");
}

}  // namespace dagweft
