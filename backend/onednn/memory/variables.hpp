#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <dagweft/backend/onednn/layout.hpp>
#include <dagweft/backend/onednn/memory/pages.hpp>
#include <dagweft/ir/array.hpp>
#include <dagweft/ir/graph.hpp>

namespace dagweft::onednn {

/// A variable lives in the layout that its first reader asks for, and is plain only when copied
/// out.
class Variable {
 public:
  Variable(TensorType type, std::byte* address) : type_(std::move(type)), address_(address) {}

  const TensorType& type() const { return type_; }
  std::byte* address() const { return address_; }
  const std::optional<Layout>& layout() const { return layout_; }
  /// Fixes the layout for good, unless it is fixed already, and returns it.
  const Layout& settle(const Layout& wanted);

  void write(const Array& values);
  Array read() const;

  uint64_t revision = 0;  ///< The one that last changed it.

 private:
  Sizes strides() const;

  TensorType type_;
  std::byte* address_;
  std::optional<Layout> layout_;
  bool written_ = false;
};

class Variables {
 public:
  static constexpr uint64_t first_revision = 1;

  /// Makes it, as zeros, if it is new. Throws an Error if it exists with another type.
  Variable& declare(std::string_view name, const Sizes& shape, DType dtype);
  Variable& declare(const Graph& graph, const Node& variable);
  /// Throws an Error if there is none.
  const Variable& at(std::string_view name) const;

  /// Grows with each change, so that a program can tell what it must set up again.
  uint64_t revision() const { return revision_; }
  void record_change(Variable& variable) { variable.revision = ++revision_; }

 private:
  std::byte* allocate(int64_t bytes);

  std::map<std::string, Variable, std::less<>> variables_;
  std::vector<Pages> chunks_;
  int64_t used_ = 0;  ///< Of the last chunk.
  std::atomic<uint64_t> revision_ = first_revision;
};

}  // namespace dagweft::onednn
