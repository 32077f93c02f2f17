#include <dagweft/train/records.hpp>

#include <cmath>

#include <dagweft/ir/diagnostic.hpp>

namespace dagweft {
namespace {

bool is_count(const Json& value) {
  return value.is_integer() && value.integer() >= 0 && value.integer() <= INT32_MAX;
}

}  // namespace

void Records::push_back(const Object& record) {
  if (keys_.empty()) {
    for (const Member& figure : record) keys_.push_back(figure.key);
  }
  for (const std::string& key : keys_) {
    const Json figure = with_infinity(record[key]);
    numbers_.push_back(figure.is_number() ? figure.number() : NAN);
  }
}

Object Records::operator[](size_t index) const {
  std::vector<Member> members;
  for (const std::string& key : keys_) {
    const double number = numbers_.at(index * keys_.size() + members.size());
    Json& figure = members.emplace_back(key).value;
    if (key == "epoch" || key == "step") {
      figure = static_cast<int64_t>(number);
    } else if (!std::isnan(number)) {
      figure = number;
    }
  }
  return Object(std::move(members));
}

std::vector<Object> Records::all() const {
  std::vector<Object> records;
  while (records.size() < size()) records.push_back((*this)[records.size()]);
  return records;
}

std::string to_json_lines(const Records& records) {
  std::string text;
  for (size_t index = 0; index < records.size(); ++index) text += to_string(records[index]) + '\n';
  return text;
}

Records parse_json_lines(std::string_view text, const std::string& name) {
  Records records;
  for (int64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    const bool is_ended = line.size() < text.size();
    text.remove_prefix(line.size() + is_ended);
    const size_t last = line.find_last_not_of(" \t\r");
    if (last == std::string_view::npos || (!is_ended && line[last] != '}')) continue;
    const Json record = parse_json({name, std::string(line), number});
    if (!is_count(record["epoch"]) || !is_count(record["step"])) {
      throw Error("this is not the record of an epoch", record.span);
    }
    records.push_back(record.object());
  }
  return records;
}

}  // namespace dagweft
