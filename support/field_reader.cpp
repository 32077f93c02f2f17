// Checks what users write against tables of fields.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/support/field.hpp>
#include <dagweft/support/fix.hpp>

namespace dagweft {
namespace {

/// Keys from other libraries that have no counterpart, because there is nothing to say.
std::string_view why_key_is_needless(std::string_view key) {
  static constexpr std::pair<std::string_view, std::string_view> reasons[] = {
      {" in_features in_channels num_features embed_dim input_size num_channels normalized_shape "
       "input_shape kdim vdim ",
       "it follows from the input's shape, so remove it"},
      {" batch_first ", "sequences are always [batch, time, features], so remove it"},
      {" inplace ", "memory is reused wherever it can be, so remove it"},
  };
  for (const auto& [keys, reason] : reasons) {
    if (keys.find(fmt::format(" {} ", key)) != std::string_view::npos) return reason;
  }
  return {};
}

std::vector<std::string_view> field_names(const Fields& fields) {
  std::vector<std::string_view> names;
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

std::string_view kind_phrase(Field::Kind kind) {
  using enum Field::Kind;
  switch (kind) {
    case boolean: return "true or false";
    case integer: return "an integer";
    case number: return "a number";
    case text: return "text";
    case integers: return "an integer or a list of integers";
    case numbers: return "a number or a list of numbers";
    case texts: return "text or a list of texts";
    case shape: return "a list of sizes and names of dimensions";
    case typed: return "a name or an object";
    default: return "an object";
  }
}

/// The bound that a number breaks, in words; empty if none.
std::string broken_bound(double value, const Field& field) {
  if (const auto& low = field.minimum;
      low && !(low->inclusive ? value >= low->value : value > low->value)) {
    return fmt::format("{} {}", low->inclusive ? "at least" : "above", low->value);
  }
  if (const auto& high = field.maximum;
      high && !(high->inclusive ? value <= high->value : value < high->value)) {
    return fmt::format("{} {}", high->inclusive ? "at most" : "below", high->value);
  }
  return {};
}

Json placed(Json value, const Json& written) {
  value.span = written.span;
  return value;
}

/// Each method returns the canonical value, or null after reporting a fault.
class FieldReader {
 public:
  explicit FieldReader(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  /// `known` is a key that the caller has read.
  Object members(const Json& written, const Fields& fields, std::string_view owner,
                 std::string_view known = {}) {
    std::vector<std::string_view> misspelt;
    for (const Member& member : written.object()) {
      if (!known.empty() && member.key == known) continue;
      if (std::ranges::find(fields, member.key, &Field::name) != fields.end()) continue;
      if (diagnostics_.size() >= max_errors) break;
      misspelt.push_back(report_unknown_key(member, written, fields, owner));
    }
    std::vector<Member> members;
    members.reserve(fields.size());
    for (const Field& field : fields) {
      const Member* given = written.object().find(field.name);
      if (given && !given->value.is_null()) {
        Json checked = value(given->value, field);
        if (!checked.is_null())
          members.push_back({given->key, std::move(checked), given->key_span});
      } else if (!field.fallback.is_null()) {
        members.push_back({std::string(field.name), default_of(field)});
      } else if (field.is_required && std::ranges::count(misspelt, field.name) == 0) {
        report_missing_key(written, field, owner);
      }
    }
    return Object(std::move(members));
  }

 private:
  Json default_of(const Field& field) {
    const bool has_members = field.kind == Field::Kind::object || field.kind == Field::Kind::typed;
    return has_members ? value(field.fallback, field) : field.fallback;
  }

  Json value(const Json& written, const Field& field) {
    using enum Field::Kind;
    if (written.is_text() && std::ranges::count(field.choices, written.text()) > 0 &&
        field.kind != texts) {
      return written;
    }
    if (field.may_be_by_name && written.is_object()) return numbers_by_name(written, field);
    switch (field.kind) {
      case any: return written;
      case boolean: return written.is_boolean() ? written : wrong_kind(written, field);
      case integer: return whole_number(written, field);
      case number: return real_number(written, field);
      case text: return word(written, field);
      case integers: return list(written, field, &FieldReader::whole_number);
      case numbers: return list(written, field, &FieldReader::real_number);
      case texts: return list(written, field, &FieldReader::word);
      case shape:
        return written.is_list() ? list(written, field, &FieldReader::dimension)
                                 : wrong_kind(written, field);
      case object: return nested(written, field, field.name);
      case map: return entries(written, field);
      case typed: return variant(written, field);
    }
    return {};
  }

  /// As in JSON Schema, 3.0 and 1e3 are integers.
  Json whole_number(const Json& written, const Field& field) {
    if (field.may_be_formula && written.is_text()) return written;
    if (written.is_integer()) return in_range(written, field);
    if (!written.is_number() || written.number() != std::trunc(written.number())) {
      return wrong_kind(written, field);
    }
    if (std::abs(written.number()) > 0x1p53) return refuse(written, field, "a smaller integer");
    return in_range(placed(static_cast<int64_t>(written.number()), written), field);
  }

  Json real_number(const Json& written, const Field& field) {
    Json number = field.minimum || field.maximum ? written : with_infinity(written);
    if (field.may_be_formula && number.is_text()) return number;
    if (!number.is_number() || std::isnan(number.number())) return wrong_kind(written, field);
    return in_range(number, field);
  }

  Json dimension(const Json& written, const Field& field) {
    return written.is_text() ? written : whole_number(written, field);
  }

  Json word(const Json& written, const Field& field) {
    const bool allowed =
        written.is_text() &&
        (field.choices.empty() || std::ranges::count(field.choices, written.text()) > 0);
    return allowed ? written : wrong_kind(written, field);
  }

  Json in_range(const Json& number, const Field& field) {
    const std::string bound = broken_bound(number.number(), field);
    return bound.empty() ? number : refuse(number, field, bound);
  }

  Json list(const Json& written, const Field& field,
            Json (FieldReader::*read_item)(const Json&, const Field&)) {
    Json::List items = written.is_list() ? written.list() : Json::List(1, written);
    for (Json& item : items) {
      item = (this->*read_item)(item, field);
      if (item.is_null()) return {};
    }
    return placed(std::move(items), written);
  }

  Json numbers_by_name(const Json& written, const Field& field) {
    const auto is_sound = [&](const Json& number) { return !real_number(number, field).is_null(); };
    return std::ranges::all_of(written.object(), is_sound, &Member::value) ? written : Json();
  }

  Json nested(const Json& written, const Field& field, std::string_view name) {
    if (!written.is_object()) {
      Field named = field;
      named.name = name;
      return wrong_kind(written, named);
    }
    return placed(members(written, field.members, fmt::format("`{}`", name)), written);
  }

  Json entries(const Json& written, const Field& field) {
    if (!written.is_object()) return wrong_kind(written, field);
    std::vector<Member> checked;
    for (const Member& entry : written.object()) {
      if (diagnostics_.size() >= max_errors) break;
      Json settings = nested(entry.value, field, entry.key);
      if (!settings.is_null()) checked.push_back({entry.key, std::move(settings), entry.key_span});
    }
    return placed(Object(std::move(checked)), written);
  }

  Json variant(const Json& written, const Field& field) {
    if (!written.is_text() && !written.is_object()) return wrong_kind(written, field);
    const Json& stated = written.is_text() ? written : written["type"];
    const Json name =
        stated.is_null() && field.fallback.is_text() ? placed(field.fallback, written) : stated;
    const Field selector =
        Field::text(written.is_text() ? field.name : "type", "").one_of(field_names(field.members));
    if (name.is_null()) {
      report(Code::missing_key, fmt::format("`{}` needs `type`", field.name), written.span,
             "it is " + quoted_list(selector.choices, "or"));
      return {};
    }
    if (word(name, selector).is_null()) return {};
    const Field& type = *std::ranges::find(field.members, name.text(), &Field::name);
    const Object settings = members(written.is_text() ? placed(Object(), written) : written,
                                    type.members, fmt::format("`{}`", type.name), "type");
    std::vector<Member> checked{{"type", name}};
    checked.insert(checked.end(), settings.begin(), settings.end());
    return placed(Object(std::move(checked)), written);
  }

  Json wrong_kind(const Json& written, const Field& field) {
    std::string wanted(kind_phrase(field.kind));
    if (field.choices.empty()) return refuse(written, field, wanted);
    const bool only_words = field.kind == Field::Kind::text || field.kind == Field::Kind::texts;
    const std::string words = quoted_list(field.choices, "or");
    refuse(written, field, only_words ? words : wanted + ", or " + words);
    if (written.is_text())
      diagnostics_.back() = suggesting(diagnostics_.back(), written.text(), field.choices);
    return {};
  }

  Json refuse(const Json& written, const Field& field, std::string_view wanted) {
    report(Code::invalid_value,
           fmt::format("`{}` must be {}, not {}", field.name, wanted, describe(written)),
           written.span);
    return {};
  }

  /// Returns the key that was probably meant.
  std::string_view report_unknown_key(const Member& member, const Json& written,
                                      const Fields& fields, std::string_view owner) {
    report(Code::unknown_key, fmt::format("{} has no key `{}`", owner, member.key), member.key_span,
           std::string(why_key_is_needless(member.key)));
    Diagnostic& fault = diagnostics_.back();
    const std::vector<std::string_view> names = field_names(fields);
    if (!fault.help.empty()) {
      fault.fixes = removing(member);
    } else if (member.key == "activation") {
      fault.help = R"(an activation is a node of its own, such as {"op": "relu"})";
    } else if (const std::string_view meant = nearest(member.key, names); !meant.empty()) {
      fault = suggesting(fault, member.key, names);
      if (written.object().find(meant)) fault.fixes = removing(member);
      return meant;
    } else if (const std::string path = inner_path_to(member.key, fields); !path.empty()) {
      fault.help = fmt::format("did you mean `{}`?", path);
    } else {
      if (!names.empty()) fault.help = "it takes " + quoted_list(names, "and");
      fault.fixes = removing(member);
    }
    return {};
  }

  void report_missing_key(const Json& written, const Field& field, std::string_view owner) {
    report(Code::missing_key, fmt::format("{} needs `{}`", owner, field.name), written.span);
    if (field.doc.empty()) return;
    diagnostics_.back().notes.push_back(fmt::format("`{}`: {}", field.name, field.doc));
  }

  void report(Code code, std::string message, const Span& span, std::string help = {}) {
    diagnostics_.push_back(
        {.message = std::move(message), .span = span, .help = std::move(help), .code = code});
  }

  Diagnostics& diagnostics_;
};

}  // namespace

std::string inner_path_to(std::string_view key, const Fields& fields) {
  std::vector<std::pair<std::string, const Field*>> holders;
  for (const Field& field : fields) holders.emplace_back(field.name, &field);
  std::vector<std::string_view> names;
  std::vector<std::string> paths;
  for (size_t next = 0; next < holders.size(); ++next) {
    const auto [path, holder] = holders[next];
    // A type is no step of a path, so its keys come next.
    auto place = holders.begin() + static_cast<std::ptrdiff_t>(next);
    for (const Field& member : holder->members) {
      if (holder->kind == Field::Kind::typed) {
        place = holders.emplace(place + 1, path, &member);
        continue;
      }
      names.push_back(member.name);
      paths.push_back(fmt::format("{}{}.{}", path, holder->kind == Field::Kind::map ? ".NAME" : "",
                                  member.name));
      holders.emplace_back(paths.back(), &member);
    }
  }
  const auto found = std::ranges::find(names, nearest(key, names));
  return found == names.end() ? "" : paths[found - names.begin()];
}

std::string describe(const Json& value) {
  std::string text = to_string(value);
  if (text.size() <= 40) return text;
  if (value.is_text()) return "this text";
  return value.is_list() ? "a list" : "an object";
}

Object read_fields(const Json& written, const Fields& fields, std::string_view owner,
                   Diagnostics& diagnostics) {
  if (written.is_object()) return FieldReader(diagnostics).members(written, fields, owner);
  if (written.is_null()) return read_fields(placed(Object(), written), fields, owner, diagnostics);
  diagnostics.push_back(
      {.message = fmt::format("{} must be an object, not {}", owner, describe(written)),
       .span = written.span});
  return {};
}

}  // namespace dagweft
