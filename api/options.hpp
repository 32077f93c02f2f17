#pragma once

#include <concepts>
#include <memory>
#include <source_location>

#include <dagweft/ir/types.hpp>
#include <dagweft/support/json.hpp>

namespace dagweft {

/// The caller's line, at which errors point. Leave it to its default.
class CallSite {
 public:
  CallSite() = default;
  /// For a caller in another language. The name must last as long as the call.
  CallSite(const char* file_name, uint32_t line) : file_name_(file_name), line_(line) {}
  CallSite(const std::source_location& place) : CallSite(place.file_name(), place.line()) {}
  static CallSite current(std::source_location place = std::source_location::current()) {
    return place;
  }

  const char* file_name() const { return file_name_; }
  uint32_t line() const { return line_; }

 private:
  const char* file_name_ = "";
  uint32_t line_ = 0;
};

/// Stands for a var, or computes with vars, as in a model file: `Expression{"4 * $width"}`.
struct Expression {
  std::string text;
};

/// An op or a block with its attributes, not yet applied to anything. The structs in `op` and
/// sealed blocks convert to it.
struct Op {
  std::string name;
  /// As in a model file, so keys such as `name` and `repeat` may stand here too.
  Object attributes = {};
  std::shared_ptr<const Json> definition = {};  ///< Of a block.
};

// The types of options. One that is left out is null, and so takes the default of the definition.
namespace option {

/// A float as it was typed: 0.1F becomes 0.1, which is the same float, and not 0.10000000149.
double as_typed(float value);
template <class T>
T as_typed(T value) {
  return value;
}

struct Any {
  Any() = default;
  Any(const Expression& expression) : json(expression.text) {}
  template <std::convertible_to<Json> T>
  Any(T value) : json(as_typed(std::move(value))) {}

  Json json;
};

template <class T>
concept Whole = std::integral<T> && !std::same_as<T, bool>;
template <class T>
concept Real = Whole<T> || std::floating_point<T>;
template <class T>
concept Wordy = std::convertible_to<T, std::string_view>;

/// Takes only the values that convert to `Item` without loss of meaning.
template <class Item>
struct One {
  template <class T>
  static constexpr bool takes = std::same_as<Item, bool>      ? std::same_as<T, bool>
                                : std::same_as<Item, int64_t> ? Whole<T>
                                : std::same_as<Item, double>  ? Real<T>
                                                              : Wordy<T>;

  One() = default;
  One(const Expression& expression) : json(expression.text) {}
  template <class T>
    requires takes<T>
  One(T value) : json(Item(as_typed(value))) {}
  One(DType dtype)
    requires std::same_as<Item, std::string>
      : json(to_string(dtype)) {}

  Json json;
};

/// One value, a list of them, or a word such as "same".
template <class Item>
struct Several : One<Item> {
  using One<Item>::One;
  Several() = default;
  Several(const char* word) { this->json = word; }
  Several(const std::vector<Item>& items) { this->json = items; }
  Several(std::initializer_list<One<Item>> items) {
    this->json = Json::List();
    for (const One<Item>& item : items) this->json.list().push_back(item.json);
  }
};

using Boolean = One<bool>;
using Integer = One<int64_t>;
using Number = One<double>;
using Text = One<std::string>;
using Integers = Several<int64_t>;
using Numbers = Several<double>;
using Texts = Several<std::string>;

/// Sizes and names of dimensions: `{"batch", 4}`.
struct Dims {
  Dims() = default;
  Dims(std::initializer_list<Any> dims) {
    for (const Any& dim : dims) json.list().push_back(dim.json);
  }
  Dims(const Sizes& sizes) : json(sizes) {}

  Json json = Json::List();
};

/// Leaving it out does not compile.
template <class Kind>
struct Required : Kind {
  using Kind::Kind;
  Required() = delete;
};

/// Without the members that are null.
Object given(std::initializer_list<Member> members);

}  // namespace option
}  // namespace dagweft
