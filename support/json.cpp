#include <dagweft/support/json.hpp>

#include <algorithm>
#include <stdexcept>

namespace dagweft {
namespace {

const Json& null_json() {
  static const Json null;
  return null;
}

[[noreturn]] void refuse_reading_as(const Json& json, const char* wanted) {
  const std::string found =
      json.is_null() ? "a value that is missing" : to_string(json).substr(0, 40);
  throw std::logic_error(found + " was read as " + wanted);
}

template <class T, class Variant>
auto& held_as(Variant& value, const Json& json, const char* wanted) {
  auto* const held = std::get_if<T>(&value);
  if (!held) refuse_reading_as(json, wanted);
  return *held;
}

}  // namespace

Object::Object() = default;
Object::Object(std::initializer_list<Member> members) : members_(members) {}
Object::Object(std::vector<Member> members) : members_(std::move(members)) {}
Object::Object(const Object& other) = default;
Object::Object(Object&& other) noexcept = default;
Object& Object::operator=(const Object& other) = default;
Object& Object::operator=(Object&& other) noexcept = default;
Object::~Object() = default;

const Member* Object::begin() const { return members_.data(); }
const Member* Object::end() const { return members_.data() + members_.size(); }
Member* Object::begin() { return members_.data(); }
Member* Object::end() { return members_.data() + members_.size(); }
size_t Object::size() const { return members_.size(); }

const Member* Object::find(std::string_view key) const {
  const Member* found = std::ranges::find(*this, key, &Member::key);
  return found == end() ? nullptr : found;
}

Member* Object::find(std::string_view key) {
  const auto found = std::ranges::find(members_, key, &Member::key);
  return found == members_.end() ? nullptr : &*found;
}

const Json& Object::operator[](std::string_view key) const {
  const Member* member = find(key);
  return member ? member->value : null_json();
}

Json& Object::set(std::string_view key, Json value) {
  if (Member* member = find(key)) return member->value = std::move(value);
  members_.push_back({.key = std::string(key), .value = std::move(value)});
  return members_.back().value;
}

void Object::erase(std::string_view key) {
  std::erase_if(members_, [&](const Member& member) { return member.key == key; });
}

bool Object::operator==(const Object& other) const {
  return std::ranges::equal(*this, other, [](const Member& a, const Member& b) {
    return a.key == b.key && a.value == b.value;
  });
}

Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(int64_t value) : value_(value) {}
Json::Json(double value) : value_(value) {}
Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(List value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

bool Json::boolean() const { return held_as<bool>(value_, *this, "true or false"); }
int64_t Json::integer() const { return held_as<int64_t>(value_, *this, "an integer"); }
const std::string& Json::text() const { return held_as<std::string>(value_, *this, "text"); }
const Json::List& Json::list() const { return held_as<List>(value_, *this, "a list"); }
Json::List& Json::list() { return held_as<List>(value_, *this, "a list"); }
const Object& Json::object() const { return held_as<Object>(value_, *this, "an object"); }
Object& Json::object() { return held_as<Object>(value_, *this, "an object"); }

double Json::number() const {
  return is_integer() ? static_cast<double>(integer()) : held_as<double>(value_, *this, "a number");
}

std::vector<int64_t> Json::integers() const {
  std::vector<int64_t> result;
  for (const Json& item : list()) result.push_back(item.integer());
  return result;
}

std::vector<double> Json::numbers() const {
  std::vector<double> result;
  for (const Json& item : list()) result.push_back(item.number());
  return result;
}

const Json& Json::operator[](std::string_view key) const {
  return is_object() ? object()[key] : null_json();
}

bool Json::operator==(const Json& other) const {
  if (is_number() && other.is_number() && is_integer() != other.is_integer()) {
    return number() == other.number();
  }
  return value_ == other.value_;
}

void place_at(Json& json, const Span& span) {
  json.span = span;
  if (json.is_list()) {
    for (Json& item : json.list()) place_at(item, span);
  }
  if (!json.is_object()) return;
  for (Member& member : json.object()) {
    member.key_span = span;
    place_at(member.value, span);
  }
}

Json with_infinity(const Json& json) {
  if (!json.is_text() || (json.text() != "inf" && json.text() != "-inf")) return json;
  Json number = std::stod(json.text());
  number.span = json.span;
  return number;
}

}  // namespace dagweft
