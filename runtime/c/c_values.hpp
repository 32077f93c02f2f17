#pragma once

#include <deque>

#include <dagweft/dagweft.h>
#include <dagweft/runtime/predict/predicted_table.hpp>
#include <dagweft/runtime/serving/server.hpp>

// The C API's structs, each with the memory that it points into. So none of them can be copied.

namespace dagweft {

class CSignature : public dagweft_signature {
 public:
  CSignature(const LoadedModel& loaded, const PreparedReader& reader,
             const PredictingGraph& predicting);
  CSignature(const CSignature&) = delete;
  CSignature& operator=(const CSignature&) = delete;

 private:
  const char* keep(std::string_view text) { return texts_.emplace_back(text).c_str(); }
  const char* const* keep_all(const std::vector<std::string>& texts);
  dagweft_port port_of(const std::string& name, DType dtype, const Shape& sample);
  void add_column(const std::string& name, std::string_view kind,
                  const std::vector<std::string>& categories = {});
  void add_columns(const PreparedReader& reader);

  std::deque<std::string> texts_;
  std::deque<std::vector<const char*>> lists_;
  std::deque<Sizes> shapes_;
  std::vector<dagweft_port> inputs_;
  std::vector<dagweft_column> columns_;
  std::vector<dagweft_port> outputs_;
};

class CResult : public dagweft_result {
 public:
  /// The arrays that the signature has as outputs come first.
  CResult(PredictedTable table, Arrays outputs, std::vector<std::string> remarks,
          const dagweft_signature& signature);
  CResult(const CResult&) = delete;
  CResult& operator=(const CResult&) = delete;

 private:
  void add_column(PredictedColumn& column);
  void add_array(const std::string& name, const Array& array);

  PredictedTable table_;
  Arrays outputs_;
  std::vector<std::string> remarks_;
  std::vector<std::vector<const char*>> texts_;
  std::vector<dagweft_cells> columns_;
  std::vector<dagweft_array> arrays_;
  std::vector<const char*> notes_;
};

}  // namespace dagweft
