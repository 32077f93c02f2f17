#include <dagweft/api/options.hpp>

#include <fmt/format.h>

#include <charconv>

namespace dagweft::option {

double as_typed(float value) {
  const std::string shortest = fmt::to_string(value);
  double typed = value;
  std::from_chars(shortest.data(), shortest.data() + shortest.size(), typed);
  return static_cast<float>(typed) == value ? typed : value;
}

Object given(std::initializer_list<Member> members) {
  std::vector<Member> kept;
  for (const Member& member : members) {
    if (!member.value.is_null()) kept.push_back(member);
  }
  return Object(std::move(kept));
}

}  // namespace dagweft::option
