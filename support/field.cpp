#include <dagweft/support/field.hpp>

#include <stdexcept>

namespace dagweft {
namespace {

using Kind = Field::Kind;
using Text = std::string_view;

bool is_list(Kind kind) {
  return kind == Kind::integers || kind == Kind::numbers || kind == Kind::texts;
}

Json canonical(Json value, const Field& field) {
  const bool is_word = value.is_text() && field.kind != Kind::texts;
  if (!is_list(field.kind) || value.is_list() || is_word) return value;
  Json list = Json::List{value};
  list.span = value.span;
  return list;
}

}  // namespace

Field Field::boolean(Text name, Text doc) { return {name, doc, Kind::boolean}; }
Field Field::integer(Text name, Text doc) { return {name, doc, Kind::integer}; }
Field Field::number(Text name, Text doc) { return {name, doc, Kind::number}; }
Field Field::text(Text name, Text doc) { return {name, doc, Kind::text}; }
Field Field::integers(Text name, Text doc) { return {name, doc, Kind::integers}; }
Field Field::numbers(Text name, Text doc) { return {name, doc, Kind::numbers}; }
Field Field::texts(Text name, Text doc) { return {name, doc, Kind::texts}; }
Field Field::shape(Text name, Text doc) { return {name, doc, Kind::shape}; }
Field Field::any(Text name, Text doc) { return {name, doc, Kind::any}; }

Field Field::object(Text name, Text doc, Fields members) {
  return {name, doc, Kind::object, std::move(members)};
}

Field Field::map(Text name, Text doc, Fields members) {
  return {name, doc, Kind::map, std::move(members)};
}

Field Field::typed(Text name, Text doc, Fields types) {
  return {name, doc, Kind::typed, std::move(types)};
}

Field&& Field::required() && {
  is_required = true;
  return std::move(*this);
}

Field&& Field::defaults_to(Json value) && {
  fallback = canonical(std::move(value), *this);
  return std::move(*this);
}

Field&& Field::at_least(double bound) && {
  minimum = {.value = bound, .inclusive = true};
  return std::move(*this);
}

Field&& Field::above(double bound) && {
  minimum = {.value = bound, .inclusive = false};
  return std::move(*this);
}

Field&& Field::at_most(double bound) && {
  maximum = {.value = bound, .inclusive = true};
  return std::move(*this);
}

Field&& Field::below(double bound) && {
  maximum = {.value = bound, .inclusive = false};
  return std::move(*this);
}

Field&& Field::one_of(std::vector<Text> words) && {
  choices = std::move(words);
  return std::move(*this);
}

Field&& Field::or_formula() && {
  may_be_formula = true;
  return std::move(*this);
}

Field&& Field::or_by_name() && {
  may_be_by_name = true;
  return std::move(*this);
}

Object with_defaults(Object values, const Fields& fields) {
  std::vector<Member> members;
  members.reserve(fields.size());
  size_t used = 0;
  for (const Field& field : fields) {
    Member* given = values.find(field.name);
    used += given != nullptr;
    if (given && !given->value.is_null()) {
      given->value = canonical(std::move(given->value), field);
      members.push_back(std::move(*given));
    } else if (field.is_required) {
      throw std::logic_error("missing attribute " + std::string(field.name));
    } else if (!field.fallback.is_null()) {
      members.push_back({.key = std::string(field.name), .value = field.fallback});
    }
  }
  if (used != values.size()) throw std::logic_error("an attribute has no field");
  return Object(std::move(members));
}

}  // namespace dagweft
