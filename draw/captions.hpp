#pragma once

#include <dagweft/ir/model/network.hpp>

// The words in a picture.

namespace dagweft {

/// Distinct words in order of first appearance, with their counts.
class Tallied {
 public:
  void add(const std::string& word);
  const std::vector<std::string>& words() const { return words_; }
  /// With ` × 3` after a word that came three times.
  std::vector<std::string> counted() const;

 private:
  std::vector<std::string> words_;
  std::map<std::string, int64_t> counts_;
};

/// With line breaks so that no line is far over `width` characters: at spaces outside of shapes,
/// else after punctuation, else anywhere.
std::string wrapped(std::string_view text, size_t width);

/// Wrapped, and cut off after three lines.
std::string shortened(std::string_view text, size_t width);

/// Whether the name, such as `relu_3`, already shows the op.
bool is_named_after(const std::string& name, const std::string& op);

/// With commas between them, and wrapped. What does not fit in `most_lines` is only counted.
std::string listed(const std::vector<std::string>& items, size_t width, size_t most_lines);

/// Short, however much the value holds.
std::string value_caption(const Json& value);
/// Whether the op has that attribute, with that default. `part` may be anything.
bool is_default(const LayerInstance& part, const Member& attribute);
/// The inputs that are numbers, by their names.
Object number_inputs(const LayerInstance& part);
/// `name=value` for those, and for each attribute that differs from its default.
std::vector<std::string> notable_attributes(const LayerInstance& part);

/// "1,234 parameters".
std::string count_caption(int64_t count, std::string_view noun);
/// "1.23 ms".
std::string time_caption(double seconds);

}  // namespace dagweft
