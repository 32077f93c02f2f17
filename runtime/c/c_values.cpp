#include <dagweft/runtime/c/c_values.hpp>

#include <algorithm>
#include <cmath>

namespace dagweft {
namespace {

dagweft_dtype c_dtype_of(DType dtype) {
  if (dtype == DType::boolean) return DAGWEFT_BOOL;
  return dtype == DType::int32 ? DAGWEFT_INT32 : DAGWEFT_FLOAT32;
}

}  // namespace

CSignature::CSignature(const LoadedModel& loaded, const PreparedReader& reader,
                       const PredictingGraph& predicting) {
  for (const InputSpec& input : reader.job().inputs) {
    if (input.is_wanted) inputs_.push_back(port_of(input.name, input.dtype, input.shape));
  }
  add_columns(reader);
  const auto& [graph, predictions] = predicting;
  for (const Prediction& prediction : predictions) {
    const TensorType& type = graph.type(graph.outputs[outputs_.size()].value);
    dagweft_port& port = outputs_.emplace_back(
        port_of(prediction.name, type.dtype, {type.shape.begin() + 1, type.shape.end()}));
    if (prediction.units.scaling.needs_doubles()) port.dtype = DAGWEFT_FLOAT64;
    if (!prediction.head || prediction.head->task == Task::regression) continue;
    const std::vector<std::string> classes = class_names(graph, *prediction.head, loaded.fitted());
    port.class_count = classes.size();
    port.classes = keep_all(classes);
  }
  dagweft_signature::operator=({inputs_.size(), inputs_.data(), columns_.size(), columns_.data(),
                                outputs_.size(), outputs_.data()});
}

const char* const* CSignature::keep_all(const std::vector<std::string>& texts) {
  std::vector<const char*>& list = lists_.emplace_back();
  for (const std::string& text : texts) list.push_back(keep(text));
  return list.data();
}

dagweft_port CSignature::port_of(const std::string& name, DType dtype, const Shape& sample) {
  Sizes& shape = shapes_.emplace_back(Sizes{-1});
  for (const Dim& dim : sample) shape.push_back(dim.fixed() ? dim.size : -1);
  return {keep(name), c_dtype_of(dtype), shape.size(), shape.data()};
}

void CSignature::add_column(const std::string& name, std::string_view kind,
                            const std::vector<std::string>& categories) {
  const auto is_same = [&](const dagweft_column& column) { return column.name == name; };
  if (std::ranges::any_of(columns_, is_same)) return;
  columns_.push_back({keep(name), keep(kind), categories.size(), keep_all(categories)});
}

void CSignature::add_columns(const PreparedReader& reader) {
  const ReadJob& job = reader.job();
  for (const InputSpec& input : job.inputs) {
    if (!input.is_wanted) continue;
    for (const FittedColumn& column : job.inherited(input).columns)
      add_column(column.name, to_string(column.kind), column.categories);
  }
  for (const char* key : {"by", "sort_by"}) {
    for (const std::string& name : setting_texts(job.settings["window"][key]))
      add_column(name, "key");
  }
  // Of the columns that are read as text, only those for tokens and n-grams are left.
  for (const std::string& name : reader.options().text_columns) add_column(name, "text");
}

CResult::CResult(PredictedTable table, Arrays outputs, std::vector<std::string> remarks,
                 const dagweft_signature& signature)
    : table_(std::move(table)), outputs_(std::move(outputs)), remarks_(std::move(remarks)) {
  columns_.reserve(table_.columns.size());
  for (PredictedColumn& column : table_.columns) add_column(column);
  const std::span ports(signature.outputs, signature.output_count);
  for (const dagweft_port& port : ports) {
    const auto found = outputs_.find(port.name);
    if (found != outputs_.end()) add_array(found->first, found->second);
  }
  for (const auto& [name, array] : outputs_) {
    if (std::ranges::count(ports, name, &dagweft_port::name) == 0) add_array(name, array);
  }
  for (const std::string& remark : remarks_) notes_.push_back(remark.c_str());
  const size_t rows = columns_.empty() ? 0 : table_.columns[0].values.size();
  dagweft_result::operator=({rows, columns_.size(), columns_.data(), arrays_.size(), arrays_.data(),
                             notes_.size(), notes_.data()});
}

void CResult::add_column(PredictedColumn& column) {
  dagweft_cells& cells =
      columns_.emplace_back(dagweft_cells{column.name.c_str(), column.values.data()});
  const bool is_text = column.kind == PredictedColumn::Kind::text;
  if (!is_text && column.kind != PredictedColumn::Kind::label) return;
  std::vector<const char*>& texts = texts_.emplace_back();
  texts.reserve(column.values.size());
  for (double& place : column.values) {
    texts.push_back(std::isnan(place) ? "" : column.texts[static_cast<size_t>(place)].c_str());
    if (is_text) place = NAN;
  }
  cells.texts = texts.data();
}

void CResult::add_array(const std::string& name, const Array& array) {
  dagweft_array& added = arrays_.emplace_back(
      dagweft_array{name.c_str(), c_dtype_of(array.dtype()), array.shape().size(),
                    array.shape().data(), array.bytes().data()});
  if (const std::span<const double> doubles = array.doubles(); !doubles.empty()) {
    added.dtype = DAGWEFT_FLOAT64;
    added.data = doubles.data();
  }
}

}  // namespace dagweft
