// Text to JSON, and scalars back. The only file that includes nlohmann/json, which is slow to
// compile.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/json_layout.hpp>

namespace dagweft {
namespace {

constexpr std::string_view json_filler = " \t\r\n,:";

/// Hints for what other languages allow, by how the faulty text begins.
std::string syntax_help(std::string_view rest) {
  static constexpr std::pair<std::string_view, std::string_view> hints[] = {
      {"/", "JSON has no comments"},
      {"#", "JSON has no comments"},
      {"'", "JSON needs double quotes"},
      {"“", "JSON needs straight double quotes"},
      {"(", "a list is written in square brackets"},
      {".", "a number needs a digit before its point"},
      {"True", "write `true`"},
      {"False", "write `false`"},
      {"NaN", "JSON has no NaN"},
      {"```", "remove the code fence"},
      {"None", "write `null`"},
      {"Infinity", R"(write "inf", with the quotes)"},
      {"-Infinity", R"(write "-inf", with the quotes)"},
      {"\xFF\xFE", "the file is in UTF-16; save it as UTF-8"},
      {"\xFE\xFF", "the file is in UTF-16; save it as UTF-8"},
  };
  for (const auto& [start, help] : hints) {
    if (rest.starts_with(start)) return std::string(help);
  }
  const bool is_word = !rest.empty() && std::isalpha(static_cast<unsigned char>(rest[0]));
  return is_word ? "text and keys need double quotes" : "";
}

/// nlohmann's message without its code, its place and its echo of the input.
std::string syntax_cause(std::string_view message) {
  const size_t dash = message.find(" - ");
  if (dash == std::string_view::npos) return "this number is too large";
  message.remove_prefix(dash + 3);
  if (message.starts_with("invalid literal")) return "unexpected character";
  if (message.find("U+000A") < message.find("; last read")) return "missing closing quote";
  return std::string(message.substr(0, message.find("; last read")));
}

/// Builds a Json from nlohmann's events. They carry no places, so a cursor steps over each token
/// once the parser has accepted it.
class JsonReader {
 public:
  explicit JsonReader(Source source)
      : source_(std::make_shared<const Source>(std::move(source))), text_(source_->text) {}

  Json read() {
    nlohmann::json::sax_parse(text_, this);
    // To nlohmann, a zero byte ends the text.
    if (const size_t zero = text_.find('\0'); zero != std::string_view::npos) {
      throw Error(Code::syntax, "invalid JSON: unexpected character", span(zero, zero + 1));
    }
    if (!repeated_keys_.empty()) throw Error(classified(std::move(repeated_keys_), Code::syntax));
    return std::move(root_);
  }

  bool null() { return add({}, next_token()); }
  bool boolean(bool value) { return add(value, next_token()); }
  bool number_integer(int64_t value) { return add(value, next_token()); }
  bool number_unsigned(uint64_t value) {
    return add(std::in_range<int64_t>(value) ? Json(value) : Json(static_cast<double>(value)),
               next_token());
  }
  bool number_float(double value, const std::string& /*text*/) { return add(value, next_token()); }
  bool string(std::string& value) { return add(std::string_view(value), next_token()); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return open(); }
  bool start_array(size_t /*size*/) { return open(); }

  bool key(std::string& name) {
    open_.back().members.push_back({.key = name, .key_span = next_token()});
    return true;
  }

  bool end_object() {
    find_repeated_keys(open_.back().members);
    return close(Object(std::move(open_.back().members)));
  }

  bool end_array() { return close(std::move(open_.back().items)); }

  bool parse_error(size_t read, const std::string& /*token*/, const std::exception& fault) {
    const size_t last_seen = text_.find_last_not_of(" \t\r\n");
    if (last_seen == std::string_view::npos)
      throw Error(Code::syntax, "expected JSON, but found nothing", span(0, 0));
    const size_t begin = std::min({text_.find_first_not_of(json_filler, cursor_), read - 1});
    if (begin >= text_.size() && !open_.empty()) {
      throw Error(Code::syntax, "invalid JSON: this bracket is never closed",
                  span(open_.back().begin, open_.back().begin + 1));
    }
    const std::string_view rest = text_.substr(std::min(begin, text_.size()));
    const size_t comma = text_.find(',', cursor_);
    if (comma < begin && (rest.starts_with(']') || rest.starts_with('}'))) {
      throw Error(Code::syntax, "invalid JSON: nothing follows this comma", span(comma, comma + 1),
                  "remove it");
    }
    const std::string cause = syntax_cause(fault.what());
    std::string help = syntax_help(rest);
    const bool follows_value = text_.find_first_of(",:", cursor_) > begin && !open_.empty();
    if (follows_value && cause.starts_with("unexpected") && rest.find_first_of("\"{[") == 0) {
      help = cause.ends_with("':'") ? "put a colon before it" : "put a comma before it";
    }
    throw Error(Code::syntax, "invalid JSON: " + cause, span(begin, read), help);
  }

 private:
  /// A list, or if it has members, an object.
  struct Container {
    size_t begin;
    Json::List items;
    std::vector<Member> members;
  };

  Span span(size_t begin, size_t end) const {
    return {source_, static_cast<uint32_t>(std::min(begin, text_.size())),
            static_cast<uint32_t>(std::min(end, text_.size()))};
  }

  Span next_token() {
    const size_t begin = text_.find_first_not_of(json_filler, cursor_);
    cursor_ = begin + 1;
    if (text_[begin] == '"') {
      while (text_[cursor_] != '"') cursor_ += text_[cursor_] == '\\' ? 2 : 1;
      ++cursor_;
    } else if (std::string_view("[]{}").find(text_[begin]) == std::string_view::npos) {
      cursor_ = std::min(text_.find_first_not_of("0123456789+-.Eaeflnrstu", begin), text_.size());
    }
    return span(begin, cursor_);
  }

  bool add(Json value, Span place) {
    if (++value_count_ > max_json_values) {
      throw Error(Code::syntax,
                  fmt::format("the file is over the limit of {} values", max_json_values), place);
    }
    value.span = std::move(place);
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().members.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.back().value = std::move(value);
    }
    return true;
  }

  bool open() {
    const Span bracket = next_token();
    if (open_.size() == max_json_depth) {
      throw Error(Code::syntax,
                  fmt::format("brackets nest past the limit of {} levels", max_json_depth),
                  bracket);
    }
    open_.push_back({bracket.begin});
    return true;
  }

  bool close(Json value) {
    const size_t begin = open_.back().begin;
    open_.pop_back();
    return add(std::move(value), span(begin, next_token().end));
  }

  void find_repeated_keys(const std::vector<Member>& members) {
    std::unordered_map<std::string_view, const Span*> seen;
    for (const Member& member : members) {
      const auto [first, is_new] = seen.emplace(member.key, &member.key_span);
      if (is_new || repeated_keys_.size() == max_errors) continue;
      repeated_keys_.push_back({.message = fmt::format("the key `{}` is given twice", member.key),
                                .span = member.key_span,
                                .labels = {{*first->second, "first given here"}}});
    }
  }

  std::shared_ptr<const Source> source_;
  std::string_view text_;
  size_t cursor_ = 0;
  size_t value_count_ = 0;
  std::vector<Container> open_;
  Diagnostics repeated_keys_;
  Json root_;
};

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Json parse_json(Source source) {
  if (source.text.size() > max_json_bytes) {
    throw Error(Code::syntax,
                fmt::format("`{}` is over the limit of {} MiB", source.name, max_json_bytes >> 20));
  }
  if (source.text.starts_with("\uFEFF")) source.text.erase(0, 3);
  return JsonReader(std::move(source)).read();
}

std::string scalar_to_string(const Json& json) {
  if (json.is_null()) return "null";
  if (json.is_boolean()) return json.boolean() ? "true" : "false";
  if (json.is_text()) return json_string(json.text());
  if (json.is_integer()) return std::to_string(json.integer());
  if (std::isnan(json.number())) return R"("nan")";
  const std::string digits = fmt::format("{}", json.number());
  if (std::isinf(json.number())) return json_string(digits);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace dagweft
