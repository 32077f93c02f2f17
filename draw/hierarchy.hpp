#pragma once

#include <dagweft/draw/grouping.hpp>
#include <dagweft/ir/model/part_footprint.hpp>

namespace dagweft {

/// Something that a picture can show as a box: a part, or a group of parts.
struct Item {
  BranchKind kind;
  const LayerInstance* part = nullptr;  ///< Null for a group that the user did not declare.
  std::string id;                       ///< A part's is its path.
  std::string path;
  std::string title;  ///< Its name within its block.
  size_t parent = 0;
  size_t end = 0;  ///< Past the last item that it holds.
  // With all that it holds.
  int64_t nodes = 0;
  int64_t parameters = 0;
  double flops = 0;
};

/// The tree of `group_parts`, as a list in which an item comes before what it holds, and after what
/// it reads. The first is the model. Refers to the network.
class Hierarchy {
 public:
  explicit Hierarchy(const Network& network);

  const Item& operator[](size_t item) const { return items_[item]; }
  size_t size() const { return items_.size(); }
  size_t item_of(size_t part) const { return items_of_parts_[part]; }
  std::vector<size_t> children(size_t item) const;
  /// Its children, with each section replaced by its contents. For a repeat, these are its copies.
  std::vector<size_t> members(size_t item) const;

 private:
  void add(const Branch& branch, size_t parent, std::string_view prefix);
  void name_section(size_t section);

  const Network& network_;
  std::vector<PartFootprint> footprints_;
  std::vector<Item> items_;
  std::vector<size_t> items_of_parts_;
  std::map<std::string, int> group_counts_;  ///< By path, since a name may come back.
};

}  // namespace dagweft
