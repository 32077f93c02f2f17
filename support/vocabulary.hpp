#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace dagweft {

/// The names that a front end has for the controls that messages advise, so that a C++ caller is
/// never told to pass a flag. The defaults are those of the C++ API.
struct Vocabulary {
  std::string_view make_run = "`Model::save`";
  std::string_view resume = "`.resume = true`";
  std::string_view overwrite = "`Overwrite::yes`";
  std::string_view weights = "`load_weights`";
  std::string_view weights_of_run = "`load_weights(RUN)`";
  std::string_view fresh = "the `fresh` list of `load_weights`";
  /// How to leave those nodes at their initial weights.
  std::string (*fresh_nodes)(const std::vector<std::string_view>& nodes) = load_weights_call;
  std::string_view data = "`data`";
  std::string_view sizes = "`sizes`";
  std::string_view shapes = "`shapes`";
  std::string_view depth = "`depth`";
  std::string_view focus = "`depth`";
  std::string_view target = "`target`";
  std::string_view exclude = "`excluded`";
  std::string_view group = "`group`";
  std::string_view time = "`time`";
  std::string_view regression = "the task `regression`";
  std::string_view inference = "`inference`";
  std::string_view table_settings = "`overrides` can hold `data.table.SETTING=VALUE`";

  static std::string load_weights_call(const std::vector<std::string_view>& nodes);
};

const Vocabulary& vocabulary();

/// For the whole process. A front end calls it once, before any other thread uses the library.
void set_vocabulary(const Vocabulary& words);

}  // namespace dagweft
