#include <unistd.h>
#include <CLI/CLI.hpp>

#include <csignal>
#include <iostream>

#include <dagweft/api/jobs/reference.hpp>
#include <dagweft/cli/common.hpp>
#include <dagweft/cli/launched.hpp>
#include <dagweft/cli/misuse.hpp>
#include <dagweft/cli/out_of_memory.hpp>
#include <dagweft/support/cores.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/memory.hpp>
#include <dagweft/support/terminal_text.hpp>

namespace dagweft::cli {
namespace {

constexpr int fault_exit = 1;
constexpr int usage_exit = 2;

/// Empty if the value suits the kind.
std::string objection_to(const std::string& value, Option::Kind kind) {
  if (value.empty()) return "must not be empty";
  if (kind == Option::Kind::assignments) {
    const size_t equals = value.find('=');
    if (equals == 0 || equals == std::string::npos) return "`" + value + "` is not KEY=VALUE";
  }
  if (kind == Option::Kind::count || kind == Option::Kind::level) {
    const int least = kind == Option::Kind::count ? 1 : 0;
    const bool fits =
        value.size() <= 9 && value.find_first_not_of("0123456789") == std::string::npos;
    if (!fits || std::stoi(value) < least) {
      return "`" + value + "` is not a whole number from " + std::to_string(least);
    }
  }
  if (kind == Option::Kind::number) {
    char* end = nullptr;
    const double number = std::strtod(value.c_str(), &end);
    if (*end != 0 || !std::isnormal(number) || number < 0) {
      return "`" + value + "` is not a number above 0";
    }
  }
  return {};
}

void declare(CLI::App& parser, const Option& option, Arguments& arguments) {
  const auto store = [&arguments, key = option.key()](const std::vector<std::string>& values) {
    arguments.values[key] = values;
    return true;
  };
  if (option.kind == Option::Kind::flag) {
    parser.add_flag_callback(option.names, [store] { store({}); }, option.help);
    return;
  }
  CLI::Option* added = parser.add_option(option.names, CLI::callback_t(store), option.help);
  added->type_name(option.value_name)->required(option.required);
  added->check(
      [kind = option.kind](const std::string& value) { return objection_to(value, kind); });
  if (option.repeats()) added->take_all();
  if (!option.names.starts_with('-')) added->allow_extra_args(option.repeats());
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
}

int report(Code code, const std::string& message, const std::string& help = {}) {
  std::cerr << render({{.message = message, .help = help, .code = code}});
  return code == Code::usage ? usage_exit : fault_exit;
}

UsageError wrong_call(const Command& command, const CLI::App& own, const CLI::ParseError& error) {
  const auto found = std::ranges::find_if(command.options, [&](const Option& option) {
    return option.required && own.count(option.spellings().back()) == 0;
  });
  const Option* lacking = found == command.options.end() ? nullptr : &*found;
  const std::vector<std::string> strays = own.get_parent()->remaining(true);
  if (!strays.empty()) return stray_word_error(command, strays[0], lacking);
  if (lacking && dynamic_cast<const CLI::RequiredError*>(&error))
    return lacking_option_error(command, *lacking);
  return UsageError(error.what(), pointer_to_help(command));
}

int run_reporting_faults(const Command& command, const Arguments& arguments) {
  std::optional<PrintableFilter> on_terminal;
  if (isatty(STDOUT_FILENO) == 1) on_terminal.emplace(std::cout);
  try {
    const int exit_code = command.run(arguments);
    if (std::cout.flush() && std::fflush(stdout) == 0) return exit_code;
    return report(Code::file, "cannot write to standard output");
  } catch (const Error& error) {
    std::cerr << render(error.diagnostics());
    return fault_exit;
  } catch (const UsageError& error) {
    return report(Code::usage, error.what(), error.help);
  } catch (const std::bad_alloc&) {
    return report(Code::resources, out_of_memory_message(),
                  "`dagweft summary` shows what the model takes");
  } catch (const std::system_error& error) {
    return report(Code::file, error.what());
  }
}

int run_program(int count, char** words) {
  CLI::App parser("Checks, draws and trains neural networks that are described as graphs.",
                  "dagweft");
  parser.set_version_flag("--version", version_text);
  parser.require_subcommand(1);
  const std::vector<Command> commands = all_commands();
  std::vector<std::string_view> names;
  Arguments arguments;
  for (const Command& command : commands) {
    names.push_back(command.name);
    CLI::App& own = *parser.add_subcommand(command.name, command.help);
    for (const Option& option : command.options) declare(own, option, arguments);
  }

  const auto chosen = [&]() -> const Command& {
    return *std::ranges::find(commands, parser.get_subcommands()[0]->get_name(), &Command::name);
  };
  try {
    parser.parse(count, words);
  } catch (const CLI::Success& request) {
    return parser.exit(request);
  } catch (const CLI::ParseError& error) {
    if (!parser.get_subcommands().empty()) {
      const UsageError fault = wrong_call(chosen(), *parser.get_subcommands()[0], error);
      return report(Code::usage, fault.what(), fault.help);
    }
    const std::string near = count > 1 ? suggest(words[1], names) : "";
    if (near.empty()) std::cerr << parser.help();
    if (count == 1) return usage_exit;
    return report(Code::usage, "unknown command `" + std::string(words[1]) + "`", near);
  }
  return run_reporting_faults(chosen(), arguments);
}

}  // namespace
}  // namespace dagweft::cli

int main(int count, char** words) {
  // Past a limit on file size, a write then fails with a message, as it does on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  dagweft::cli::save_address_space();
  dagweft::cli::use_command_line_vocabulary();
  // Under OMP_PROC_BIND, the main threads of all trainings on a host would share its first core.
  dagweft::run_on_cores(dagweft::allowed_cores());
  try {
    return dagweft::cli::run_as_launched(count > 1 ? words[1] : "",
                                         [&] { return dagweft::cli::run_program(count, words); });
  } catch (const dagweft::Error& error) {
    std::cerr << render(error.diagnostics());
    return dagweft::cli::fault_exit;
  } catch (const std::exception& error) {
    dagweft::cli::exit_if_out_of_memory();
    std::cerr << "error: a fault in dagweft itself: " << error.what() << '\n';
    return dagweft::cli::fault_exit;
  }
}
