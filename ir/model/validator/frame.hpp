#pragma once

#include <dagweft/ir/model/validator/outline.hpp>

namespace dagweft::validator {

/// The model, or one use of a block, while it is being expanded: what its names stand for.
class Frame {
 public:
  Frame(const Scope& model, Vars& model_vars, const Outline& outline, Reporter& reporter);
  /// `use` is the block's part, which an unused block lacks.
  Frame(const Scope& block, Vars& block_vars, Frame& caller, std::optional<size_t> use);

  /// Reports an output that the node does not have, and a var that is no number.
  Argument operand(const Reference& reference);
  /// For a block's input, the part that was passed in.
  std::optional<size_t> part_of(const Reference& reference);
  bool is_absent(const Reference& reference) const;
  std::string name_of(const Reference& reference) const;
  /// The frame of the scope in which the block is defined.
  Frame& around(const Scope& block);

  const Scope& scope;
  Vars& vars;
  std::optional<size_t> holder;
  std::string prefix;                        ///< Of its parts' paths.
  std::vector<Argument> inputs;              ///< Of a block; empty if its use is at fault.
  std::vector<std::optional<size_t>> parts;  ///< Of each entry but a block's inputs.
  /// What each entry that is no part stands for: an input left out, or a node left out.
  std::map<size_t, Argument> left_out;

 private:
  Argument number(const Json& written);
  Argument output_of(size_t part, const Reference& reference);
  std::optional<size_t> choose(const Reference& reference,
                               const std::vector<std::string_view>& names, size_t count);

  Frame* caller_ = nullptr;
  const Outline& outline_;
  Reporter& reporter_;
};

}  // namespace dagweft::validator
