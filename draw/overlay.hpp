#pragma once

#include <dagweft/draw/diagram.hpp>
#include <dagweft/ir/model/network.hpp>

// What a later stage of compilation or a comparison adds to the picture of a model. All thus have
// the same layout.

namespace dagweft {

struct Overlay {
  /// One thing that is done for a part.
  struct Work {
    Phase phase;
    std::string name;
    std::string code;  ///< These two are set only for a kernel.
    std::string layout;
    bool reorders = false;
    bool is_mention = false;  ///< Of a kernel that is listed under another part.
  };

  struct Marks {
    std::vector<Work> work;
    std::optional<size_t> fused_into;  ///< The part under which its forward kernel is listed.
    bool passes_gradient = false;      ///< To those of its inputs that are `differentiated`.
    double seconds = 0;
    Change change = Change::same;
    std::vector<std::string> details;  ///< Of the change.
  };

  /// A node or a block that only the earlier model has, with its neighbours there.
  struct Removal {
    std::string path;
    std::string op;
    std::set<size_t> sources;  ///< These two are parts of the model that is drawn.
    std::set<size_t> readers;
    std::set<size_t> removed_sources;
  };

  std::map<size_t, Marks> parts;
  std::vector<bool> differentiated;  ///< By value of the network's graph; or else empty.
  double seconds = 0;                ///< Of all kernels, if they were timed.
  std::string caption;
  bool compares = false;  ///< Whether it shows how the model differs from an earlier one.
  std::vector<Removal> removals;
  std::vector<size_t> revealed;  ///< Parts to show whatever the depth.
};

/// One kernel that a backend made of the network.
struct DrawnKernel {
  std::string name;
  std::string implementation;
  std::vector<Provenance> origins;
  std::string layout;
  double seconds = 0;
};

/// The gradients and the updates in `step`, which is the network's training step.
Overlay training_overlay(const Network& network, const Graph& step);
/// Lists each kernel under the first of the nodes that it computes.
Overlay fused_overlay(const Network& network, const std::vector<DrawnKernel>& kernels);
/// Gives each kernel's time to that same node.
void add_times(Overlay& overlay, const Network& network, const std::vector<DrawnKernel>& kernels);

/// The work as rows of a table, with one row for each implementation and phase. Brief rows omit
/// implementations and layouts, and name a kernel by its first op.
std::vector<Diagram::Row> work_rows(const std::vector<const Overlay::Work*>& work, bool is_brief);

}  // namespace dagweft
