#pragma once

// Ctrl-C and its like, for commands that save their work before they end.

namespace dagweft::cli {

/// Call it at the first step. Before that there is nothing to save, so a signal ends the process.
void catch_stop_signals();
bool has_stop_signal();
/// Ends the process by that signal, or returns the exit code with which it should end.
int end_as_signalled();

}  // namespace dagweft::cli
