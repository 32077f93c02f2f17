#include <dagweft/train/records.hpp>

#include <algorithm>
#include <cmath>
#include <ostream>

#include <dagweft/data/files.hpp>
#include <dagweft/runtime/array_source.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

bool is_count(const Json& value) {
  return value.is_integer() && value.integer() >= 0 && value.integer() <= INT32_MAX;
}

bool names_count(std::string_view key) { return key == "epoch" || key == "step"; }

bool is_record(const Json& record) { return is_count(record["epoch"]) && is_count(record["step"]); }

}  // namespace

Records::Records(std::string_view keys, std::string_view numbers) : numbers_(doubles_of(numbers)) {
  const Json listed = parse_json({"the saved records", std::string(keys)});
  const auto require = [](bool holds) {
    if (!holds) throw Error(Code::run, "the saved records are not those of epochs");
  };
  require(listed.is_list() && std::ranges::all_of(listed.list(), &Json::is_text));
  for (const Json& key : listed.list()) keys_.push_back(key.text());
  require(numbers_.size() == size() * keys_.size());
  for (size_t at = 0; at < numbers_.size(); ++at) {
    require(!names_count(keys_[at % keys_.size()]) ||
            (numbers_[at] >= 0 && numbers_[at] <= INT32_MAX));
  }
  require(size() == 0 || is_record(back()));
}

std::string_view Records::stored_numbers() const { return bytes_of(numbers_); }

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
    if (names_count(key)) {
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

void write_json_lines(const std::filesystem::path& file, const Records& records) {
  write_file(file, [&](std::ostream& out) {
    for (size_t index = 0; index < records.size(); ++index)
      out << to_string(records[index]) << '\n';
  });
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
    if (!is_record(record)) {
      throw Error(Code::run, "this is not the record of an epoch", record.span);
    }
    records.push_back(record.object());
  }
  return records;
}

}  // namespace dagweft
