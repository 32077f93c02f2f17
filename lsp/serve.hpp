#pragma once

namespace dagweft::lsp {

/// Runs the language server on those file descriptors until the editor ends it or goes away.
/// Returns the exit code, which is 0 only after the protocol's `shutdown`.
int serve(int input, int output);

}  // namespace dagweft::lsp
