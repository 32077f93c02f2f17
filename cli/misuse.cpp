#include <dagweft/cli/misuse.hpp>

#include <fmt/format.h>

#include <algorithm>

#include <dagweft/api/jobs/reference.hpp>

namespace dagweft::cli {
namespace {

/// `name` has no dashes in front.
std::string advice_on_option(const Command& command, const std::string& name) {
  std::vector<std::string> known;
  for (const Option& option : command.options) {
    if (!option.is_positional()) known.push_back(option.key());
  }
  std::string_view meant = nearest(name, {known.begin(), known.end()});
  for (const std::string& key : known) {
    if (name.size() > 2 && (key.starts_with(name) || name.starts_with(key))) meant = key;
  }
  if (!meant.empty()) return fmt::format("did you mean `--{}`?", meant);
  const std::string setting = name == "data" ? "data.train" : path_of_setting(name);
  if (setting.empty() || std::ranges::count(known, "set") == 0) return pointer_to_help(command);
  return fmt::format("write `--set {}=VALUE`", setting);
}

}  // namespace

UsageError stray_word_error(const Command& command, const std::string& word,
                            const Option* lacking) {
  if (const size_t start = word.find_first_not_of('-'); start > 0 && start != std::string::npos) {
    const std::string option = word.substr(0, word.find('='));
    return UsageError(fmt::format("`{}` has no option `{}`", command.name, option),
                      advice_on_option(command, option.substr(start)));
  }
  std::string help = pointer_to_help(command);
  if (word.find('=') != std::string::npos) help = "each setting needs a `--set` of its own";
  if (lacking) help = fmt::format("did you mean `--{} {}`?", lacking->key(), word);
  return UsageError(fmt::format("`{}` does not expect `{}`", command.name, word), help);
}

UsageError lacking_option_error(const Command& command, const Option& lacking) {
  const std::string written = lacking.is_positional()
                                  ? lacking.value_name
                                  : fmt::format("--{} {}", lacking.key(), lacking.value_name);
  return UsageError(fmt::format("`{}` needs {}", command.name, written),
                    fmt::format("{}: {}", lacking.value_name, lacking.help));
}

std::string pointer_to_help(const Command& command) {
  return fmt::format("see `dagweft {} --help`", command.name);
}

}  // namespace dagweft::cli
