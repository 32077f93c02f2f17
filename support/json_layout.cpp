#include <dagweft/support/json_layout.hpp>

#include <algorithm>

namespace dagweft {
namespace {

/// Calls `visit(member, value)` for each item. A list's items have no member.
void for_each_item(const Json& json, const auto& visit) {
  if (json.is_list()) {
    for (const Json& item : json.list()) visit(nullptr, item);
  } else {
    for (const Member& member : json.object()) visit(&member, member.value);
  }
}

class JsonWriter {
 public:
  explicit JsonWriter(const JsonLayout& layout) : layout_(layout) {}

  std::string text;

  void write_on_one_line(const Json& json) {
    if (!json.is_list() && !json.is_object()) return write_scalar(json, json.span);
    text += json.is_list() ? '[' : '{';
    const size_t start = text.size();
    for_each_item(json, [&](const Member* member, const Json& value) {
      if (text.size() > start) text += ", ";
      write_key(member);
      write_on_one_line(value);
    });
    text += json.is_list() ? ']' : '}';
  }

  void write(const Json& json) {
    const bool has_items =
        json.is_list() ? !json.list().empty() : json.is_object() && !json.object().empty();
    const LineBreaks breaks = has_items ? layout_.breaks(path_, json) : LineBreaks::never;
    if (breaks == LineBreaks::never) return write_on_one_line(json);
    if (breaks == LineBreaks::always || !append_if_it_fits("", nullptr, json))
      write_on_lines(json, breaks == LineBreaks::filled);
  }

 private:
  void write_scalar(const Json& json, const Span& span) {
    if (layout_.keeps_spelling) {
      text.append(span.source->text, span.begin, span.end - span.begin);
    } else {
      text += scalar_to_string(json);
    }
  }

  void write_key(const Member* member) {
    if (!member) return;
    write_scalar(member->key, member->key_span);
    text += ": ";
  }

  /// It fits if the line has room for a comma after it.
  bool append_if_it_fits(std::string_view gap, const Member* member, const Json& value) {
    constexpr int line_width = 120;
    const size_t start = text.size();
    text += gap;
    write_key(member);
    write_on_one_line(value);
    const std::string_view line = std::string_view(text).substr(line_start_);
    if (std::ranges::count_if(line, starts_character) < line_width) return true;
    text.resize(start);
    return false;
  }

  void break_line() {
    text += '\n';
    line_start_ = text.size();
    text.append(2 * path_.size(), ' ');
  }

  void write_on_lines(const Json& json, bool fills) {
    text += json.is_list() ? '[' : '{';
    const size_t start = text.size();
    for_each_item(json, [&](const Member* member, const Json& value) {
      if (text.size() > start) {
        text += ',';
        if (fills && append_if_it_fits(" ", member, value)) return;
      }
      path_.push_back(member ? std::string_view(member->key) : "");
      break_line();
      write_key(member);
      write(value);
      path_.pop_back();
    });
    break_line();
    text += json.is_list() ? ']' : '}';
  }

  JsonLayout layout_;
  std::vector<std::string_view> path_;
  size_t line_start_ = 0;
};

LineBreaks plain_breaks(KeyPath /*path*/, const Json& json) {
  const bool is_row = json.is_list() && std::ranges::all_of(json.list(), &Json::is_number);
  return is_row ? LineBreaks::never : LineBreaks::if_too_long;
}

}  // namespace

std::string lay_out(const Json& json, const JsonLayout& layout) {
  JsonWriter writer(layout);
  writer.write(json);
  return std::move(writer.text) + "\n";
}

std::string to_string(const Json& json) {
  JsonWriter writer({});
  writer.write_on_one_line(json);
  return std::move(writer.text);
}

std::string to_pretty_string(const Json& json) { return lay_out(json, {plain_breaks}); }

}  // namespace dagweft
