#pragma once

#include <dagweft/runtime/loaded_model.hpp>

namespace dagweft {

/// The values of the trainable parameters, and of the inputs that require a gradient, by name.
std::vector<Output> leaves_requiring_gradients(const Network& network);
/// An output of the part at that path. Throws an Error if a fault kept it from being built.
Value value_at(const Network& network, std::string_view path, size_t output);

/// Forward and backward as two calls. Programs share their memory, so nothing is kept between the
/// two but the feed: backward computes the forward pass again, with the same randomness.
class ManualPass {
 public:
  explicit ManualPass(LoadedModel& loaded) : loaded_(loaded) {}

  Arrays forward(const Arrays& feed, Mode mode, int32_t step);
  const Arrays& backward(const Arrays& upstream);
  /// Of the last `backward`.
  const Arrays& gradients() const;
  /// Of any part's output. It takes another pass.
  Array gradient_at(const std::string& path, size_t output);
  /// The last `forward` no longer describes the weights.
  void forget_forward() { current_ = nullptr; }

 private:
  /// All that is compiled for one mode, and one set of fed shapes.
  struct Variant {
    Network network;
    std::vector<Output> results;
    std::unique_ptr<Program> forward;
    std::map<std::string, std::unique_ptr<Program>> backwards;
  };

  Variant make_variant(const Arrays& feed, Mode mode);
  Variant& current() const;
  Arrays run_backward(const std::vector<Output>& targets, const std::string& targets_key);
  Graph backward_graph(const std::vector<Output>& targets) const;
  Arrays run(Program& program, Arrays arrays) const;

  LoadedModel& loaded_;
  std::map<std::string, Variant> variants_;
  Variant* current_ = nullptr;
  Arrays feed_;
  int32_t step_ = 0;
  Arrays upstream_;  ///< Empty until `backward` follows the last `forward`.
  std::optional<Arrays> gradients_;
};

}  // namespace dagweft
