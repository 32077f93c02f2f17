#pragma once

#include <map>
#include <set>
#include <string>

namespace dagweft::interop {

/// Hands out names, none twice.
class UniqueNames {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }

  /// That name, or else it with the first free number after it.
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.insert(name).second)
      name = wanted + '_' + std::to_string(++last_numbers_[wanted]);
    return name;
  }

 private:
  /// In a model file, these two are numbers.
  std::set<std::string> taken_ = {"inf", "-inf"};
  std::map<std::string, int64_t> last_numbers_;
};

}  // namespace dagweft::interop
