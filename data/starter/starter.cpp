#include <dagweft/data/starter/starter.hpp>

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include <dagweft/data/files.hpp>
#include <dagweft/data/input_spec.hpp>
#include <dagweft/data/starter/forecast_starter.hpp>
#include <dagweft/data/starter/found_format.hpp>
#include <dagweft/data/starter/plan.hpp>
#include <dagweft/data/starter/table_model.hpp>
#include <dagweft/data/starter/trunk.hpp>
#include <dagweft/data/tables/files/table_file.hpp>
#include <dagweft/data/tables/media_folder.hpp>
#include <dagweft/data/tables/table_parts.hpp>
#include <dagweft/ir/formula.hpp>
#include <dagweft/ir/model/escaping.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/support/vocabulary.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;
using List = Json::List;

const char* loss_for(TargetKind kind) {
  if (kind == TargetKind::classes) return "cross_entropy";
  return kind == TargetKind::amounts ? "mse_loss" : "poisson_deviance";
}

class StarterWriter {
 public:
  StarterWriter(const TablePlan& plan, bool is_folder, std::optional<Trunk> pretrained)
      : plan_(plan), is_folder_(is_folder), pretrained_(std::move(pretrained)) {}

  Object write(const std::string& name, Object data) {
    if (pretrained_) {
      add_pretrained_trunk();
    } else if (learns_from_cells()) {
      add_table_trunk(model_, plan_);
    } else if (plan_.sound) {
      add_sound_trunk(*plan_.sound);
      // Only the statistics of batch norm see the padding, and only in training.
      data.set("padding", "always");
    } else {
      add_image_trunk();
    }
    add_heads();
    Object model = {{"version", 1}, {"name", name}};
    if (!model_.vars.empty()) model.set("vars", model_.vars);
    model.set("inputs", model_.inputs);
    for (const char* key : {"parameters", "constants"}) {
      if (pretrained_ && !pretrained_->model[key].is_null())
        model.set(key, pretrained_->model[key]);
    }
    if (!model_.blocks.empty()) model.set("blocks", model_.blocks);
    model.set("nodes", model_.nodes);
    model.set("outputs", model_.outputs);
    model.set("train", train_settings());
    for (Member& setting : data) escape_dollars(setting.value);
    data.set("inputs", model_.sources);
    model.set("data", data);
    return model;
  }

 private:
  bool learns_from_cells() const { return !pretrained_ && plan_.media_column.empty(); }

  void add_input(const std::string& name, List shape, bool is_index, Object source) {
    if (is_folder_) source.erase("column");
    model_.add_input(name, std::move(shape), is_index, std::move(source));
  }

  void add_pretrained_trunk() {
    std::vector<std::string> columns = plan_.text_columns;
    if (!pretrained_->reads_text && !is_folder_) columns = {plan_.media_column};
    read_columns(*pretrained_, columns);
    const Object& model = pretrained_->model;
    model_.vars = members_of(model["vars"]);
    model_.inputs = model["inputs"].object();
    model_.blocks = members_of(model["blocks"]);
    model_.nodes = model["nodes"].list();
    model_.sources = model["data"]["inputs"].object();
    DefaultNames names;
    for (const Json& node : model_.nodes) trunk_ = names.name_of(node);
  }

  void add_image_trunk() {
    const Sizes& shape = plan_.image_shape;
    int64_t side = std::min(shape[1], shape[2]);
    // No flips: they would turn a 2 or an arrow into something else.
    add_input("image", List(shape.begin(), shape.end()), false,
              {{"column", plan_.media_column},
               {"fit", "stretch"},
               {"standardize", true},
               {"augment", Object{{"shift", side / 14}}}});
    model_.vars.set("width", 16);
    const List stage = {Object{{"name", "conv"},
                               {"op", "conv2d"},
                               {"out_channels", "$channels"},
                               {"kernel_size", 3},
                               {"padding", 1},
                               {"bias", false}},
                        Object{{"name", "norm"}, {"op", "batch_norm"}}, Object{{"op", "relu"}},
                        Object{{"op", "max_pool2d"}, {"kernel_size", std::min<int64_t>(side, 2)}}};
    model_.blocks.set(
        "stage",
        Object{{"vars", Object{{"channels", 16}}}, {"inputs", List{"x"}}, {"nodes", stage}});
    for (int number = 1; number == 1 || side > 4; ++number, side /= 2) {
      model_.add_node({{"name", fmt::format("stage{}", number)},
                       {"op", "stage"},
                       {"channels", fmt::format("{} * $width", 1 << number)}});
    }
    model_.add_node({{"op", "flatten"}, {"start_dim", 1}});
    model_.add_node({{"name", "trunk"}, {"op", "dropout"}, {"p", 0.2}});
  }

  void add_sound_trunk(const SoundPlan& sound) {
    Object source = {{"column", plan_.media_column}};
    if (sound.max_length > 0) source.set("max_length", sound.max_length);
    add_input("sound", {"time"}, false, source);
    add_input("mask", {1, "time"}, false, {{"mask_of", "sound"}});
    model_.vars = {{"hop", sound.hop}, {"width", 64}};
    model_.blocks.set("stage", sound_stage());
    model_.nodes = sound_trunk(sound);
  }

  void add_heads() {
    for (const TablePlan::ClassTarget& target : plan_.class_targets) {
      const bool is_sole = plan_.class_targets.size() == 1;
      const std::string label = is_sole ? "label" : input_name_for(target.column);
      // Listing two classes would make the second the positive one, and not the rarer.
      const Member classes = target.classes.size() == 2 ? Member{"categorical", target.column}
                                                        : Member{"classes", target.classes};
      add_input(label, {}, true, {{"column", target.column}, classes});
      add_head(is_sole ? "logits" : label + "_logits", label, target.classes.size(),
               TargetKind::classes);
    }
    if (plan_.number_targets.empty()) return;
    const bool is_skewed = learns_from_cells() && !plan_.skews.empty();
    std::vector<double> means;
    means.reserve(plan_.skews.size());
    for (const Skew& skew : plan_.skews) means.push_back(to_two_digits(skew.mean));
    const Member scaling = is_skewed ? Member{"std", means} : Member{"standardize", true};
    add_input("target", {plan_.number_targets.size()}, false,
              {{"columns", plan_.number_targets}, scaling});
    add_head("prediction", "target", plan_.number_targets.size(),
             is_skewed ? TargetKind::skewed_amounts : TargetKind::amounts);
  }

  void add_head(std::string output, const std::string& input, size_t width, TargetKind kind) {
    const size_t count = plan_.class_targets.size() + !plan_.number_targets.empty();
    if (pretrained_ && count == 1) output = pretrained_->head;
    if (learns_from_cells()) {
      add_table_head(model_, plan_, output, width, kind);
    } else {
      model_.add_node(
          {{"name", output}, {"op", "linear"}, {"inputs", List{trunk_}}, {"out_features", width}});
    }
    const std::string name = count == 1 ? "loss" : input + "_loss";
    model_.add_node({{"name", name}, {"op", loss_for(kind)}, {"inputs", List{output, input}}});
    if (plan_.targets_have_gaps) model_.sources.find(input)->value.object().set("missing", "drop");
    model_.outputs.emplace_back(output);
    add_to_loss(name, model_.outputs.size() == count);
  }

  /// Metrics go by it, so it shows the column.
  std::string input_name_for(const std::string& column) const {
    std::string name = column + "_label";
    std::ranges::replace_if(name, std::not_fn(is_word_letter), '_');
    const bool suits = name_fault(name + "_logits", false).empty() && !model_.inputs.find(name);
    return suits ? name : fmt::format("label{}", model_.outputs.size() + 1);
  }

  void add_to_loss(const std::string& name, bool is_last) {
    const std::string before = std::exchange(loss_so_far_, name);
    if (before.empty()) return;
    loss_so_far_ = is_last ? "loss" : fmt::format("losses{}", model_.outputs.size());
    model_.add_node({{"name", loss_so_far_}, {"op", "add"}, {"inputs", List{before, name}}});
  }

  Object train_settings() const {
    if (pretrained_)
      return fine_tuning_settings(*pretrained_, plan_.rows, setting_texts(model_.outputs));
    if (learns_from_cells()) return table_training(plan_);
    const int64_t batch_size =
        plan_.sound ? plan_.sound->batch_size : (plan_.rows < 5'000 ? 32 : 128);
    return {{"loss", "loss"},
            {"optimizer", Object{{"type", "adamw"}, {"lr", 0.003}, {"weight_decay", 0.05}}},
            {"schedule", "one_cycle"},
            {"epochs", std::clamp<int64_t>(2'000 * batch_size / plan_.rows, 8, 40)},
            {"batch_size", batch_size}};
  }

  const TablePlan& plan_;
  bool is_folder_;
  std::optional<Trunk> pretrained_;
  std::string trunk_ = "trunk";  ///< The node that the heads read.
  StarterSections model_;
  std::string loss_so_far_;
};

DataTable rows_to_learn_from(DataTable table) {
  if (table.rows() >= 2) return table;
  throw Error(fmt::format("{} has too few rows of data to learn from", table.name));
}

/// Adds to the request's format what it finds out.
TablePlan plan_file(StarterRequest& request, FeatureKind wanted) {
  TableOptions options{.columns = {request.target}, .all_columns = true, .note = request.note};
  const auto read = [&] {
    options.format = request.table_format;
    DataTable table = rows_to_learn_from(read_table(request, options));
    options.note = TableOptions().note;
    return table;
  };
  DataTable table = read();
  bool has_units = false;
  for (const TableColumn& column : table.columns) has_units |= add_common_unit(request, column);
  if (has_units) table = read();
  TablePlan plan = plan_table(table, request, wanted);
  if (plan.missing_words.empty()) return plan;
  add_missing_words(request, table, plan.missing_words);
  table = {};
  table = read();
  return plan_table(table, request, wanted);
}

/// The sources of a model's `data`. `splits` are folders within the request's path.
Object sources_of(const StarterRequest& request, const Object& splits) {
  Object data = data_naming(request);
  data.set("validation", 0.15);
  for (const Member& split : splits) {
    data.set(split.key, (path_from(request.directory, request.data) / split.value.text()).string());
  }
  return data;
}

/// A file that is a link keeps its own name, whose ending says what it is.
fs::path real_place(const fs::path& path) {
  const fs::path full = fs::absolute(path);
  return fs::is_directory(full) ? fs::canonical(full)
                                : fs::canonical(full.parent_path()) / full.filename();
}

std::string model_name_for(const StarterRequest& request) {
  if (request.table) return "table";
  const std::string name = real_place(request.data).filename().string();
  return name.substr(0, name.find('.', 1));
}

bool is_text_to_continue(const StarterRequest& request) {
  return request.pretrained && request.target.empty() && fs::is_regular_file(request.data) &&
         !is_parquet(request.data) && !is_named_as_table(request.data);
}

Starter next_token_starter(const StarterRequest& request) {
  if (!is_language_model(*request.pretrained)) {
    throw Error(Code::unsuited_model,
                "only a language model, such as GPT-2 or Llama, learns from a text file", {},
                fmt::format("if {} is a table, say which column to predict, with {}",
                            request.data.string(), vocabulary().target));
  }
  Object model = {{"version", 1}, {"name", model_name_for(request)}};
  Json file = path_from(request.directory, request.data).string();
  escape_dollars(file);
  const auto bytes = static_cast<int64_t>(fs::file_size(request.data));
  for (const Member& section : next_token_model(*request.pretrained, file, bytes))
    model.set(section.key, section.value);
  return {model, {{request.data.filename(), "target", "text: each token, from those before it"}}};
}

}  // namespace

fs::path path_from(const fs::path& directory, const fs::path& path) {
  return real_place(path).lexically_relative(fs::weakly_canonical(fs::absolute(directory / ".")));
}

DataTable read_table(const StarterRequest& request, const TableOptions& options) {
  return request.table ? read_table(*request.table, options) : read_table(request.data, options);
}

Object data_naming(const StarterRequest& request) {
  if (request.table) return {};
  return {{"train", path_from(request.directory, request.data).string()}};
}

Starter make_starter(StarterRequest request) try {
  if (request.horizon > 0) return forecast_starter(request, model_name_for(request));
  if (is_text_to_continue(request)) return next_token_starter(request);
  std::optional<Trunk> trunk;
  FeatureKind wanted = FeatureKind::any;
  if (request.pretrained) {
    trunk = trunk_of(*request.pretrained);
    wanted = trunk->reads_text ? FeatureKind::text : FeatureKind::image;
  }
  if (!request.table_format.is_object()) request.table_format = Object();
  const bool is_folder = fs::is_directory(request.data) && !is_parquet(request.data);
  const Object splits = is_folder ? split_folders_in(request.data) : Object();
  TablePlan plan;
  if (is_folder) {
    DataTable files = rows_to_learn_from(
        list_media(splits.empty() ? request.data : request.data / splits["train"].text(),
                   trunk ? std::optional(FittedColumn::Kind::image) : std::nullopt));
    plan = plan_table(files, request, wanted);
  } else {
    plan = plan_file(request, wanted);
  }

  Object data = sources_of(request, splits);
  if (!plan.held_out.split.empty()) data.set("split", plan.held_out.split);
  if (!plan.held_out.note.empty()) request.note(plan.held_out.note);
  if (!request.table_format.object().empty()) data.set("table", request.table_format);
  return {StarterWriter(plan, is_folder, trunk).write(model_name_for(request), std::move(data)),
          std::move(plan.verdicts), std::move(plan.leaks)};
} catch (Error& error) {
  error.classify(Code::data);
  throw;
}

}  // namespace dagweft
