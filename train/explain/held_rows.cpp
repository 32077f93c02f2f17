#include <dagweft/train/explain/held_rows.hpp>

#include <algorithm>
#include <bit>

#include <dagweft/data/samples.hpp>
#include <dagweft/data/shuffle.hpp>
#include <dagweft/ir/expr.hpp>

namespace dagweft {
namespace {

constexpr int64_t most_held_elements = 1 << 25;

class SplicedSamples final : public Samples {
 public:
  SplicedSamples(const HeldRows& rows, const Features& features, size_t index, Splicer splicer)
      : Samples({features.inputs[index].width}),
        rows_(rows),
        index_(index),
        splicer_(std::move(splicer)),
        elements_(features.all.size()) {
    int64_t element = 0;
    features.inputs[index].for_each_element(
        [&](size_t owner) { elements_[owner].push_back(element++); });
  }

  void read(Rows samples, void* destination, AugmentationKey /*key*/) const override {
    auto* out = static_cast<int32_t*>(destination);
    for (const int64_t sample : samples) {
      const Splice splice = splicer_(sample);
      std::ranges::copy(rows_.bits(index_, splice.row), out);
      const std::span<const int32_t> donor = rows_.bits(index_, splice.donor);
      for (const int64_t feature : splice.features) {
        for (const int64_t element : elements_[feature]) out[element] = donor[element];
      }
      out += size();
    }
  }

  /// Nothing is trained on these samples, so nothing needs to recognize them.
  uint64_t fingerprint() const override { return 0; }

 private:
  const HeldRows& rows_;
  size_t index_;
  Splicer splicer_;
  std::vector<Sizes> elements_;  ///< By feature.
};

}  // namespace

HeldRows::HeldRows(const Features& features, const Dataset& data, std::span<const int64_t> samples)
    : features_(features), size_(std::ssize(samples)) {
  for (const FeatureInput& input : features.inputs) {
    data.read(input.name, samples, bits_.emplace_back(size_ * input.width).data());
  }
}

std::span<const int32_t> HeldRows::bits(size_t input, int64_t row) const {
  const int64_t width = features_.inputs[input].width;
  return std::span(bits_[input]).subspan(row * width, width);
}

double HeldRows::value(size_t input, int64_t row, int64_t element) const {
  const int32_t held = bits(input, row)[element];
  if (features_.inputs[input].dtype == DType::float32) return std::bit_cast<float>(held);
  return held;
}

void HeldRows::append(const Json& typical) {
  for (size_t index = 0; index < features_.inputs.size(); ++index) {
    const FeatureInput& input = features_.inputs[index];
    const std::vector<double> values = typical[input.name].numbers();
    for (int64_t element = 0; element < input.width; ++element) {
      const double value = values[input.place_of(element)];
      bits_[index].push_back(input.dtype == DType::float32
                                 ? std::bit_cast<int32_t>(static_cast<float>(value))
                                 : static_cast<int32_t>(value));
    }
  }
  ++size_;
}

Dataset HeldRows::spliced(int64_t samples, const Splicer& splicer) const {
  Dataset::Contents contents{.sizes = features_.sizes};
  for (size_t index = 0; index < features_.inputs.size(); ++index) {
    contents.inputs[features_.inputs[index].name] =
        std::make_shared<SplicedSamples>(*this, features_, index, splicer);
  }
  return {std::move(contents), axis_range(0, samples)};
}

Dataset HeldRows::as_they_are() const {
  return spliced(size_, [](int64_t sample) { return Splice{sample}; });
}

std::vector<int64_t> draw_samples(const Dataset& data, const Features& features, int64_t most,
                                  uint64_t key) {
  std::vector<int64_t> samples = shuffled(data.size(), key);
  std::erase_if(samples, [&](int64_t sample) { return !data.why_unanswerable(sample).empty(); });
  if (samples.empty()) throw Error(Code::data, "there are no rows to explain");
  const int64_t room = std::max<int64_t>(most_held_elements / features.width(), 2);
  samples.resize(std::min({std::ssize(samples), most, room}));
  return samples;
}

}  // namespace dagweft
