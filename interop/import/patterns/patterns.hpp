#pragma once

#include <dagweft/interop/import/tensors/tensor.hpp>

// Exporters spell many layers out in small ops. A pattern looks back from the step that ends such a
// spelling, and gives the same value from one layer. The small steps stay for whatever else reads
// them, and are otherwise dropped.

namespace dagweft::importer {

/// The same value, from a layer if its step ends a pattern.
Tensor recovered(const Tensor& x);

/// Over [..., time, width]. The mask may be absent.
Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
              Object attributes);

// Each pattern returns an absent tensor if it does not match.
Tensor as_learned_scale_or_shift(const Tensor& x);
Tensor as_row_norm(const Tensor& x);
Tensor as_group_norm(const Tensor& x);
Tensor as_gated_activation(const Tensor& x);
Tensor as_attention(const Tensor& x);

/// A float tensor as a number times factors above and below the line.
struct Product {
  explicit Product(const Tensor& x);

  double coefficient = 1;
  Tensors factors;
  Tensors divisors;
};

/// A tensor as another one times a number, which may be 1.
std::pair<Tensor, double> unscaled(const Tensor& x);
/// The tensor and the number that `x` is the sum of; else an absent tensor.
std::pair<Tensor, double> unshifted(const Tensor& x);
/// Whether a constant is that number, to the digits that exporters write.
bool is_about(double value, double wanted);

}  // namespace dagweft::importer
