#pragma once

#include <dagweft/tests/data/fixture.hpp>

namespace dagweft::testing {

/// A model whose input `x` is the columns of a table as they are, but for `y`. It is trained on one
/// file and then reads another. A file's bytes may be CSV or Parquet.
class TwoFiles {
 public:
  /// `more` is further members of `data`.
  TwoFiles(std::string_view training, int width, std::string_view more = {});

  /// Each gives all samples' values, one after another.
  Numbers trained_on();
  Numbers later(std::string_view file);
  /// Each gives the message, or nothing if the file is read.
  std::string refusal() { return fixture.failure(); }
  std::string refusal_of(std::string_view file);

  DataFixture fixture;

 private:
  int width_;
};

}  // namespace dagweft::testing
