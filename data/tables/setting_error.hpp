#pragma once

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {

/// A fault in a table that another `data.table` setting, or another role for a column, may mend.
class TableSettingError : public Error {
 public:
  using Error::Error;
  explicit TableSettingError(Error error) : Error(std::move(error)) {}
};

}  // namespace dagweft
