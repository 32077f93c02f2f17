#include <dagweft/cli/launched.hpp>

#include <fstream>
#include <iostream>

#include <dagweft/cli/common.hpp>
#include <dagweft/cli/print.hpp>
#include <dagweft/train/ranks/cores.hpp>
#include <dagweft/train/ranks/launch.hpp>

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

/// Without MPI, which each task can start only once, so that a script may run several commands.
int run_on_first_rank(const std::function<int()>& program) {
  const Launch launch = read_launch();
  if (launch.rank > 0) return 0;
  if (launch.size > 1) {
    print_note("only rank 0 runs this command; with DAGWEFT_MPI=0 each task runs its own");
  }
  return program();
}

}  // namespace

int run_as_launched(std::string_view command, const std::function<int()>& program) {
  if (command != "train" && command != "bench") return run_on_first_rank(program);
  try {
    if (launched_ranks().leads()) return program();
  } catch (const Error& error) {
    print_diagnostics(error.diagnostics());
    return 1;
  }
  const Muted muted_results(std::cout);
  muted_errors.emplace(std::cerr);
  return program();
}

void run_on_ranks(const Arguments& arguments, const std::function<void(const JobOptions&)>& work) {
  Ranks& ranks = launched_ranks();
  try {
    ranks.together([&] {
      JobOptions job = job_from(arguments);
      job.ranks = &ranks;
      job.backend.threads = claim_cores(ranks, job.backend.threads);
      work(job);
    });
  } catch (...) {
    if (ranks.is_stranded()) {
      muted_errors.reset();
      print_note(ranks.own_name() + " has failed, and ends the job");
    }
    throw;
  }
}

}  // namespace dagweft::cli
