#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dagweft::testing {

/// A column as Arrow casts those texts to its type. An empty text is null.
struct TypedColumn {
  std::string name;
  /// Such as `string`, `dictionary`, `int64`, `float`, `decimal`, `date32` or `duration[ns]`.
  std::string type;
  std::vector<std::string> cells;
};

/// The bytes of an uncompressed Parquet file, with a checksum on each page.
std::string parquet_bytes(const std::vector<TypedColumn>& columns);

}  // namespace dagweft::testing
