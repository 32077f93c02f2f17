#include <unistd.h>

#include <csignal>

#include <dagweft/cli/command.hpp>
#include <dagweft/lsp/serve.hpp>

namespace dagweft::cli {
namespace {

int run_lsp(const Arguments& /*arguments*/) {
  // An editor that has gone then ends the server by a failed write.
  std::signal(SIGPIPE, SIG_IGN);
  return lsp::serve(STDIN_FILENO, STDOUT_FILENO);
}

}  // namespace

Command lsp_command() {
  return {"lsp",
          "Serve an editor with faults, shapes and completion, on standard input and output.",
          {flag_option("--stdio", "Changes nothing. Some editors pass it.")},
          run_lsp};
}

}  // namespace dagweft::cli
