#pragma once

#include <random>
#include <string>

#include <dagweft/backend/backend.hpp>
#include <dagweft/ir/model/network.hpp>
#include <dagweft/ir/passes/decompose.hpp>

namespace dagweft::test {

/// Uniform in [low, high) for float32; otherwise whole numbers from `low` to `high`.
Array random_array(const TensorType& type, double low, double high, std::mt19937& random);

/// What `Trial::graph` gives in training.
Graph with_gradients(const Graph& forward, const KeepWhole& keep);

/// A network with values for all that it reads, to run on one backend after another.
class Trial {
 public:
  /// `ranges` may give an input's "range", and "whole" to round its values. Variables start near
  /// their initial values, but not at them: a scale of 1 or a shift of 0 would hide faults.
  Trial(const Json& model, Mode mode, int64_t batch, const Object& ranges = {});

  /// Gives the outputs, and in training `grad.<name>` of each float input and trainable parameter,
  /// where the gradient of each float output is the random input `upstream.<name>`.
  Graph graph(const KeepWhole& keep) const;

  /// The outputs of `graph`, and the network's variables that it updates.
  Arrays run(Backend& backend) const;
  /// The same for the network's training step, after that many of them.
  Arrays train(Backend& backend, int steps) const;
  /// Runs `graph` on three unlike ranks, and compares each with its share of `expected` as
  /// `mismatch` does. Nothing if the graph is refused for mixing samples.
  std::optional<std::string> mismatch_on_ranks(const Arrays& expected, double tolerance) const;

  Network network;
  Arrays inputs;
  Arrays variables;

 private:
  Arrays run_steps(Backend& backend, const Graph& graph, int steps) const;

  Mode mode_;
};

/// Empty if every array is within `tolerance` of the expected one, relative to the larger of 1 and
/// that array's largest element. Otherwise it describes the first that is not.
std::string mismatch(const Arrays& actual, const Arrays& expected, double tolerance);

}  // namespace dagweft::test
