#pragma once

#include <dagweft/runtime/stored/stored_model.hpp>

namespace dagweft {

/// The run's TensorBoard files, from the oldest to the newest.
Paths event_files(const std::filesystem::path& run);
/// Empties it, or removes it if it has long been empty. TensorBoard's reader in Python never moves
/// on from a file that vanishes while it is being watched.
void retire_event_file(const std::filesystem::path& file);

}  // namespace dagweft
