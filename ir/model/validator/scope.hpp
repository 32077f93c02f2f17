#pragma once

#include <map>

#include <dagweft/ir/model/sections.hpp>
#include <dagweft/ir/model/validator/name_table.hpp>
#include <dagweft/ir/model/validator/reporter.hpp>

namespace dagweft::validator {

/// An item of `inputs`, `after` or `outputs`.
struct Reference {
  enum class Kind { entry, number, faulty };

  Kind kind = Kind::faulty;
  const Json* written = nullptr;  ///< Null if it was left to the default.
  size_t entry = 0;
  std::string_view output;    ///< What follows the colon.
  bool closes_cycle = false;  ///< Then it is faulty, but `entry` still holds.
};

/// Something that has a name in a scope. Every node is of the kind `op` here.
struct Entry {
  LayerInstance::Kind kind;
  std::string name;
  Span name_span;
  const Json* written;
  std::vector<Reference> inputs;
  std::vector<Reference> after;
  bool faulty = false;
};

/// A model or a block, with its names resolved and its nodes put in order: all that holds for every
/// use of it. It points into the JSON that it was read from.
struct Scope {
  /// Reads a model, whose blocks are given apart because other files' have been copied in.
  Scope(const Json& model, const Json& inlined_blocks, Reporter& reporter);
  Scope(const Member& block, const Scope& outer_scope, Reporter& reporter);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  /// Reports a name that means nothing here.
  Reference resolve(const Json& text, Reporter& reporter) const;
  /// Null if nothing here has that name.
  const Entry* find_entry(std::string_view entry_name) const;
  /// Looks outward from here.
  const Scope* find_block(std::string_view block_name) const;
  /// Whether a use of this block gives that key to one of its vars.
  bool has_var(std::string_view key) const;
  std::vector<std::string_view> visible_block_names() const;
  const Json& section(std::string_view key) const;

  const Json& written;
  std::string_view name;  ///< Empty for the model.
  Span name_span;
  const Scope* outer = nullptr;
  std::vector<Entry> entries;  ///< Inputs, parameters, constants, then nodes as written.
  size_t input_count = 0;
  size_t optional_input_count = 0;  ///< The last of them.
  std::vector<size_t> order;        ///< Each entry after those that it needs.
  std::vector<Reference> outputs;
  std::map<std::string_view, std::unique_ptr<Scope>> blocks;
  std::optional<Entry> backward;  ///< The node that gives the gradients of a block's inputs.
  /// Its inputs or nodes could not be read, so nothing can be said of its uses.
  bool faulty = false;

 private:
  void read(const Json& block_section, Reporter& reporter);
  void check_vars(Reporter& reporter) const;
  void add_block_inputs(Reporter& reporter);
  void add_declarations(LayerInstance::Kind kind, std::string_view key, Reporter& reporter);
  void add_backward(Reporter& reporter);
  void add_nodes(Reporter& reporter);
  /// Other tools name a model's inputs and outputs like `input:0`, and those names must be kept.
  bool has_outside_colon(const Entry& entry) const;
  void index_names(Reporter& reporter);
  void link(size_t node, Reporter& reporter);
  Reference resolve_input(const Json& item, Reporter& reporter) const;
  void report_unknown(std::string_view unknown, const Span& span, Reporter& reporter) const;

  Json backward_node_;
  NameTable by_name_;
  mutable std::set<std::string_view> unknown_names_;
};

/// Sorts the entries so that each follows those that it needs, and otherwise stays as written.
/// Reports each cycle, and marks the reference that closes it as faulty.
std::vector<size_t> order_entries(std::vector<Entry>& entries, Reporter& reporter);

}  // namespace dagweft::validator
