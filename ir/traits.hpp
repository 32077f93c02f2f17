#pragma once

namespace dagweft {

/// What an op's result is known to be. The validator warns if a loss would misread it.
enum class Meaning {
  unknown,
  scores,
  /// Scores too, but a formula may turn them into probabilities, as `(tanh(x) + 1) / 2` does.
  activations,
  probabilities,
  log_probabilities,
  as_input,    ///< The op only moves, drops or pools the elements of its first input.
  arithmetic,  ///< Scores, if its inputs are scores or numbers.
};

/// What a loss compares, which decides its metrics and what its target may hold.
enum class LossKind { none, classification, binary, regression, divergence, sequence, embedding };

/// What passes know about an op, so that none of them keeps a list of ops. Every default is the
/// cautious answer.
struct Traits {
  bool elementwise = false;  ///< Broadcasts its inputs; autodiff undoes that.
  bool view = false;         ///< Moves elements, and computes nothing.
  bool reshapes = false;     ///< A view that keeps all elements, in their row-major order.
  bool comparison = false;   ///< Compares two numbers, and gives a bool.
  bool reduction = false;    ///< Combines the elements along the axes `dim` with one operator.
  bool random = false;
  bool optimizer = false;  ///< `train.optimizer` can name it.
  bool internal = false;   ///< Made by layers and passes; no model file names it.

  /// Passes no gradient, by design. Differentiating any other op that lacks a rule is an error.
  bool no_gradient = false;
  /// Takes about a cycle a vector, so computing it again is quicker than reading it from memory.
  bool cheap = false;
  /// Treats alike all axes that it keeps, except a last one of fixed length. Any may be the batch.
  bool any_batch_axis = false;
  /// An output that lacks the batch axis is the sum of that output over the parts of the batch.
  bool sums_over_batch = false;
  /// `f(a + b) = f(a) + f(b)` over all inputs together, so it can run on the parts of a sum.
  bool additive = false;

  // These describe a node as the user wrote it, so they are read from its `Origin`.
  Meaning result = Meaning::unknown;
  LossKind loss = LossKind::none;
  bool normalization = false;
  bool keeps_columns = false;  ///< Each column of a matrix stays where it is, with its scale.
};

}  // namespace dagweft
