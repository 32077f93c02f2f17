#include <dagweft/cli/launched.hpp>

#include <fstream>
#include <iostream>

#include <dagweft/api/jobs/launch.hpp>
#include <dagweft/cli/print.hpp>

namespace dagweft::cli {
namespace {

/// Only the streams are muted, so that MPI can still report what goes wrong in it.
class Muted {
 public:
  explicit Muted(std::ostream& stream) : stream_(stream), own_(stream.rdbuf(sink_.rdbuf())) {}
  Muted(const Muted&) = delete;
  Muted& operator=(const Muted&) = delete;
  ~Muted() { stream_.rdbuf(own_); }

 private:
  std::ofstream sink_{"/dev/null"};
  std::ostream& stream_;
  std::streambuf* own_;
};

std::optional<Muted> muted_errors;

/// It does not start MPI, which a task can do only once, so that a script may run several commands.
int run_on_first_rank(const std::function<int()>& program) {
  if (launch_rank() > 0) return 0;
  if (launch_size() > 1) {
    print_note("only rank 0 runs this command; with DAGWEFT_MPI=0 each task runs its own");
  }
  return program();
}

}  // namespace

int run_as_launched(std::string_view command, const std::function<int()>& program) {
  if (command != "train" && command != "sweep" && command != "bench")
    return run_on_first_rank(program);
  try {
    if (leads_ranks()) return program();
  } catch (const Error& error) {
    print_diagnostics(error.diagnostics());
    return 1;
  }
  const Muted muted_results(std::cout);
  muted_errors.emplace(std::cerr);
  return program();
}

void run_shared(const std::function<void()>& job) try { job(); } catch (...) {
  if (const std::optional<std::string> rank = stranded_rank()) {
    muted_errors.reset();
    print_note(*rank + " has failed, and ends the job");
  }
  throw;
}

}  // namespace dagweft::cli
