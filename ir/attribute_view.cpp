#include <dagweft/ir/attribute_view.hpp>

#include <algorithm>
#include <stdexcept>

namespace dagweft {

int AttributeView::index_among(const Json& value, std::initializer_list<std::string_view> words) {
  const auto* found = std::ranges::find(words, value.text());
  if (found == words.end()) throw std::logic_error("an attribute cannot be " + to_string(value));
  return static_cast<int>(found - words.begin());
}

}  // namespace dagweft
