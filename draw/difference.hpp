#pragma once

#include <dagweft/draw/overlay.hpp>
#include <dagweft/draw/pairing.hpp>

// What differs between two valid models, with vars, defaults, blocks and repeats worked out.

namespace dagweft {

struct ModelDifference {
  /// Of one node, or of the same node in several copies of a repeat. A block that came or went as a
  /// whole is one change.
  struct Entry {
    Change change;
    /// In the first model if they were removed, and else in the second.
    std::vector<size_t> parts;
    std::string path;  ///< With `*` for a copy's number, if there are several parts.
    std::string op;
    std::vector<std::string> details;  ///< Such as `bias: true → false`.
  };

  std::vector<Entry> entries;  ///< In the order of the nodes.
  /// Of the outputs, `train`, `data` and the count of parameters.
  std::vector<std::string> settings;
  Pairing pairing;
};

ModelDifference compare_models(const Network& before, const Network& after);

/// Empty if nothing differs.
std::string to_text(const ModelDifference& difference);

/// For the picture of the second model.
Overlay difference_overlay(const Network& before, const Network& after,
                           const ModelDifference& difference);

}  // namespace dagweft
