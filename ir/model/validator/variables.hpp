#pragma once

#include <dagweft/ir/model/validator/outline.hpp>

namespace dagweft::validator {

/// Throws OpError if a tensor would be over the limits of size.
void require_within_limits(const TensorType& type, Constraints& constraints);

/// A network's parameters and buffers, by path. Whichever of the parts that share one comes first
/// makes it.
class Variables {
 public:
  Variables(Outline& outline, Network& network, Reporter& reporter)
      : outline_(outline), graph_(network.graph), train_(network.train), reporter_(reporter) {}

  /// These throw an OpError or an Error if the variable cannot be had. `name` is empty for a part
  /// that is itself the variable.
  Expr parameter(size_t part, std::string_view name, const Shape& shape, const Json& init);
  /// Its latest value.
  Expr buffer(size_t part, std::string_view name, const TensorType& type, const Json& init);
  void update(size_t part, std::string_view name, Expr value);

  /// Records the updates in the graph, and reports each `share` or `init` that met no parameter.
  void finish();

 private:
  struct Variable {
    std::string path;
    Value initial;
    Value latest;
    size_t owner;
    size_t maker;  ///< The owner as soon as that has asked for it.
  };

  std::string path_of(size_t part, std::string_view name) const;
  Variable& obtain(size_t part, std::string_view name, const TensorType& type, Object attributes);
  Value make(size_t owner, const std::string& path, const TensorType& type, Object attributes);
  void check_sharers();
  void check_initializers();

  Outline& outline_;
  Graph& graph_;
  const Object& train_;
  Reporter& reporter_;
  std::deque<Variable> variables_;
  NameTable by_path_;
};

}  // namespace dagweft::validator
