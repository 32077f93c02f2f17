#pragma once

#include <dagweft/data/sources/open.hpp>
#include <dagweft/tests/scratch.hpp>

namespace dagweft::testing {

using Numbers = std::vector<double>;

std::filesystem::path data_file(std::string_view name);

/// The text of the model that `DataFixture::regressor` has.
std::string regression_model(std::string_view shape, std::string_view target_shape,
                             std::string_view data);

/// A model, and a folder for its data.
class DataFixture {
 public:
  /// Classifies `x` into three classes of `label`. `data` is the members of that section.
  static DataFixture classifier(std::string_view shape, std::string_view data);
  /// Predicts `y` from `x`.
  static DataFixture regressor(std::string_view shape, std::string_view target_shape,
                               std::string_view data);
  explicit DataFixture(const std::string& model);

  void write(std::string_view name, std::string_view bytes) const;
  void write(std::string_view name, const Array& array) const;
  Splits splits();
  /// A file as `predict` reads it, with what was fitted passed through its stored form.
  Dataset unlabelled(std::string_view name, const Fitted& fitted,
                     const std::string& id_column = {});
  /// The message with which opening the splits fails, or else nothing.
  std::string failure();
  /// All samples of an input, one after another.
  Numbers values(const Dataset& data, std::string_view input, int64_t size,
                 std::optional<uint64_t> augmentation = {}) const;

  Scratch folder;
  Network network;
  std::string notes;
};

bool are_near(const Numbers& actual, const Numbers& expected, double tolerance = 1e-5);

#define CHECK_MENTIONS(text, ...)                   \
  do {                                              \
    const std::string& whole = text;                \
    for (const std::string part : {__VA_ARGS__}) {  \
      INFO(whole, " lacks: ", part);                \
      CHECK(whole.find(part) != std::string::npos); \
    }                                               \
  } while (false)

}  // namespace dagweft::testing
