#pragma once

#include <dagweft/interop/import/tensors/tensor.hpp>

// Exporters spell many layers out in small ops. A pattern looks back from the step that ends such a
// spelling, and gives the same value from one layer. The small steps stay for whatever else reads
// them, and are otherwise dropped.

namespace dagweft::importer {

/// The same value, from a layer if its step ends a pattern.
ImportedTensor recovered(const ImportedTensor& x);

/// Over [..., time, width]. The mask may be absent.
ImportedTensor attend(const ImportedTensor& query, const ImportedTensor& key,
                      const ImportedTensor& value, const ImportedTensor& mask, Object attributes);

// Each pattern returns an absent tensor if it does not match.
ImportedTensor as_learned_scale_or_shift(const ImportedTensor& x);
ImportedTensor as_row_norm(const ImportedTensor& x);
ImportedTensor as_group_norm(const ImportedTensor& x);
ImportedTensor as_unit_vectors(const ImportedTensor& x);
ImportedTensor as_gated_activation(const ImportedTensor& x);
ImportedTensor as_attention(const ImportedTensor& x);

/// A float tensor as a number times factors above and below the line.
struct Product {
  explicit Product(const ImportedTensor& x);

  double coefficient = 1;
  ImportedTensors factors;
  ImportedTensors divisors;
};

/// What `x` is the square of; else an absent tensor.
ImportedTensor base_of_square(const ImportedTensor& x);
/// A tensor as another one times a number, which may be 1.
std::pair<ImportedTensor, double> unscaled(const ImportedTensor& x);
/// The tensor and the number that `x` is the sum of; else an absent tensor.
std::pair<ImportedTensor, double> unshifted(const ImportedTensor& x);
/// Whether a constant is that number, to the digits that exporters write.
bool is_about(double value, double wanted);

}  // namespace dagweft::importer
