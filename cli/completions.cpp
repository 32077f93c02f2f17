// Scripts that complete the commands' names and options, made from the table that the parser reads.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iostream>

#include <dagweft/cli/command.hpp>

namespace dagweft::cli {
namespace {

bool takes_path(const Option& option) {
  constexpr std::array paths = {"DATA", "FILE", "MODEL", "RUN", "SOURCE"};
  return std::ranges::count(paths, option.value_name) > 0;
}

/// With a backslash before each of those characters.
std::string backslashed(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

/// One word, in all three shells.
std::string shell_word(std::string_view text) { return '"' + backslashed(text, "\"$\\") + '"'; }

std::vector<Command> completed_commands() {
  std::vector<Command> commands = all_commands();
  for (Command& command : commands) {
    command.options.push_back(flag_option("-h,--help", "List the options."));
    for (Option& option : command.options) std::erase(option.help, '`');
    std::erase(command.help, '`');
  }
  return commands;
}

std::string bash_value(const Option& option) {
  if (takes_path(option)) return "compopt -o default";
  return "offer=" + shell_word(fmt::to_string(fmt::join(option.choices, " ")));
}

std::string bash_branches(const Command& command) {
  std::string branches;
  std::vector<std::string> names;
  std::string positional = ":";
  for (const Option& option : command.options) {
    if (option.is_positional()) {
      positional = bash_value(option);
      continue;
    }
    for (const std::string& name : option.spellings()) {
      names.push_back(name);
      if (option.kind == Option::Kind::flag) continue;
      branches += fmt::format("    '{} {} '*) {} ;;\n", command.name, name, bash_value(option));
    }
  }
  return fmt::format("{0}    '{1} '*' -'*) offer=\"{2}\" ;;\n    '{1} '*) {3} ;;\n", branches,
                     command.name, fmt::join(names, " "), positional);
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string names;
  std::string branches;
  for (const Command& command : commands) {
    names += command.name + ' ';
    branches += bash_branches(command);
  }
  return fmt::format(R"sh(_dagweft() {{
  local offer= command=${{COMP_WORDS[1]}}
  ((COMP_CWORD > 1)) || command=
  case "$command $3 $2" in
    ' '*) offer="{}--help --version" ;;
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$2")
}}
complete -F _dagweft dagweft
)sh",
                     names, branches);
}

std::string zsh_specs(const Option& option) {
  std::string value;
  if (option.kind != Option::Kind::flag) {
    const std::string choices = fmt::format("({})", fmt::join(option.choices, " "));
    value = fmt::format(":{}:{}", option.value_name, takes_path(option) ? "_files" : choices);
  }
  if (option.is_positional()) return " \\\n      " + shell_word(value);
  std::string specs;
  for (const std::string& name : option.spellings()) {
    specs += " \\\n      " + shell_word(fmt::format("{}{}[{}]{}", option.repeats() ? "*" : "", name,
                                                    backslashed(option.help, "[]"), value));
  }
  return specs;
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string names;
  std::string branches;
  for (const Command& command : commands) {
    names += fmt::format("  {}\n", shell_word(command.name + ':' + command.help));
    branches += fmt::format("  {})\n    _arguments", command.name);
    for (const Option& option : command.options) branches += zsh_specs(option);
    branches += " ;;\n";
  }
  return fmt::format(R"sh(#compdef dagweft
local -a subcommands=(
{})
if ((CURRENT == 2)); then
  _describe command subcommands
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                     names, branches);
}

std::string fish_terms(const Option& option) {
  std::string terms;
  if (!option.is_positional()) {
    for (const std::string& name : option.spellings()) {
      terms += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    if (option.kind != Option::Kind::flag) terms += takes_path(option) ? " -r" : " -x";
  }
  if (takes_path(option)) terms += " -F";
  if (!option.choices.empty()) terms += fmt::format(" -a '{}'", fmt::join(option.choices, " "));
  return terms + " -d " + shell_word(option.help);
}

std::string fish_script(const std::vector<Command>& commands) {
  std::string script = R"sh(function __dagweft_runs
  set -l words (commandline -opc)
  test "$words[2]" = $argv[1]
end
complete -c dagweft -f
)sh";
  for (const Command& command : commands) {
    script += fmt::format("complete -c dagweft -n __fish_use_subcommand -a {} -d {}\n",
                          command.name, shell_word(command.help));
    for (const Option& option : command.options) {
      script += fmt::format("complete -c dagweft -n '__dagweft_runs {}'{}\n", command.name,
                            fish_terms(option));
    }
  }
  return script;
}

int run_completions(const Arguments& arguments) {
  const std::map<std::string, decltype(&bash_script)> writers = {
      {"bash", bash_script}, {"zsh", zsh_script}, {"fish", fish_script}};
  std::cout << writers.at(arguments.text("shell"))(completed_commands());
  return 0;
}

}  // namespace

Command completions_command() {
  Option shell = required_option("shell", "SHELL", "The shell to write it for.");
  shell.choices = {"bash", "zsh", "fish"};
  return {"completions", "Print a script that completes these commands.", {shell}, run_completions};
}

}  // namespace dagweft::cli
