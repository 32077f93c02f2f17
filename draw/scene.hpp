#pragma once

#include <dagweft/draw/faults.hpp>
#include <dagweft/draw/hierarchy.hpp>
#include <dagweft/draw/views.hpp>

namespace dagweft {

/// What every picture of one model is drawn from. Refers to the network and the overlay.
class Scene {
 public:
  Scene(const Network& model, const Overlay& additions);

  /// One of the model's outputs, and the node that gives it.
  struct Exit {
    std::string name;
    LayerInstance::Link link;
  };

  const Overlay::Marks& marks(size_t item) const;
  /// Of the item and all that it holds.
  double seconds(size_t item) const {
    return seconds_before_[items[item].end] - seconds_before_[item];
  }
  std::vector<Diagram::Row> rows(size_t item) const;
  bool shares_weights(size_t item) const;
  /// Its op, or what stands for one.
  std::string op_caption(size_t item) const;
  Diagram::Box box(size_t item) const;
  Diagram::Box removal_box(size_t removal) const;
  Diagram::Group frame(size_t item, bool is_sample) const;
  /// The type of the tensor, after the output's name unless it is the first.
  std::string link_caption(const LayerInstance::Link& link) const;

  const Network& network;
  const Overlay& overlay;
  const Hierarchy items;
  const std::vector<Fault> faults;
  std::vector<Exit> exits;
  /// By part and output, the last item to read it. The model's outputs are read after them all.
  std::vector<std::map<size_t, size_t>> last_readers;

 private:
  void find_exits();
  void mark_change(Diagram::Box& box, size_t item) const;
  Diagram::Look look_of(size_t item) const;
  std::string weights_caption(size_t item) const;
  std::string contents_caption(size_t item) const;

  std::vector<double> seconds_before_;
  std::map<const Origin*, bool> computes_;  ///< Whether its nodes do more than move elements.
};

/// A diagram, and the item that each of its boxes and groups shows, if any.
struct SceneDiagram {
  Diagram diagram;
  std::vector<size_t> box_items;  ///< Of the first boxes. The rest are ends and messages.
  std::vector<size_t> group_items;
};

/// Of what the item `root` holds.
SceneDiagram picture_of(const Scene& scene, size_t root, const DrawOptions& options);

}  // namespace dagweft
