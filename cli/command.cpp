#include <dagweft/cli/command.hpp>

namespace dagweft::cli {

std::vector<Command> all_commands() {
  return {
      init_command(),   check_command(), fmt_command(),     summary_command(),
      draw_command(),   diff_command(),  train_command(),   sweep_command(),
      report_command(), eval_command(),  predict_command(), explain_command(),
      sample_command(), run_command(),   bench_command(),   import_command(),
      export_command(), ops_command(),   lsp_command(),     completions_command(),
  };
}

std::vector<std::string> Option::spellings() const {
  const size_t comma = names.find(',');
  if (comma == std::string::npos) return {names};
  return {names.substr(0, comma), names.substr(comma + 1)};
}

std::string Option::key() const {
  const std::string last = spellings().back();
  return last.substr(last.find_first_not_of('-'));
}

Option flag_option(std::string names, std::string help) {
  return {.names = std::move(names), .help = std::move(help), .kind = Option::Kind::flag};
}

Option required_option(std::string names, std::string value_name, std::string help) {
  return {std::move(names), std::move(value_name), std::move(help), Option::Kind::text, true};
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  return has(name) ? values.find(name)->second : std::vector<std::string>();
}

std::string Arguments::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? all(name).back() : std::string(fallback);
}

double Arguments::number(std::string_view name, double fallback) const {
  return has(name) ? std::stod(text(name)) : fallback;
}

int Arguments::count(std::string_view name, int fallback) const {
  return has(name) ? std::stoi(text(name)) : fallback;
}

}  // namespace dagweft::cli
