#include <dagweft/data/steps.hpp>

#include <algorithm>
#include <array>

#include <dagweft/data/files.hpp>

namespace dagweft {
namespace {

Sizes with_axis_of_time(Sizes shape, int64_t length = 1) {
  shape.insert(shape.begin(), length);
  return shape;
}

class SequenceSamples final : public DerivedSamples {
 public:
  SequenceSamples(const SharedSamples& steps, std::vector<int64_t> starts,
                  std::vector<int64_t> lengths, std::shared_ptr<const SeriesOrder> order)
      : DerivedSamples(with_axis_of_time(steps->shape()), {.lengths = std::move(lengths)}, steps),
        starts_(std::move(starts)),
        order_(std::move(order)) {}
  SequenceSamples(const SharedSamples& steps, std::vector<int64_t> starts, int64_t length,
                  std::shared_ptr<const SeriesOrder> order)
      : DerivedSamples(with_axis_of_time(steps->shape(), length), steps),
        starts_(std::move(starts)),
        order_(std::move(order)) {}

  void read(Rows rows, void* destination, AugmentationKey key) const override {
    for (const int64_t row : rows) {
      const int64_t length = size_of_row(row) / inner().size();
      read_steps(inner(), order_.get(), starts_[row], length, destination, key);
      destination = inner().advance(destination, length);
    }
  }

  uint64_t fingerprint() const override {
    return order_ ? hash_bytes(bytes_of(order_->rows), inner().fingerprint())
                  : inner().fingerprint();
  }

 private:
  std::vector<int64_t> starts_;
  std::shared_ptr<const SeriesOrder> order_;
};

}  // namespace

void read_steps(const Samples& steps, const SeriesOrder* order, int64_t first, int64_t count,
                void* destination, AugmentationKey key) {
  std::array<int64_t, 64> rows;
  for (int64_t step = 0; step < count; step += std::ssize(rows)) {
    const size_t run = std::min(std::ssize(rows), count - step);
    for (size_t at = 0; at < run; ++at) {
      const int64_t place = first + step + static_cast<int64_t>(at);
      rows[at] = order ? order->nearest_row(place) : place;
    }
    steps.read({rows.data(), run}, steps.advance(destination, step), key);
  }
}

SharedSamples sequences_of(const SharedSamples& steps, std::vector<int64_t> starts,
                           std::vector<int64_t> lengths, std::shared_ptr<const SeriesOrder> order) {
  return std::make_shared<SequenceSamples>(steps, std::move(starts), std::move(lengths),
                                           std::move(order));
}

SharedSamples stretches_of(const SharedSamples& steps, std::vector<int64_t> starts, int64_t length,
                           std::shared_ptr<const SeriesOrder> order) {
  return std::make_shared<SequenceSamples>(steps, std::move(starts), length, std::move(order));
}

}  // namespace dagweft
