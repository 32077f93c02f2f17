#pragma once

#include <map>
#include <span>

#include <dagweft/support/field.hpp>

// The keys of each kind of object in a model file. Where a key holds further objects, its field is
// of the kind `any`: they are checked one by one, once their vars have values.

namespace dagweft {

inline constexpr int64_t model_version = 1;

const Fields& model_fields();
const Fields& block_fields();
/// A block that is written in another file.
const Fields& block_file_fields();
const Fields& input_fields();
const Fields& parameter_fields();
const Fields& constant_fields();
/// The keys that any node may have, beside its op's attributes.
const Fields& node_fields();

/// The value of `key`, or else of a misspelling of it, so that one typo is one error.
const Json& section_of(const Json& written, std::string_view key, const Fields& fields);

/// The members of an object, and none of any other value.
const Object& members_of(const Json& json);

/// The items of a list; any other value but null stands for a list of one.
std::span<const Json> items_of(const Json& json);

/// How many values it holds, where a long text counts as many, and deep nesting as too many for a
/// var.
size_t weight_of(const Json& json, size_t depth = 0);

/// Names the nodes of one scope, given in the order written.
class DefaultNames {
 public:
  /// Its own name, or else `<op>_<n>`.
  std::string name_of(const Json& node);

 private:
  std::map<std::string, size_t> counts_;
};

/// Why a text cannot name a tensor; empty if it can.
std::string name_fault(std::string_view name, bool may_hold_colon = false);

/// What names the nodes of an op such as `my::softclip`, since a name cannot hold a colon.
std::string_view without_namespace(std::string_view op);

}  // namespace dagweft
