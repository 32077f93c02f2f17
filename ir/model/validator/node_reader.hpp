#pragma once

#include <unordered_map>

#include <dagweft/ir/model/validator/outline.hpp>

namespace dagweft::validator {

/// A node with its vars replaced and its keys checked.
struct CheckedNode {
  std::string op_name;
  const OpDef* op = nullptr;
  const Scope* block = nullptr;
  Object keys;        ///< Those that any node may have, with `init` in canonical form.
  Object attributes;  ///< The op's, or the block's vars.
  bool faulty = false;
};

class NodeReader {
 public:
  explicit NodeReader(Reporter& reporter) : reporter_(reporter) {}

  /// `input_count` leaves out those of the entry's last inputs that are absent.
  CheckedNode read(const Entry& entry, size_t input_count, const Scope& scope, Vars& vars);
  /// Whether the node's `if` leaves it out.
  bool is_switched_off(const Entry& entry, const Scope& scope, Vars& vars);

 private:
  bool find_op(const Json& node, const Scope& scope, CheckedNode& checked);
  const Fields& fields_of(const CheckedNode& checked);
  void check_initializers(Json& init);
  void check_magnitudes(const CheckedNode& checked);
  void check_input_count(const Entry& entry, size_t count, const CheckedNode& checked);

  Reporter& reporter_;
  std::unordered_map<const void*, Fields> fields_;  ///< By op or block.
};

/// Whether a node can go without inputs, in which case it does not read the node above.
bool takes_no_inputs(const CheckedNode& node);

}  // namespace dagweft::validator
