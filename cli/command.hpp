#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <dagweft/api/jobs/job.hpp>

// Commands declare their arguments as plain data. Only main.cpp sees the parser's heavy header.

namespace dagweft::cli {

struct Option {
  enum class Kind {
    flag,
    text,
    texts,        ///< Any number of times.
    count,        ///< An integer from 1.
    level,        ///< An integer from 0.
    number,       ///< Above 0.
    assignments,  ///< `KEY=VALUE`, any number of times.
  };

  /// `--name` or `-n,--name`; a bare word is a positional argument.
  std::string names;
  std::string value_name;  ///< For the help, such as `FILE`.
  std::string help;
  Kind kind = Kind::text;
  bool required = false;
  std::vector<std::string> choices;

  std::vector<std::string> spellings() const;
  /// Its last name without dashes.
  std::string key() const;
  bool is_positional() const { return !names.starts_with('-'); }
  bool repeats() const { return kind == Kind::texts || kind == Kind::assignments; }
};

Option flag_option(std::string names, std::string help);
Option required_option(std::string names, std::string value_name, std::string help);

/// What was given, by each option's key. It has passed the kind's check.
struct Arguments {
  std::map<std::string, std::vector<std::string>, std::less<>> values;

  bool has(std::string_view name) const { return values.contains(name); }
  std::vector<std::string> all(std::string_view name) const;
  std::string text(std::string_view name, std::string_view fallback = {}) const;
  double number(std::string_view name, double fallback) const;
  int count(std::string_view name, int fallback) const;
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Option> options;
  /// Returns the exit code. What it throws is printed: an Error gives 1, and a UsageError 2.
  int (*run)(const Arguments& arguments);
};

/// In the order of the help.
std::vector<Command> all_commands();

Command init_command();
Command check_command();
Command fmt_command();
Command summary_command();
Command draw_command();
Command diff_command();
Command train_command();
Command sweep_command();
Command report_command();
Command eval_command();
Command predict_command();
Command explain_command();
Command sample_command();
Command run_command();
Command bench_command();
Command import_command();
Command export_command();
Command ops_command();
Command lsp_command();
Command completions_command();

}  // namespace dagweft::cli
