#include <dagweft/interop/pretrained/inputs.hpp>

#include <fmt/format.h>

#include <cmath>

#include <dagweft/data/text/tokenizer_file.hpp>
#include <dagweft/support/field.hpp>

namespace dagweft::interop::pretrained {
namespace {

Field length_field(std::string_view name) {
  return Field::integer(name, "").at_least(1).at_most(INT32_MAX);
}

Object checked(const Json& entry, const Fields& fields) {
  Diagnostics faults;
  Object values = read_fields(entry, fields, "the model's preprocessing", faults);
  if (has_errors(faults)) throw Error(std::move(faults));
  return values;
}

Diagnostic lack_of(std::string message, std::string help) {
  return {.message = std::move(message),
          .help = std::move(help),
          .severity = Severity::warning,
          .code = Code::file};
}

/// A mean or a deviation of pixels that are scaled by `scale`, as one of pixels from 0 to 1.
Json in_unit_range(const Json& values, const Json& scale) {
  const double factor = scale.is_null() ? 1 : 255 * scale.number();
  if (std::abs(factor - 1) < 1e-6) return values;
  std::vector<double> scaled = values.numbers();
  for (double& value : scaled) value /= factor;
  return scaled;
}

/// The shorter side before the centre is cropped; null if the image is stretched to fit.
Json resized_side(const Object& image) {
  const int64_t side = std::min(image["height"].integer(), image["width"].integer());
  if (image["crop_pct"].is_null()) return image["resize"];
  if (!image["stretch_from"].is_null() && side >= image["stretch_from"].integer()) return {};
  return static_cast<int64_t>(static_cast<double>(side) / image["crop_pct"].number());
}

}  // namespace

Features text_features(const Json& text, bool with_mask, const std::filesystem::path& folder,
                       Settings& settings) {
  Object entry = text.object();
  entry.set("max_seq_length", settings.at("sentences.max_seq_length"));
  const Object limits = checked(entry, {length_field("positions"), length_field("max_seq_length"),
                                        length_field("positions_after").at_least(0)});
  int64_t max_length = limits["positions"].integer();
  if (!limits["positions_after"].is_null()) max_length -= limits["positions_after"].integer() + 1;
  if (!limits["max_seq_length"].is_null())
    max_length = std::min(max_length, limits["max_seq_length"].integer());

  const Object tokens = {{"shape", Json::List{"batch", "time"}}, {"dtype", "int32"}};
  Features features{.inputs = {{"input_ids", tokens}}};
  if (with_mask) features.inputs.set("attention_mask", tokens);
  const std::filesystem::path tokenizer =
      canonical(folder) / (exists(folder / "tokenizer.json") ? "tokenizer.json" : "vocab.txt");
  if (!exists(tokenizer)) {
    features.warnings = {lack_of(
        fmt::format(
            "`{}` has no `tokenizer.json`, so the model takes arrays of tokens, and no text",
            folder.string()),
        "transformers writes one with "
        "`AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)`")};
    return features;
  }
  read_tokenizer(tokenizer)->tokenizer();  // It throws at whatever is not supported.
  features.sources.set(
      "input_ids",
      Object{{"column", "text"}, {"tokenizer", tokenizer.string()}, {"max_length", max_length}});
  if (with_mask) features.sources.set("attention_mask", Object{{"mask_of", "input_ids"}});
  return features;
}

Features image_features(const Json& entry) {
  const Object image = checked(
      entry, {length_field("channels"), length_field("height"), length_field("width"),
              length_field("resize"), length_field("stretch_from"),
              Field::number("crop_pct", "").at_least(0.01).at_most(1),
              Field::text("interpolation", ""), Field::text("crop_offset", "").defaults_to("floor"),
              Field::number("scale", "").above(0), Field::boolean("normalize", ""),
              Field::numbers("mean", ""), Field::numbers("std", "").above(0)});
  const int64_t height = image["height"].integer();
  const Json width = image["width"] == Json(height) ? Json("$size") : image["width"];
  Features features{
      .vars = {{"size", height}},
      .inputs = {
          {"image", Object{{"shape", Json::List{"batch", image["channels"], "$size", width}}}}}};

  Object source = {{"fit", "stretch"}};
  if (const Json side = resized_side(image); !side.is_null())
    source = {{"resize", fmt::format("$size * {} / {}", side.integer(), height)},
              {"crop_offset", image["crop_offset"]}};
  source.set("interpolation", image["interpolation"]);
  const bool normalizes = image["normalize"] == Json(true);
  source.set("mean", in_unit_range(normalizes ? image["mean"] : Json::List{0.0}, image["scale"]));
  source.set("std", in_unit_range(normalizes ? image["std"] : Json::List{1.0}, image["scale"]));
  features.sources.set("image", source);
  if (image["normalize"].is_null()) {
    features.warnings = {
        lack_of("the folder has no `preprocessor_config.json`, so pixels go in as 0 to 1",
                "download that file too, or set `mean` and `std` under `data.inputs.image`")};
  }
  return features;
}

}  // namespace dagweft::interop::pretrained
