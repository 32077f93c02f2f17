#include <dagweft/train/prefix_cache.hpp>

#include <algorithm>

#include <dagweft/data/samples.hpp>
#include <dagweft/ir/passes/step.hpp>

namespace dagweft {

class PrefixCache::Results : public Samples {
 public:
  Results(Sizes shape, int64_t samples) : Samples(std::move(shape)), values_(samples * size()) {}

  void write(Rows rows, std::span<const float> values) {
    for (int64_t at = 0; at < std::ssize(rows); ++at) {
      std::ranges::copy(values.subspan(at * size(), size()), &values_[rows[at] * size()]);
    }
  }

  void read(Rows rows, void* destination, AugmentationKey /*key*/) const override {
    auto* next = static_cast<float*>(destination);
    for (const int64_t row : rows) next = std::copy_n(&values_[row * size()], size(), next);
  }

  /// They follow from the data and the weights, and add nothing to either's identity.
  uint64_t fingerprint() const override { return 0; }

 private:
  std::vector<float> values_;
};

PrefixCache::PrefixCache(LoadedModel& loaded, Dataset& data, NodePaths ends)
    : loaded_(loaded),
      ends_(std::move(ends)),
      plan_(plan_batches(data)),
      place_of_sample_(data.size()),
      is_filled_(plan_.size()),
      programs_(loaded) {
  for (int64_t place = 0; place < plan_.size(); ++place) {
    for (const int64_t sample : plan_[place].samples) place_of_sample_[sample] = place;
  }
  programs_.reserve(plan_.shapes().size());
  for (const Port& output : program_for(plan_[0]).outputs()) {
    const Shape& shape = output.type.shape;
    results_.push_back(
        std::make_shared<Results>(sizes_of({shape.begin() + 1, shape.end()}), data.size()));
    data.add_computed_input(fed_input(output.name), results_.back());
  }
}

Graph PrefixCache::prefix_of(const Network& network) const {
  std::vector<Output> outputs;
  for (const LayerInstance& part : network.parts) {
    if (ends_.contains(part.origin->path)) outputs.push_back({part.origin->path, part.outputs[0]});
  }
  return forward_step(network.graph, std::move(outputs));
}

BatchPlan PrefixCache::plan_batches(const Dataset& data) const {
  const Graph prefix =
      prefix_of(loaded_.build(Mode::inference, loaded_.batch_size(), data.sizes()));
  return {loaded_, data, batching_for_outputs(loaded_, prefix, data).kind,
          axis_range(0, data.size())};
}

Program& PrefixCache::program_for(const Batch& batch) {
  return programs_.program_for(batch,
                               [&] { return prefix_of(batch.network(loaded_, Mode::inference)); });
}

void PrefixCache::fill(std::span<const int64_t> samples) {
  for (const int64_t sample : samples) {
    const int64_t place = place_of_sample_[sample];
    if (is_filled_[place]) continue;
    const Batch batch = plan_[place];
    Program& program = program_for(batch);
    run_on(program, batch);
    for (size_t end = 0; end < results_.size(); ++end) {
      results_[end]->write(batch.samples, output_as<float>(program, end));
    }
    is_filled_[place] = true;
  }
}

}  // namespace dagweft
