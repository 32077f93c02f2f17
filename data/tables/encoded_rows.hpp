#pragma once

#include <dagweft/data/samples.hpp>

namespace dagweft {

/// Consecutive slots of a stored row. A category's slot holds its index, which is expanded to
/// `one_hot` numbers only when it is read, so that memory does not grow with the number of
/// categories.
struct SlotRun {
  int64_t slots;
  int64_t one_hot;
  std::vector<float> fill;  ///< The leading one-hot values for the index -1, which means missing.
};

/// An element that is an index into an embedding, and the index of its unknown category.
struct EmbeddedElement {
  int64_t element;
  int32_t unknown;
};

/// A table's rows as an input's values. A slot has the bits of a float or of an int32.
class EncodedRows final : public Samples {
 public:
  EncodedRows(Sizes shape, std::vector<SlotRun> runs, int64_t rows);

  int64_t slots() const { return slots_; }
  int32_t* slots_of(int64_t row) const { return stored_.get() + row * slots_; }
  /// In training, that share of those elements will read as unknown.
  void hide_at_random(std::vector<EmbeddedElement> elements, double rate, uint64_t stream);

  void read(Rows rows, void* destination, AugmentationKey key) const override;
  bool is_augmented() const override { return !hidden_.empty() && hidden_rate_ > 0; }
  uint64_t fingerprint() const override;

 private:
  void hide(Rows rows, int32_t* values, uint64_t key) const;

  std::vector<SlotRun> runs_;
  int64_t rows_;
  int64_t slots_ = 0;
  std::unique_ptr<int32_t[]> stored_;
  std::vector<EmbeddedElement> hidden_;
  double hidden_rate_ = 0;
  uint64_t stream_ = 0;
};

}  // namespace dagweft
