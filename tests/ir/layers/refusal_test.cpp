#include <doctest/doctest.h>
#include <fmt/format.h>

#include <dagweft/ir/model/network.hpp>

namespace dagweft {
namespace {

constexpr std::string_view refusal_inputs = R"({
    "rows": {"shape": ["batch", 6]}, "one": {"shape": ["batch", 1]}, "flat": {"shape": ["batch"]},
    "steps": {"shape": ["batch", 5, 6]}, "any": {"shape": ["batch", "time"]},
    "image": {"shape": ["batch", 6, 5, 5]}, "long": {"shape": ["batch", 1, 9000000]},
    "label": {"shape": ["batch"], "dtype": "int32"}, "tokens": {"shape": ["batch", 5], "dtype": "int32"}})";

struct Refusal {
  const char* op;
  const char* inputs;
  const char* attributes;
  const char* message;
};

// clang-format off
constexpr Refusal refusals[] = {
    {"linear", R"("any")", R"("out_features": 2)", "needs a fixed length on axis -1 of [batch, time]"},
    {"linear", R"("tokens")", R"("out_features": 2)", "to be float32, not int32"},
    {"linear", "1.5", R"("out_features": 2)", "needs at least 1 axis"},
    {"embedding", R"("rows")", R"("num_embeddings": 3, "embedding_dim": 2)", "to be int32"},
    {"embedding", R"("tokens")", R"("num_embeddings": 3, "embedding_dim": 2, "padding_idx": 3)", "has no row 3"},
    {"matmul", R"("steps", "steps")", "", "cannot multiply [batch, 5, 6] by [batch, 5, 6]"},
    {"rotary_embedding", R"("steps")", R"("num_heads": 2)", "cannot turn 3 of a head's 3 features"},
    {"rotary_embedding", R"("steps")", R"("num_heads": 4)", "cannot split 6 features among 4 heads"},
    {"rotary_embedding", R"("rows")", "", "cannot take axis 0 of [batch, 6] for the time"},
    {"rotary_embedding", R"("steps", "rows")", "", "positions are [5] or [batch, 5]"},
    {"rotate_pairs", R"("rows", "rows", "rows")", "", "cannot turn [batch, 6] by angles [batch, 6]"},
    {"multihead_attention", R"("steps")", R"("num_heads": 3, "num_key_value_heads": 2)", "cannot share 2 heads"},
    {"lstm", R"("steps")", R"("hidden_size": 3, "proj_size": 3)", "cannot project 3 hidden units to 3"},
    {"ctc_loss", R"("rows", "tokens")", "", "needs [batch, time, classes]"},
    {"ctc_loss", R"("steps", "tokens")", R"("blank": 6)", "has the blank 6, but only 6 classes"},
    {"ctc_loss", R"("steps", "label")", "", "needs targets [batch, labels]"},
    {"ctc_loss", R"("steps", "tokens", "tokens")", "", "needs its `input_lengths` to be [batch]"},
    {"gaussian_nll_loss", R"("rows", "rows", "steps")", "", "cannot use the variances"},
    {"quantile_loss", R"("rows", "flat")", R"("quantiles": [0.1, 0.9])", "has 2 quantiles, but gets [batch, 6]"},
    {"quantile_loss", R"("rows", "rows")", R"("quantiles": [])", "quantiles"},
    {"triplet_margin_loss", R"("rows", "rows", "steps")", "", "cannot compare the anchor"},
    {"triplet_margin_loss", R"("flat", "flat", "flat")", "", "would take the batch axis"},
    {"cross_entropy", R"("rows", "label")", R"("dim": 0)", "would take the batch axis"},
    {"conv2d", R"("steps")", R"("out_channels": 2, "kernel_size": 1)", "needs [batch, channels, height, width]"},
    {"conv2d", R"("image")", R"("out_channels": 2, "kernel_size": [1, 2, 3])", "`kernel_size` has 3 numbers"},
    {"conv2d", R"("image")", R"("out_channels": 2, "kernel_size": [])", "kernel_size"},
    {"conv2d", R"("image")", R"("out_channels": 2, "kernel_size": 7)", "has a kernel that spans 7"},
    {"conv2d", R"("image")", R"("out_channels": 4, "kernel_size": 1, "groups": 3)", "into 3 groups"},
    {"conv2d", R"("image")", R"("out_channels": 2, "kernel_size": 3, "padding": "same", "stride": 2)", "cannot keep the same size"},
    {"conv_transpose2d", R"("image")", R"("out_channels": 2, "kernel_size": 3, "output_padding": 1)", "less than its stride"},
    {"conv_transpose2d", R"("image")", R"("out_channels": 2, "kernel_size": 1, "padding": 3)", "leaves nothing of axis 2"},
    {"max_pool2d", R"("image")", R"("kernel_size": 6)", "has a window that spans 6"},
    {"max_pool2d", R"("image")", R"("kernel_size": 2, "padding": 2)", "at most half its window"},
    {"max_pool2d", R"("image")", R"("kernel_size": 2, "padding": 1, "dilation": 6)", "holds only padding"},
    {"avg_pool1d", R"("long")", R"("kernel_size": 8, "stride": 1)", "past the limit"},
    {"adaptive_max_pool2d", R"("image")", R"("output_size": 1000000000)", "past the limit"},
    {"interpolate", R"("image")", "", "either `size` or `scale_factor`"},
    {"interpolate", R"("image")", R"("scale_factor": 0.1)", "would make axis 2"},
    {"interpolate", R"("image")", R"("scale_factor": 1e300)", "would make axis 2"},
    {"interpolate", R"("image")", R"("size": 3, "mode": "linear")", "needs [batch, channels, length]"},
    {"interpolate", R"("image")", R"("size": 3, "align_corners": true)", "cannot align corners"},
    {"spectrogram", R"("rows")", "", "needs 201 samples to pad in mode `reflect`, but gets 6"},
    {"spectrogram", R"("rows")", R"("center": false)", "needs 400 samples for one frame"},
    {"spectrogram", R"("rows")", R"("n_fft": 4, "win_length": 5)", "`win_length` above its `n_fft`"},
    {"mel_spectrogram", R"("any")", R"("f_min": 8000)", "to be below 8000 Hz"},
    {"pad", R"("image")", R"("pad": 1)", "two numbers for each axis"},
    {"pad", R"("image")", R"("pad": [5, 0], "mode": "reflect")", "by at most 4"},
    {"pad", R"("image")", R"("pad": [-2, -3])", "crops all of axis 3"},
    {"batch_norm", R"("flat")", "", "needs at least 2 axes"},
    {"layer_norm", R"("steps")", R"("normalized_shape": 5)", "does not end so"},
    {"group_norm", R"("image")", R"("num_groups": 4)", "6 channels into 4 groups"},
    {"prelu", R"("image")", R"("num_parameters": 5)", "has 5 slopes"},
    {"clamp", R"("rows")", "", "needs `min`, `max` or both"},
    {"multihead_attention", R"("steps")", R"("num_heads": 4)", "6 features among 4 heads"},
    {"multihead_attention", R"("steps", "steps", "steps", "rows")", R"("num_heads": 2)", "a key_padding_mask is [batch, 5]"},
    {"multihead_attention", R"("steps", "steps", "steps", "tokens")", R"("num_heads": 2)", "its mask to be bool"},
    {"scaled_dot_product_attention", R"("steps", "steps", "steps", "image")", "", "cannot"},
    {"lstm", R"("tokens")", R"("hidden_size": 2)", "with `embedding`"},
    {"gru", R"("steps", "rows")", R"("hidden_size": 6)", "`h_0` to be [1, batch, 6]"},
    {"reshape", R"("rows")", R"("shape": ["batch", 4, -1])", "cannot turn [batch, 6] into [batch, 4, -1]"},
    {"reshape", R"("rows")", R"("shape": [32, 6])", "cannot turn [batch, 6] into [32, 6]"},
    {"reshape", R"("rows")", R"("shape": [-1, -1])", "only one -1"},
    {"expand", R"("rows")", R"("size": ["batch", 7])", "only an axis of length 1"},
    {"unsqueeze", R"("rows")", R"("dim": 3)", "from -3 to 2"},
    {"stack", R"("rows", "one")", "", "cannot stack"},
    {"slice", R"("rows")", R"("dim": 1, "start": 6)", "selects nothing"},
    {"select", R"("rows")", R"("dim": 1, "index": 6)", "from -6 to 5"},
    {"split", R"("rows")", R"("dim": 1, "split_size_or_sections": [2, 3])", "add up to 5"},
    {"split", R"("long")", R"("dim": 2, "split_size_or_sections": 1)", "past the limit"},
    {"einsum", R"("rows", "steps")", R"("equation": "bi")", "has 2 operands, but its equation is for 1"},
    {"einsum", R"("steps")", R"("equation": "bi")", "the term `bi` for an operand of 3 axes"},
    {"einsum", R"("rows")", R"("equation": "b1")", "cannot read the term `b1`"},
    {"einsum", R"("rows")", R"("equation": "...->......")", "cannot read the term `......`"},
    {"einsum", R"("rows")", R"("equation": "bi->b->i")", "cannot read the term `b->i`"},
    {"einsum", R"("rows")", R"("equation": "bi->bj")", "`j` in its result, but in no operand"},
    {"einsum", R"("rows")", R"("equation": "bi->ii")", "`i` twice in its result"},
    {"einsum", R"("rows", "steps")", R"("equation": "bi,bij")", "the lengths 6 and 5 for `i`"},
    {"einsum", R"("steps")", R"("equation": "bii")", "the lengths 5 and 6 for `i`"},
    {"einsum", R"("tokens")", R"("equation": "bi")", "to be float32"},
    {"scatter_add", R"("steps", "tokens", "steps")", R"("dim": 1)", "as many axes as its input"},
    {"scatter_add", R"("rows", "tokens", "one")", R"("dim": 1)", "does not fit `src` [batch, 1] on axis 1"},
    {"scatter_add", R"("rows", "rows", "rows")", R"("dim": 1)", "its index to be int32"},
    {"index_add", R"("rows", "tokens", "rows")", R"("dim": 1)", "needs a vector of indices"},
    {"index_add", R"("rows", "label", "one")", R"("dim": 0)", "needs `source` to be [batch, 6]"},
    {"one_hot", R"("rows")", R"("num_classes": 3)", "to be int32"},
    {"roll", R"("rows")", R"("shifts": [1, 2], "dims": 1)", "2 `shifts` for 1 `dims`"},
    {"topk", R"("rows")", R"("k": 7)", "cannot take 7 elements from axis 1"},
    {"unfold", R"("image")", "", "neither `kernel_size` nor `dimension`"},
    {"unfold", R"("image")", R"("kernel_size": 2, "step": 1)", "takes no `step` with `kernel_size`"},
    {"unfold", R"("image")", R"("kernel_size": 3, "dilation": 3)", "a window that spans 7"},
    {"unfold", R"("rows")", R"("dimension": 1, "size": 2, "step": 1, "stride": 2)", "`stride` only with `kernel_size`"},
    {"pixel_shuffle", R"("image")", R"("upscale_factor": 2)", "the channels of [batch, 6, 5, 5] to be a multiple of 4"},
    {"pixel_unshuffle", R"("image")", R"("downscale_factor": 2)", "the height of [batch, 6, 5, 5] to be a multiple of 2"},
    {"glu", R"("steps")", R"("dim": 1)", "cannot halve axis 1"},
    {"cosine_similarity", R"("rows", "image")", "", "cannot"},
    {"cross_entropy", R"("steps", "tokens")", "", "needs `dim`"},
    {"cross_entropy", R"("rows", "flat")", "", "its labels to be int32"},
    {"cross_entropy", R"("rows", "tokens")", "", "needs labels [batch]"},
    {"cross_entropy", R"("one", "label")", "", "only one class"},
    {"cross_entropy", R"("flat", "flat")", "", "batch axis"},
    {"cross_entropy", R"("rows", "label")", R"("weight": [1, 2])", "2 numbers in `weight`, but 6 classes"},
    {"mse_loss", R"("rows", "one")", "", "never broadcasts"},
    {"mse_loss", R"("one", "one", "rows")", "", "cannot weigh"},
};
// clang-format on

TEST_CASE("layers: each refusal is one error that names its cause") {
  for (const Refusal& refusal : refusals) {
    const std::string text =
        fmt::format("{{\"inputs\": {},\n\"nodes\": [{{\"op\": \"{}\", \"inputs\": [{}]{}{}}}]}}",
                    refusal_inputs, refusal.op, refusal.inputs, *refusal.attributes ? ", " : "",
                    refusal.attributes);
    Diagnostics errors = validate({parse_json({.text = text})}).diagnostics;
    std::erase_if(errors, [](const Diagnostic& one) { return one.severity != Severity::error; });
    INFO(std::string(refusal.op), " ", std::string(refusal.attributes));
    CHECK(errors.size() == 1);
    CHECK(render(errors).c_str() == doctest::Contains(refusal.message));
  }
}

}  // namespace
}  // namespace dagweft
