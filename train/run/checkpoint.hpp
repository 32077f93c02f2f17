#pragma once

#include <dagweft/runtime/array_source.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

/// A trainer's state, and what it was training. Stored as safetensors, with a version in the
/// metadata and a checksum as the last array.
struct Checkpoint {
  ArraySource state;
  Json identity;
};

/// The file is cut short or altered, so an earlier one should be tried.
class DamagedCheckpoint : public Error {
 public:
  using Error::Error;
};

void write_checkpoint(const std::filesystem::path& file, const Checkpoint& checkpoint);

/// Reads the file through to verify it. Throws a plain Error if it is from a later release.
Checkpoint read_checkpoint(const std::filesystem::path& file);

}  // namespace dagweft
