#pragma once

#include <dagweft/ir/passes/pipeline.hpp>
#include <dagweft/support/field.hpp>

// Low-rank adaptation, as PEFT has it: a linear layer `W x` becomes `W x + alpha / r * B A x`.

namespace dagweft {

// These follow the layer's path in the names of A, which is [r, in], and B, which is [out, r].
inline constexpr std::string_view lora_down_suffix = ".lora_A.weight";
inline constexpr std::string_view lora_up_suffix = ".lora_B.weight";

inline bool is_adapter_weight(std::string_view name) {
  return name.ends_with(lora_down_suffix) || name.ends_with(lora_up_suffix);
}

/// The key `train.lora`.
Field lora_field();

/// Whether the layer of that path is in training mode.
using IsTraining = std::function<bool(const std::string& path)>;
/// `alpha / r`.
double lora_scale(const Json& settings);

/// Whether the node is the product of a `linear` layer that one of the patterns names.
bool is_lora_target(const Node& node, const Json& patterns);

/// Adds an adapter to each target of `train.lora`. It sets `moved` to what each value has become.
Pass lora(const Object& train, const IsTraining& is_training, std::vector<Value>& moved);

}  // namespace dagweft
