#pragma once

#include <filesystem>

#include <dagweft/support/json.hpp>

namespace dagweft {

/// A record for each epoch: `epoch`, `step`, and figures that are numbers or null.
///
/// A million steps on a small table are tens of thousands of epochs. As objects, their records
/// would outweigh all else in the process, so only the numbers are kept.
class Records {
 public:
  Records() = default;
  /// From `stored_keys` and `stored_numbers`. Throws an Error if those do not fit each other.
  Records(std::string_view keys, std::string_view numbers);

  /// The first record gives the keys of all.
  void push_back(const Object& record);

  size_t size() const { return keys_.empty() ? 0 : numbers_.size() / keys_.size(); }
  Object operator[](size_t index) const;
  Object back() const { return (*this)[size() - 1]; }
  std::vector<Object> all() const;

  /// As JSON.
  std::string stored_keys() const { return to_string(Json(keys_)); }
  /// As doubles, record by record.
  std::string_view stored_numbers() const;

 private:
  std::vector<std::string> keys_;
  std::vector<double> numbers_;  ///< NaN for null.
};

/// A line for each record.
void write_json_lines(const std::filesystem::path& file, const Records& records);
/// Skips blank lines, and a last one that is still being written. Throws an Error at any other that
/// is not an epoch's record.
Records parse_json_lines(std::string_view text, const std::string& name = "the history");

}  // namespace dagweft
