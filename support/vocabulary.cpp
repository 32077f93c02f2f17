#include <dagweft/support/vocabulary.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace dagweft {
namespace {

constinit Vocabulary chosen_vocabulary;

}  // namespace

std::string Vocabulary::load_weights_call(const std::vector<std::string_view>& nodes) {
  return fmt::format(R"(`load_weights(FILE, {{"{}"}})`)", fmt::join(nodes, R"(", ")"));
}

const Vocabulary& vocabulary() { return chosen_vocabulary; }

void set_vocabulary(const Vocabulary& words) { chosen_vocabulary = words; }

}  // namespace dagweft
