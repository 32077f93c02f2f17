#pragma once

#include <map>

#include <dagweft/ir/model/validator/reporter.hpp>

namespace dagweft::validator {

/// Whether `Vars::substitute` would change the value.
bool mentions_vars(const Json& json);

/// The vars of a model, or of one use of a block.
class Vars {
 public:
  /// Each var that `defaults` declares takes its value from `given` if that has one. Defaults may
  /// use each other, in any order, and the vars of `outer`.
  Vars(const Object& defaults, const Object& given, Vars* outer, Reporter& reporter);

  /// The value with each expression in it replaced. One that is at fault stays, and is muted.
  /// A plain `$name` has the span of the var's value, so a wrong value is blamed where it stands.
  Json substitute(const Json& json);
  /// In the order declared.
  Object values() const;

 private:
  enum class State { written, resolving, resolved };
  struct Var {
    Json value;
    State state;
  };

  Json evaluate(const Json& expression);
  const Json& value_of(std::string_view name, const Span& use);
  const Json& item_of(std::string_view indexed, const Span& use);
  void count_copy(std::string_view name, const Json& value, const Span& use);
  int64_t integer_of(std::string_view name, const Span& use);
  void resolve(std::string_view name, Var& var);
  Error unknown_var(std::string_view name, const Span& use) const;

  const Object& defaults_;
  std::map<std::string_view, Var> vars_;
  std::vector<std::string_view> resolving_;
  Vars* outer_;
  Reporter& reporter_;
  size_t copied_values_ = 0;  ///< Counted in the model's vars, for all.
};

}  // namespace dagweft::validator
