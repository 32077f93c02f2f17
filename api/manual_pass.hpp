#pragma once

#include <dagweft/runtime/program_cache.hpp>

namespace dagweft {

/// The values of the trainable parameters, and of the inputs that require a gradient, by name.
std::vector<Output> leaves_requiring_gradients(const Network& network);
/// An output of the part at that path. Throws an Error if a fault kept it from being built.
Value value_at(const Network& network, std::string_view path, size_t output);

/// Forward and backward as two calls. Programs share their memory, so nothing is kept between the
/// two but the feed: backward computes the forward pass again, with the same randomness.
class ManualPass {
 public:
  explicit ManualPass(LoadedModel& loaded);

  Arrays forward(const Arrays& feed, Mode mode, int32_t step);
  const Arrays& backward(const Arrays& upstream);
  /// The gradients that the last `backward` gave.
  const Arrays& gradients() const;
  /// The gradient of any layer's output, which takes another pass.
  Array gradient_at(const std::string& path, size_t output);
  /// Called when the weights change, so that `backward` needs a new `forward`.
  void forget_forward() { current_ = nullptr; }

 private:
  /// The network for one mode and one set of fed shapes.
  struct Variant {
    std::string key;
    Network network;
    std::vector<Output> results;
  };

  Variant make_variant(std::string key, const Arrays& feed, Mode mode) const;
  Variant& current() const;
  Arrays run_backward(const std::vector<Output>& targets, const std::string& targets_key);
  Graph backward_graph(const std::vector<Output>& targets) const;
  Arrays run(Program& program, Arrays arrays) const;

  LoadedModel& loaded_;
  LruCache<std::string, Variant> variants_;
  ProgramCache programs_;
  Variant* current_ = nullptr;
  Arrays feed_;
  StepScalars scalars_;
  uint64_t inference_passes_ = 0;
  Arrays upstream_;  ///< Empty until `backward` follows the last `forward`.
  std::optional<Arrays> gradients_;
};

}  // namespace dagweft
