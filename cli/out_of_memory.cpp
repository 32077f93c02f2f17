#include <dagweft/cli/out_of_memory.hpp>

#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include <dagweft/support/memory.hpp>

namespace dagweft::cli {
namespace {

bool is_handling_bad_alloc() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    return true;
  } catch (...) {
    return false;
  }
  return false;
}

std::terminate_handler usual_termination = nullptr;

/// The libraries allocate as they start, where no `catch` can handle a failure, so this runs before
/// them.
void prepare_for_memory_limits(int /*count*/, char** /*words*/, char** /*environment*/) {
  usual_termination = std::set_terminate([] {
    exit_if_out_of_memory();
    usual_termination();
  });
  if (has_mapping_limit()) exit_if_out_of_memory();
}

[[gnu::used, gnu::section(".preinit_array")]] const auto run_first = &prepare_for_memory_limits;

}  // namespace

void save_address_space() {
  if (!has_mapping_limit()) return;
  // Arrow's own allocator takes up to 1 GiB at once, and glibc's 64 MiB for each thread.
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", /*overwrite=*/0);
#ifdef M_ARENA_MAX
  mallopt(M_ARENA_MAX, 1);
#endif
}

void exit_if_out_of_memory() {
  constexpr int64_t least_room = 8 << 20;
  if (can_map(least_room) && !is_handling_bad_alloc()) return;
  std::fprintf(stderr, "error: %s\n  = code: resources\n", out_of_memory_message());
  _exit(1);
}

}  // namespace dagweft::cli
