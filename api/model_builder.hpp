#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include <dagweft/api/module.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/op.hpp>

namespace dagweft {

Span span_at(CallSite site);
/// The value, as if it were written at that line.
Json written_at(Json value, const Span& span);
/// Sets a member as if its key and value were written there.
Json& set_at(Object& object, std::string_view key, Json value, const Span& span);

/// A document under construction. Its items refer to each other by name, as in a file.
class ModelBuilder {
 public:
  /// An input, a parameter, a constant or a node.
  struct Item {
    TensorKind kind;
    std::string name;
    Json written;  ///< As the document will hold it, but for a join.
    bool is_wired = false;
    std::optional<Join> join;
    bool is_referenced = false;  ///< If not, renaming it need look at no other item.
    Types types;
    uint64_t typed_in = 0;  ///< The `shape_epoch_` in which `types` held.
  };

  /// One output of an item.
  struct Slot {
    size_t item;
    size_t output = 0;
    bool operator==(const Slot& other) const = default;
  };

  ModelBuilder() = default;
  /// The document must have no fault.
  explicit ModelBuilder(const Document& document);

  // Edits. Each throws an Error, and changes nothing, if it is refused.
  size_t declare(TensorKind kind, std::string_view name, Object settings, const Span& span);
  /// Null `inputs` mean the node above. It is checked at once if their types are at hand.
  size_t add_node(size_t position, const Op& op, Json inputs, const Span& span);
  void define_block(const Op& op, const Span& span);
  void connect(Slot parent, size_t child, const Span& span);
  void rename(size_t item, std::string_view name, const Span& span);
  /// The item, or the sections that hold no items, for the caller to change.
  Item& edit(size_t item, const Span& span);
  Object& edit_settings(const Span& span);
  void forget_types();
  /// The slot's name, for another item to hold.
  Json refer_to(Slot slot, const Span& span);

  const Item& item(size_t index) const { return items_[index]; }
  const std::vector<size_t>& nodes() const { return nodes_; }
  const Object& settings() const { return settings_; }
  /// Changes with every edit.
  uint64_t version() const { return version_; }
  std::string name_of(Slot slot) const;
  std::optional<Slot> find(std::string_view reference) const;
  std::vector<std::string_view> names() const;
  /// Empty where only shapes can tell, as for `split`.
  std::vector<std::string> output_names(size_t item) const;
  /// Names and numbers, with the default filled in.
  Json::List inputs_of(size_t node) const;
  /// Those that were marked, or else inferred.
  Json::List outputs() const;
  /// The definition of the block that a node uses; null for an op.
  const Json& block_of(size_t node) const;

  Document document() const;
  /// Without the items that the outputs do not need, and without `train` and `data`.
  ModelBuilder pruned() const;

  /// Whether every input has a shape.
  bool can_have_types() const;
  /// Empty if a fault or a missing shape keeps them unknown.
  const Types& types_of(size_t item);
  /// What the validator makes of the whole.
  const Network& network();

  bool is_block = false;
  /// What a block was sealed as.
  std::shared_ptr<const Json> definition;

 private:
  void begin_edit(const Span& span);
  void require_free_name(std::string_view name, const Span& span) const;
  std::string default_name(std::string_view op);
  size_t push(Item item, size_t position);
  void pop(size_t position);
  void append_node(Json::List& nodes, const Item& node) const;
  std::vector<Json> undeclared_inputs() const;

  bool has_types(size_t item) const { return items_[item].typed_in == shape_epoch_; }
  /// Finds the new item's types, if that can be done yet. Throws an Error if it is at fault.
  void settle(size_t item);
  bool add_operands(size_t node, Object& fragment, BuildOptions& options) const;

  std::deque<Item> items_;
  std::vector<size_t> nodes_;
  std::unordered_map<std::string, size_t> by_name_;
  std::unordered_map<std::string, size_t> unnamed_counts_;
  std::set<std::string> dimension_names_;
  std::map<std::string, int64_t, std::less<>> sizes_;  ///< That the items' types rest on.
  Object settings_;
  std::filesystem::path directory_;
  bool has_shapeless_input_ = false;
  bool refers_by_name_ = false;
  uint64_t version_ = 1;
  uint64_t shape_epoch_ = 1;
  std::shared_ptr<const Network> network_;  ///< Null after an edit.
};

/// The items of the nodes, each after those that it needs. Throws an Error if there is no order.
std::vector<size_t> topological_order(const ModelBuilder& builder);
std::string to_text(ModelBuilder& builder);

/// The key of the section that declares items of that kind.
std::string_view section_key(TensorKind kind);

}  // namespace dagweft
