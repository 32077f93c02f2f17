#include <dagweft/ir/model/validator/vars.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft::validator {
namespace {

/// `$$price` is the text `$price`.
bool is_escaped(std::string_view text) { return text.starts_with("$$"); }

}  // namespace

bool mentions_vars(const Json& json) {
  if (json.is_text()) return is_escaped(json.text()) || is_expression(json.text());
  if (json.is_list()) return std::ranges::any_of(json.list(), mentions_vars);
  return std::ranges::any_of(members_of(json), mentions_vars, &Member::value);
}

Vars::Vars(const Object& defaults, const Object& given, Vars* outer, Reporter& reporter)
    : defaults_(defaults), outer_(outer), reporter_(reporter) {
  for (const Member& declared : defaults) {
    const Member* chosen = given.find(declared.key);
    vars_[declared.key] =
        chosen ? Var{chosen->value, State::resolved} : Var{declared.value, State::written};
  }
  for (auto& [name, var] : vars_) resolve(name, var);
}

Object Vars::values() const {
  std::vector<Member> members;
  for (const Member& declared : defaults_) {
    members.push_back({declared.key, vars_.at(declared.key).value, declared.key_span});
  }
  return Object(std::move(members));
}

Json Vars::substitute(const Json& json) {
  Json result;
  if (json.is_list()) {
    result = Json::List();
    for (const Json& item : json.list()) result.list().push_back(substitute(item));
  } else if (json.is_object()) {
    std::vector<Member> members(json.object().begin(), json.object().end());
    for (Member& member : members) {
      if (member.key != "description") member.value = substitute(member.value);
    }
    result = Object(std::move(members));
  } else if (json.is_text() && is_escaped(json.text())) {
    result = json.text().substr(1);
  } else {
    return json.is_text() && is_expression(json.text()) ? evaluate(json) : json;
  }
  result.span = json.span;
  return result;
}

Json Vars::evaluate(const Json& expression) {
  const std::string_view text = expression.text();
  try {
    if (text[0] == '$' && is_word(text.substr(1))) return value_of(text.substr(1), expression.span);
    const auto integer = [&](std::string_view part) {
      return evaluate_expression(part, expression.span, [&](std::string_view name) {
        return integer_of(name, expression.span);
      });
    };
    const auto holds = [&](const Comparison& test) {
      const int64_t left = integer(test.left);
      const int64_t right = integer(test.right);
      return left == right ? test.if_equal : left < right ? test.if_less : test.if_greater;
    };
    const std::optional<Comparison> comparison = as_comparison(text);
    Json result = comparison ? Json(holds(*comparison)) : Json(integer(text));
    result.span = expression.span;
    return result;
  } catch (const Error& error) {
    reporter_.add(error.diagnostics());
    reporter_.mute(expression.span);
    return expression;
  }
}

const Json& Vars::value_of(std::string_view name, const Span& use) {
  for (Vars* vars = this; vars; vars = vars->outer_) {
    const auto found = vars->vars_.find(name);
    // In a var's own default, its name means the var that it hides.
    const bool is_own = !vars->resolving_.empty() && vars->resolving_.back() == name;
    if (found == vars->vars_.end() || (is_own && vars->outer_)) continue;
    if (found->second.state == State::resolving) {
      const auto first = std::ranges::find(resolving_, name);
      throw Error(fmt::format("vars form a cycle: `{}` -> `{}`",
                              fmt::join(first, resolving_.end(), "` -> `"), name),
                  use);
    }
    vars->resolve(found->first, found->second);
    reporter_.blame_once(found->second.value.span);
    count_copy(name, found->second.value, use);
    return found->second.value;
  }
  throw unknown_var(name, use);
}

// Checked at each use, or a few vars that repeat each other could grow without bound.
void Vars::count_copy(std::string_view name, const Json& value, const Span& use) {
  const size_t weight = weight_of(value);
  if (weight > max_values_in_var) {
    reporter_.abandon(fmt::format("`{}` is over the limit of {} values", name, max_values_in_var),
                      use);
  }
  Vars* model = this;
  while (model->outer_) model = model->outer_;
  model->copied_values_ += weight - 1;
  if (model->copied_values_ <= max_copied_values) return;
  reporter_.abandon(fmt::format("vars expand past the limit of {} values", max_copied_values), use);
}

const Json& Vars::item_of(std::string_view indexed, const Span& use) {
  const std::string_view name = indexed.substr(0, indexed.find('['));
  const Json& value = value_of(name, use);
  size_t index = SIZE_MAX;
  std::from_chars(indexed.data() + name.size() + 1, indexed.data() + indexed.size(), index);
  if (value.is_list() && index < value.list().size()) return value.list()[index];
  const std::string fault = value.is_list() ? "it has " + counted(value.list().size(), "item")
                                            : "it is " + describe(value) + ", not a list";
  throw Error({{.message = fmt::format("there is no `{}`: {}", indexed, fault),
                .span = value.span,
                .labels = {{use, "it is wanted here"}}}});
}

int64_t Vars::integer_of(std::string_view name, const Span& use) {
  const Json& value = name.ends_with(']') ? item_of(name, use) : value_of(name, use);
  if (value.is_integer()) return value.integer();
  const bool is_exact = value.is_number() && std::abs(value.number()) <= 0x1p53;
  if (is_exact && value.number() == std::trunc(value.number())) return std::llround(value.number());
  throw Error({{.message = fmt::format("`{}` must be an integer, not {}", name, describe(value)),
                .span = value.span,
                .labels = {{use, "arithmetic is done on it here"}}}});
}

void Vars::resolve(std::string_view name, Var& var) {
  if (var.state != State::written) return;
  if (resolving_.size() == max_expression_depth) {
    reporter_.abandon(
        fmt::format("vars stand for vars past the limit of {} levels", max_expression_depth),
        var.value.span);
  }
  var.state = State::resolving;
  resolving_.push_back(name);
  var.value = substitute(var.value);
  resolving_.pop_back();
  var.state = State::resolved;
}

Error Vars::unknown_var(std::string_view name, const Span& use) const {
  std::vector<std::string_view> names;
  for (const Vars* vars = this; vars; vars = vars->outer_) {
    for (const Member& declared : vars->defaults_) names.push_back(declared.key);
  }
  std::erase(names, name);
  return Error({suggesting({.message = fmt::format("there is no var `{}`", name),
                            .span = use,
                            .help = "declare it under `vars`"},
                           name, names, "$")});
}

}  // namespace dagweft::validator
