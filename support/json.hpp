#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <dagweft/support/source.hpp>

namespace dagweft {

class Json;
struct Member;

/// A JSON object that keeps its members in the order written.
class Object {
 public:
  // Out of line, here and in Json: inlined, a recursive type is costly to compile at every use.
  Object();
  Object(std::initializer_list<Member> members);
  explicit Object(std::vector<Member> members);
  Object(const Object& other);
  Object(Object&& other) noexcept;
  Object& operator=(const Object& other);
  Object& operator=(Object&& other) noexcept;
  ~Object();

  /// The member's value, or null if there is none.
  const Json& operator[](std::string_view key) const;
  const Member* find(std::string_view key) const;
  Member* find(std::string_view key);
  /// Replaces the member's value in place, or appends the member.
  Json& set(std::string_view key, Json value);
  void erase(std::string_view key);

  const Member* begin() const;
  const Member* end() const;
  Member* begin();
  Member* end();
  size_t size() const;
  bool empty() const { return size() == 0; }
  bool operator==(const Object& other) const;

 private:
  std::vector<Member> members_;
};

/// A JSON value that knows where it was written. Reading it as the wrong type is a logic error:
/// users' values pass through `read_fields` first.
class Json {
 public:
  using List = std::vector<Json>;

  Json();
  Json(bool value);
  Json(int64_t value);
  Json(double value);
  Json(const char* value);
  Json(std::string_view value);
  Json(std::string value);
  Json(List value);
  Json(Object value);
  template <std::integral T>
  Json(T value) : Json(static_cast<int64_t>(value)) {}
  template <class T>
  Json(const std::vector<T>& items) : Json(List(items.begin(), items.end())) {}
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_boolean() const { return std::holds_alternative<bool>(value_); }
  bool is_integer() const { return std::holds_alternative<int64_t>(value_); }
  bool is_number() const { return is_integer() || std::holds_alternative<double>(value_); }
  bool is_text() const { return std::holds_alternative<std::string>(value_); }
  bool is_list() const { return std::holds_alternative<List>(value_); }
  bool is_object() const { return std::holds_alternative<Object>(value_); }

  bool boolean() const;
  int64_t integer() const;
  double number() const;
  const std::string& text() const;
  const List& list() const;
  List& list();
  const Object& object() const;
  Object& object();
  std::vector<int64_t> integers() const;
  std::vector<double> numbers() const;

  /// The member's value; null if there is none, or if this is no object.
  const Json& operator[](std::string_view key) const;
  /// Compares values, wherever they were written.
  bool operator==(const Json& other) const;

  Span span;

 private:
  std::variant<std::monostate, bool, int64_t, double, std::string, List, Object> value_;
};

struct Member {
  std::string key;
  Json value;
  Span key_span = {};
};

inline constexpr size_t max_json_bytes = size_t{128} << 20;
inline constexpr size_t max_json_values = 10'000'000;
inline constexpr size_t max_json_depth = 64;

/// Throws an Error at the place of a syntax fault, a repeated key or the passing of a limit.
Json parse_json(Source source);

/// Says that the value, and all in it, was written at `span`.
void place_at(Json& json, const Span& span);

/// Reads the texts "inf" and "-inf" as numbers, and returns any other value as it is.
Json with_infinity(const Json& json);

/// On one line. JSON lacks numbers that are not finite, so they are the texts "inf", "-inf", "nan".
std::string to_string(const Json& json);

/// As a person would lay it out: what fits on a line stays on one. Ends with a newline.
std::string to_pretty_string(const Json& json);

}  // namespace dagweft
