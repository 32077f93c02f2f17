#include <fmt/format.h>

#include <dagweft/fuzz/support/harness.hpp>
#include <dagweft/ir/formula.hpp>
#include <dagweft/support/diagnostic.hpp>

namespace {

int64_t value_of_var(std::string_view name) {
  if (name == "least") return INT64_MIN;
  return name == "most" ? INT64_MAX : std::ssize(name) - 1;
}

int64_t value_of(const std::string& text) {
  const auto source = std::make_shared<const dagweft::Source>("input", text);
  const dagweft::Span span{source, 0, static_cast<uint32_t>(text.size())};
  return dagweft::evaluate_expression(text, span, value_of_var);
}

}  // namespace

void dagweft::fuzz::try_input(std::string_view input) {
  is_expression(input);
  const int64_t value = value_of(std::string(input));
  require(value_of(fmt::format("({0}) // 7 * 7 + ({0}) % 7", input)) == value,
          "the quotient and the remainder make up the dividend");
}
