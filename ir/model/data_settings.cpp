#include <dagweft/ir/model/data_settings.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <dagweft/support/fix.hpp>

namespace dagweft {
namespace {

Field share_field(std::string_view name, std::string_view doc) {
  return Field::number(name, doc).at_least(0).at_most(1).defaults_to(0);
}

Fields augmentation_fields() {
  return {
      Field::boolean("flip", "Mirrors half of the images left to right.").defaults_to(false),
      Field::integer("shift",
                     "Moves the image by up to this many pixels each way; the gap is black.")
          .at_least(0)
          .at_most(4096)
          .defaults_to(0),
      Field::number("crop", "Enlarges a random part that covers at least this share of the area.")
          .above(0)
          .at_most(1)
          .defaults_to(1),
      share_field("brightness", "Multiplies the pixels by a factor within this much of 1."),
      share_field("contrast", "Multiplies the contrast by a factor within this much of 1."),
      share_field("erase", "The chance that a random rectangle is blanked out."),
  };
}

Fields calendar_fields() {
  const auto harmonics = [](std::string_view name, std::string_view doc) {
    return Field::integer(name, doc).at_least(1).at_most(256);
  };
  return {
      harmonics("year", "So many pairs of a sine and a cosine for the place in the year."),
      harmonics("month", "Likewise, in the month."),
      harmonics("week", "Likewise, in the week."),
      harmonics("day", "Likewise, in the day."),
      harmonics("season", "Likewise, in `data.window.season`, for times that are plain numbers."),
      Field::boolean("working_days",
                     "Adds how many more days from Monday to Friday the month or quarter has than "
                     "five in seven."),
  };
}

Fields data_input_fields() {
  return {
      Field::text("column", "The table's column that makes this input."),
      Field::texts("columns", "The table's columns that make this input, in order."),
      Field::texts("exclude", "Takes every column but these and those of other inputs."),
      Field::texts("categorical", "Columns to read as categories even if they hold numbers."),
      Field::texts("classes", "The classes of a label, in order. Otherwise they are sorted."),
      Field::any("values", "The number that each category stands for, such as a class's weight."),
      Field::text("missing",
                  "What an empty cell does: `fill` it, `drop` its row, or stop with an `error`. "
                  "By default, features are filled and a missing target is an error.")
          .one_of({"fill", "drop", "error"}),
      Field::boolean("is_missing",
                     "Makes one value of each column: 1 where its cell is missing, and else 0."),
      Field::number("unknown_rate",
                    "The share of embedded categories that training takes for unknown, so that "
                    "their row learns too; by default 0.05.")
          .at_least(0)
          .below(1),
      Field::text("steps",
                  "The rows of a window that it takes: the `past` ones (the default for features), "
                  "the `last` of those, the `future` ones (the default for targets), or the past "
                  "ones moved on by one (`next`).")
          .one_of({"past", "last", "future", "next"}),
      Field::object("calendar", "Makes this input of the dates of a forecaster's future steps.",
                    calendar_fields()),
      Field::text("mask_of",
                  "Makes this input 1 where the named input is real, and 0 where it is padding."),
      Field::text("length_of", "Makes this input the length of each sample of the named input."),
      Field::text("tokenizer",
                  "A `tokenizer.json` that makes this input of a column, a pair of columns or a "
                  "text file."),
      Field::integer("max_length",
                     "The most tokens of a text, or samples of a sound. Longer ones are cut.")
          .at_least(1)
          .at_most(INT32_MAX),
      Field::integer("ngrams",
                     "Makes this input of a column's free text: its words and runs of up to this "
                     "many, each hashed to a row of the embedding that reads them.")
          .at_least(1)
          .at_most(8),
      Field::text("types_of", "Makes this input the type ids of the named input's tokens."),
      Field::boolean("standardize",
                     "Scales each feature, or each channel of an image, to mean 0 and deviation 1 "
                     "on the training split. A target is reported in its own units.")
          .defaults_to(false),
      Field::numbers("mean",
                     "Subtracted in place of the fitted mean: one value, or one a channel."),
      Field::numbers("std", "Divides in place of the fitted deviation.").above(0),
      Field::text("fit", "How an image of other proportions gets the input's size.")
          .one_of({"crop", "stretch"})
          .defaults_to("crop"),
      Field::integer("resize", "Scales an image's shorter side to this, then crops its centre.")
          .at_least(1)
          .at_most(16384),
      Field::integer("sample_rate",
                     "What sound files are resampled to, in Hz. By default it is that of the "
                     "model's `mel_spectrogram`, or else the commonest among the training files.")
          .at_least(1)
          .at_most(1 << 30),
      Field::text("interpolation", "How an image is resized: by default, `bilinear`.")
          .one_of({"bilinear", "bicubic"}),
      Field::text("crop_offset",
                  "Crops at a whole pixel of the resized image, as transformers (`floor`) or "
                  "torchvision (`round`) does.")
          .one_of({"floor", "round"}),
      Field::object("augment", "Random changes to images, in training only.",
                    augmentation_fields()),
  };
}

Fields table_format_fields() {
  return {
      Field::text("separator", "What stands between cells.").one_of({",", ";", "\t", "|"}),
      Field::text("encoding", "The name that iconv has for it; by default UTF-8."),
      Field::any("sheet", "The name of a workbook's sheet."),
      Field::text("decimal", "The decimal mark of a number such as 1,234.").one_of({".", ","}),
      Field::integer("header", "The line that names the columns, from 1; 0 if there is none.")
          .at_least(0),
      Field::text("dates", "The order of a date such as 01/02/2024.")
          .one_of({"day_first", "month_first", "year_first"}),
      Field::texts("missing", "Further spellings of a missing value, such as `-999`."),
      Field::any("units",
                 "For a column, the text that stands beside each of its numbers, such as `kg`."),
  };
}

Fields split_fields() {
  return {
      Field::text("group", "A column. Rows that are equal in it are held out together."),
      Field::text("time", "A column of dates or numbers. The latest rows are held out."),
      Field::text("unseen",
                  "A column of ids. Those that training has not seen are also measured apart, and "
                  "without `time` they make half of what is held out."),
      Field::integer("fold", "Validates on this one of `folds`, as a part of a run does.")
          .at_least(1),
      Field::integer("folds", "The folds that `fold` is one of.").at_least(2).at_most(max_folds),
  };
}

Fields frequency_fields() {
  return {
      Field::text("unit", "What `step` counts.")
          .one_of({"number", "second", "minute", "hour", "day", "week", "month", "quarter", "year"})
          .required(),
      Field::number("step", "The units from one row to the next.")
          .above(0)
          .at_most(1e15)
          .defaults_to(1),
      Field::integers("weekdays", "The days that have rows, from 1 for Monday; by default all.")
          .at_least(1)
          .at_most(7),
      Field::numbers("hours", "The hours of each day's first and last row, such as [9, 16.5].")
          .at_least(0)
          .below(24),
  };
}

Fields window_fields() {
  return {
      Field::integer("length",
                     "The past rows in each sample. Without it, each whole series is a sample.")
          .at_least(1)
          .at_most(INT32_MAX),
      Field::integer("horizon", "The future rows in each sample.")
          .at_least(1)
          .at_most(INT32_MAX)
          .defaults_to(1),
      Field::integer("stride", "From one window's start to the next one's.").at_least(1),
      Field::texts("by", "The columns that tell several series apart; no window spans two."),
      Field::text("sort_by", "A column of dates or numbers. Otherwise rows must be oldest first."),
      Field::number("max_step",
                    "A longer step in `sort_by`, in days for dates, is a gap that no window spans. "
                    "By default it follows from the usual step, if there is one.")
          .above(0),
      Field::object("every",
                    "Makes the model a forecaster, whose steps in `sort_by` have this frequency.",
                    frequency_fields()),
      Field::integer("season",
                     "The steps in a forecaster's season, for the seasonal naive forecast.")
          .at_least(1)
          .at_most(INT32_MAX),
  };
}

class DataSettingsCheck {
 public:
  DataSettingsCheck(const std::vector<std::string_view>& input_names, Diagnostics& diagnostics)
      : input_names_(input_names), diagnostics_(diagnostics) {}

  void source(const Object& data, std::string_view split) {
    const Json& source = data[split];
    const bool may_be_fraction = split != "train";
    if (source.is_null() || source.is_text()) return;
    if (source.is_object()) {
      for (const Member& file : source.object()) {
        const size_t suffix = file.key.ends_with(lengths_suffix) ? lengths_suffix.size() : 0;
        input_name(file.key.substr(0, file.key.size() - suffix), file.key_span);
        if (!file.value.is_text()) fault("expected the path of an array file", file.value.span);
      }
    } else if (!source.is_number() || !may_be_fraction) {
      fault(fmt::format("`{}` must be a path{} or an object that maps inputs to files", split,
                        may_be_fraction ? ", a fraction," : ""),
            source.span);
    } else if (source.number() < 0 || source.number() >= 1) {
      fault(fmt::format("the fraction `{}` must be at least 0 and below 1", split), source.span,
            "write a fifth as 0.2");
    }
  }

  void fractions(const Json& validation, const Json& test) {
    const auto valid = [](const Json& share) { return share.is_number() && share.number() < 1; };
    if (valid(validation) && valid(test) && validation.number() + test.number() >= 1) {
      fault("`validation` and `test` leave nothing to train on", test.span);
    }
  }

  void units(const Json& units) {
    if (units.is_null()) return;
    if (units.is_object() && std::ranges::all_of(units.object(), &Json::is_text, &Member::value))
      return;
    fault("`units` must map columns to texts", units.span, R"(as in {"weight": "kg"})");
  }

  void forecaster(const Object& data) {
    const Json& window = data["window"];
    const auto needs_frequency = [&](const Json& settings, std::string_view key) {
      if (!settings[key].is_null() && window["every"].is_null())
        fault(fmt::format("`{}` needs `data.window.every`", key), settings[key].span);
    };
    needs_frequency(window, "season");
    if (data["inputs"].is_object()) {
      for (const Member& input : data["inputs"].object()) needs_frequency(input.value, "calendar");
    }
    if (window["every"].is_null()) return;
    if (window["length"].is_null() || window["sort_by"].is_null())
      fault("`every` needs `length` and `sort_by`", window["every"].span);
    exclusive(window.object(), "every", "max_step");
    for (const char* key : {"group", "time", "unseen"}) {
      if (!data["split"][key].is_null())
        fault("a forecaster always holds out its latest steps", data["split"][key].span);
    }
  }

  void window(const Json& window) {
    if (window["by"].is_list() && window["by"].list().empty())
      fault("`by` names no column", window["by"].span);
    if (!window.is_object() || !window["length"].is_null()) return;
    if (window["by"].is_list() && window["by"].list().size() > 1)
      fault("whole series are named by one column", window["by"].span);
    if (window["by"].is_null()) {
      fault("`window` needs `length` or `by`", window.span,
            "give `length` for windows of so many rows, or only `by` for a sample of each series");
    }
    for (const char* key : {"stride", "max_step"}) {
      if (!window[key].is_null()) fault(fmt::format("`{}` needs `length`", key), window[key].span);
    }
  }

  void split(const Json& split) {
    if (!split.is_object()) return;
    exclusive(split.object(), "group", "time");
    exclusive(split.object(), "group", "unseen");
    const Json& fold = split["fold"];
    const Json& folds = split["folds"];
    if (fold.is_null() && folds.is_null()) return;
    if (fold.is_integer() && folds.is_integer() && fold.integer() <= folds.integer()) return;
    fault("`fold` and `folds` must name one fold, such as 2 of 5", split.span,
          "to train on every fold, set `train.folds`");
  }

  void input(const Member& input, const Json& inputs) {
    input_name(input.key, input.key_span);
    if (!input.value.is_object()) return;
    const Object& settings = input.value.object();
    exclusive(settings, "column", "columns");
    exclusive(settings, "column", "exclude");
    exclusive(settings, "columns", "exclude");
    category_values(settings["values"]);
    text(settings);
    if (settings["is_missing"] == Json(true)) flags(settings);
    for (const char* key : {"mask_of", "length_of"}) measure(settings, key, inputs);
    if (settings["standardize"] != Json(true)) return;
    exclusive(settings, "standardize", "mean");
    exclusive(settings, "standardize", "std");
  }

 private:
  void fault(std::string message, const Span& span, std::string help = {}) {
    diagnostics_.push_back({.message = std::move(message), .span = span, .help = std::move(help)});
  }

  void input_name(const std::string& name, const Span& span) {
    if (diagnostics_.size() >= max_errors || std::ranges::count(input_names_, name) > 0) return;
    diagnostics_.push_back(
        suggesting({.message = fmt::format("the model has no input `{}`", name), .span = span},
                   name, input_names_));
  }

  void measure(const Object& settings, std::string_view key, const Json& inputs) {
    const Json& name = settings[key];
    if (!name.is_text()) return;
    input_name(name.text(), name.span);
    if (inputs[name.text()]["mask_of"].is_text() || inputs[name.text()]["length_of"].is_text()) {
      fault(fmt::format("`{}` is itself a mask or a length", name.text()), name.span,
            "name the input that holds the samples");
    }
    for (const char* other : {"column", "columns", "exclude", "mean", "std", "steps"}) {
      exclusive(settings, key, other);
    }
    if (settings["standardize"] == Json(true)) exclusive(settings, key, "standardize");
    if (key == "mask_of") exclusive(settings, key, "length_of");
  }

  void text(const Object& settings) {
    const Json& of = settings["types_of"];
    if (of.is_text()) {
      input_name(of.text(), of.span);
      for (const char* other : {"tokenizer", "column", "columns", "max_length"})
        exclusive(settings, "types_of", other);
    }
    for (const char* other : {"tokenizer", "types_of", "columns"})
      exclusive(settings, "ngrams", other);
    for (const char* key : {"tokenizer", "types_of", "ngrams"}) {
      for (const char* other : {"exclude", "categorical", "classes", "values", "mean", "std",
                                "augment", "mask_of", "length_of"})
        exclusive(settings, key, other);
      if (settings["standardize"] == Json(true)) exclusive(settings, key, "standardize");
    }
  }

  void flags(const Object& settings) {
    for (const char* other : {"classes", "values", "missing", "mean", "std", "tokenizer", "ngrams"})
      exclusive(settings, "is_missing", other);
    if (settings["standardize"] == Json(true)) exclusive(settings, "is_missing", "standardize");
  }

  void category_values(const Json& values) {
    const auto is_number = [](const Member& member) { return member.value.is_number(); };
    if (values.is_null()) return;
    if (values.is_object() && std::ranges::all_of(values.object(), is_number)) return;
    fault("`values` must map categories to numbers", values.span,
          R"(as in {"big": 2, "small": 1})");
  }

  void exclusive(const Object& settings, std::string_view first, std::string_view second) {
    if (!settings.find(first) || !settings.find(second)) return;
    fault(fmt::format("`{}` and `{}` cannot both be given", first, second),
          settings.find(second)->key_span);
  }

  const std::vector<std::string_view>& input_names_;
  Diagnostics& diagnostics_;
};

}  // namespace

Fields data_fields() {
  return {
      Field::any("train",
                 "A table, an .npz or .safetensors file, a folder of images or sounds by class, a "
                 "text file, "
                 "or an object that maps inputs to array files."),
      Field::any("validation", "A source like `train`, or the fraction of it to hold out."),
      Field::any("test", "A source like `train`, or the fraction of it to hold out."),
      Field::object("split", "Which rows those fractions hold out; by default, random ones.",
                    split_fields()),
      Field::integer("seed", "Chooses the rows that are held out.").at_least(0).defaults_to(0),
      Field::map("inputs", "How each input is made from a source.", data_input_fields()),
      Field::object("table", "How a table is written, where the file leaves it in doubt.",
                    table_format_fields()),
      Field::object("window", "Makes samples of consecutive rows.", window_fields()),
      Field::text(
          "padding",
          "Samples of different lengths share a batch if no result depends on their padding "
          "(`safe`), or even if the model sees it (`always`).")
          .one_of({"safe", "always"})
          .defaults_to("safe"),
      Field::integer("cache_mb",
                     "The memory for decoded images and sounds, and as much for a frozen prefix's "
                     "results, in MiB.")
          .at_least(0)
          .at_most(1 << 30)
          .defaults_to(1024),
  };
}

void locate_tokenizers(Object& data, const std::filesystem::path& directory) {
  if (!data["inputs"].is_object() || directory == ".") return;
  for (Member& input : data.find("inputs")->value.object()) {
    if (!input.value["tokenizer"].is_text()) continue;
    Json& path = input.value.object().find("tokenizer")->value;
    const Span span = path.span;
    path = (directory / path.text()).string();
    path.span = span;
  }
}

void check_data_settings(const Object& data, const std::vector<std::string_view>& input_names,
                         Diagnostics& diagnostics) {
  DataSettingsCheck check(input_names, diagnostics);
  for (const std::string_view split : {"train", "validation", "test"}) check.source(data, split);
  check.fractions(data["validation"], data["test"]);
  check.split(data["split"]);
  check.window(data["window"]);
  check.forecaster(data);
  check.units(data["table"]["units"]);
  if (!data["inputs"].is_object()) return;
  for (const Member& input : data["inputs"].object()) check.input(input, data["inputs"]);
}

}  // namespace dagweft
