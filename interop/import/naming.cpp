#include <dagweft/interop/import/naming.hpp>

#include <algorithm>
#include <ranges>

#include <dagweft/ir/op.hpp>

namespace dagweft::importer {
namespace {

constexpr size_t longest_path = 200;

/// The module whose parameter one of the weights is named as.
std::string owner_of_weights(const Step& step) {
  for (const Weight& weight : step.weights) {
    if (const std::string_view module = module_of(weight); !module.empty())
      return path_from(module);
  }
  return "";
}

/// `conv1_w_0` and `conv1_b_0` belong to `conv1`.
std::string stem_of_weights(const Step& step) {
  if (step.weights.empty()) return "";
  const std::string_view first = step.weights[0].values.path();
  std::string_view stem = first;
  for (const Weight& weight : step.weights) {
    const std::string_view other = weight.values.path();
    if (!other.empty()) stem = {stem.begin(), std::ranges::mismatch(stem, other).in1};
  }
  if (stem != first) stem = stem.substr(0, stem.find_last_of("_./") + 1);
  return path_from(stem.substr(0, stem.find_last_not_of('_') + 1));
}

}  // namespace

std::string module_around(const OnnxNode& node) {
  if (!node.module.empty()) return path_from(node.module);
  std::string path;
  std::string_view last;
  const std::string_view name = node.name;
  for (const auto part : std::views::split(name.substr(0, name.rfind('/') + 1), '/')) {
    const std::string_view segment(part.begin(), part.end());
    const bool repeats = segment.starts_with(last) && segment.substr(last.size()).starts_with('.');
    path.append(".").append(segment.substr(repeats ? last.size() + 1 : 0));
    last = segment;
  }
  return path_from(path);
}

std::string path_from(std::string_view name) {
  std::string path;
  for (const char letter : name.substr(0, longest_path)) {
    if (letter != '.' && letter != '/') {
      path += std::isalnum(static_cast<unsigned char>(letter)) || letter == '-' ? letter : '_';
    } else if (!path.empty() && path.back() != '.') {
      path += '.';
    }
  }
  return path.substr(0, path.find_last_not_of('.') + 1);
}

std::vector<std::string> natural_names(const std::vector<const Step*>& steps,
                                       const Owners& owners) {
  std::vector<std::string> modules;
  std::map<std::string, int64_t> steps_within;
  for (const Step* step : steps) {
    std::string module = owners.contains(step) ? "" : owner_of_weights(*step);
    if (module.empty()) module = module_around(*step->origin);
    if (module.empty()) module = stem_of_weights(*step);
    for (size_t end = module.size(); end != std::string::npos && end > 0;
         end = module.rfind('.', end - 1)) {
      ++steps_within[module.substr(0, end)];
    }
    modules.push_back(std::move(module));
  }
  std::vector<std::string> names;
  std::map<std::string, int64_t> unnamed;
  for (size_t index = 0; index < steps.size(); ++index) {
    const Step& step = *steps[index];
    const std::string& module = modules[index];
    const std::string kind(step.purpose.empty() ? name_of(step.op) : step.purpose);
    if (module.empty()) {
      // Not `relu_0`, which an unnamed node that the user adds would also be called.
      names.push_back(fmt::format("{}-{}", kind, unnamed[kind]++));
    } else {
      names.push_back(!step.weights.empty() || steps_within[module] == 1
                          ? module
                          : fmt::format("{}.{}", module, kind));
    }
  }
  return names;
}

}  // namespace dagweft::importer
