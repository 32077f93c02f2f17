#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <dagweft/dagweft.h>

// The C API, with owners for what it makes, and its errors as exceptions.

namespace dagweft::testing {

using OwnedModel = std::shared_ptr<dagweft_model>;
using OwnedResult = std::shared_ptr<dagweft_result>;

/// `CODE: MESSAGE`, or nothing. It frees the error.
inline std::string text_of_error(dagweft_error* error) {
  std::string text = error ? std::string(error->code) + ": " + error->message : "";
  dagweft_free_error(error);
  return text;
}

inline void throw_if(dagweft_error* error) {
  if (error) throw std::runtime_error(text_of_error(error));
}

inline OwnedModel load_through_c(const std::string& run, const dagweft_options& options = {}) {
  dagweft_model* model = nullptr;
  throw_if(dagweft_load(run.c_str(), &options, &model));
  return {model, dagweft_free_model};
}

/// Delimited text with a header and no quotes.
class RawRows {
 public:
  explicit RawRows(std::string text, char separator = ',') : text_(std::move(text)) {
    size_t start = 0;
    for (size_t at = 0; at < text_.size(); ++at) {
      if (text_[at] != separator && text_[at] != '\n') continue;
      cells_.push_back(&text_[start]);
      if (text_[at] == '\n' && width_ == 0) width_ = cells_.size();
      text_[at] = 0;
      start = at + 1;
    }
  }
  RawRows(const RawRows&) = delete;
  RawRows& operator=(const RawRows&) = delete;

  size_t size() const { return cells_.size() / width_ - 1; }
  size_t width() const { return width_; }
  std::string name(size_t column) const { return cells_[column]; }
  std::string cell(size_t row, size_t column) const { return cells_[(row + 1) * width_ + column]; }

  OwnedResult predict(const OwnedModel& model, size_t first, size_t count) const {
    dagweft_result* result = nullptr;
    throw_if(dagweft_predict_rows(model.get(), cells_.data(), width_,
                                  cells_.data() + (first + 1) * width_, count, &result));
    return {result, dagweft_free_result};
  }
  OwnedResult predict(const OwnedModel& model) const { return predict(model, 0, size()); }

 private:
  std::string text_;
  std::vector<const char*> cells_;
  size_t width_ = 0;
};

}  // namespace dagweft::testing
