#pragma once

#include <dagweft/data/input_spec.hpp>
#include <dagweft/interop/export/tables/operators.hpp>

namespace dagweft::interop::exporter {

/// The ports of a table's columns, and what their cells mean. Each is made once, however many
/// inputs read it. All tensors here are vectors with an element for each row.
class RawColumns {
 public:
  /// `inputs` are all that will be fed. `format` is the model's `data.table`.
  RawColumns(const std::vector<InputSpec>& inputs, const Fitted& fitted, const Json& format,
             Dim batch);

  /// For each port, the kind of its column.
  const Object& kinds() const { return kinds_; }

  /// Of any kind but a category, as `ColumnValues` has them: doubles, with NaN where one is
  /// missing.
  OnnxValue amounts(OnnxGraphBuilder& builder, const FittedColumn& column);
  /// As `category_codes` gives them.
  OnnxValue codes(OnnxGraphBuilder& builder, const FittedColumn& column);
  /// Of an input of n-grams. A missing text is empty.
  OnnxValue texts(OnnxGraphBuilder& builder, const InputSpec& input);

 private:
  void declare(const std::string& name, std::string_view kind);
  OnnxValue port(OnnxGraphBuilder& builder, const std::string& name);
  OnnxValue numbers(const OnnxValue& cells, const FittedColumn& column) const;

  Dim batch_;
  Texts stated_missing_;
  Object kinds_;
  std::map<std::string, ElementType> types_;
  std::vector<const FittedColumn*> categorical_;
  OnnxValue codes_;  ///< Of all those.
  std::map<std::pair<std::string, FittedColumn::Kind>, OnnxValue> amounts_;
};

}  // namespace dagweft::interop::exporter
