#include <dagweft/interop/import/ops/rule.hpp>
#include <dagweft/interop/import/tensors/patterns/patterns.hpp>

namespace dagweft::importer {
namespace {

/// [batch, time, heads * width] as [batch, heads, time, width], unless it is that already.
ImportedTensor with_heads_apart(const Use& use, size_t index, std::string_view heads_attribute) {
  const ImportedTensor& x = use.input(index);
  if (x.rank() == 4) return x;
  const int64_t heads = use.integer(heads_attribute);
  return permute(reshape(x, {x.dim(0), x.dim(1), heads, x.dim(-1) / heads}), {0, 2, 1, 3});
}

ImportedTensor with_heads_as_in(const ImportedTensor& model, const ImportedTensor& x) {
  if (model.rank() == 4) return x;
  return reshape(permute(x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

Results translate_attention(const Use& use) {
  const ImportedTensor query = with_heads_apart(use, 0, "q_num_heads");
  ImportedTensor key = with_heads_apart(use, 1, "kv_num_heads");
  ImportedTensor value = with_heads_apart(use, 2, "kv_num_heads");
  if (use.has(4)) {
    if (use.flag("is_causal")) refuse("is not supported with both `is_causal` and a past");
    key = concat({use.input(4), key}, 2);
    value = concat({use.input(5), value}, 2);
  }
  const ImportedTensor mask = use.optional_input(3);
  if (mask && (mask.rank() > 4 || !use.builder.common(mask.dim(-1), key.dim(2)))) {
    refuse("is not supported with a mask that is shorter than its keys");
  }
  Object attributes;
  if (use.has("scale")) attributes.set("scale", written_real(use.number("scale", 1)));
  if (use.flag("is_causal")) attributes.set("is_causal", true);
  if (key.dim(1) != query.dim(1)) attributes.set("enable_gqa", true);
  const ImportedTensor mixed = attend(query, key, value, mask, attributes);
  return ImportedTensors{with_heads_as_in(use.x(), mixed), key, value};
}

ImportedTensor translate_rotary_embedding(const Use& use) {
  const ImportedTensor x = with_heads_apart(use, 0, "num_heads");
  const int64_t stated = use.integer("rotary_embedding_dim", 0);
  const int64_t width = stated == 0 ? x.dim(3).value() : stated;
  const auto angles = [&](size_t index) {
    const ImportedTensor& cache = use.input(index);
    return unsqueeze(slice(use.has(3) ? gather(cache, 0, use.input(3)) : cache, -1, 0, width / 2),
                     1);
  };
  Step layer{OpId::rotate_pairs, {x, angles(1), angles(2)}};
  if (use.flag("interleaved")) layer.attributes.set("interleaved", true);
  return with_heads_as_in(use.x(), emit(std::move(layer), x.shape));
}

}  // namespace

Rules attention_rules() {
  return {
      {"Attention", Takes::floats,
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap=0.0 "
       "softmax_precision=1",
       translate_attention},
      {"RotaryEmbedding", Takes::floats, "interleaved num_heads rotary_embedding_dim",
       translate_rotary_embedding},
  };
}

}  // namespace dagweft::importer
