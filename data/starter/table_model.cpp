#include <dagweft/data/starter/table_model.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace dagweft {
namespace {

/// They train side by side, so an even number wastes no core.
constexpr int64_t table_folds = 6;
/// With fewer rows, a fold would be too small to stop by.
constexpr int64_t fewest_rows_for_folds = 50;

/// A mean of folds by time would never have seen the latest rows.
bool has_folds(const TablePlan& plan) {
  return plan.rows >= fewest_rows_for_folds && plan.held_out.split["time"].is_null();
}

void use_block(StarterSections& model, Object node) {
  model.blocks.set(node["op"].text(), "std:tables");
  model.add_node(std::move(node));
}

Object source_of(const TablePlan& plan, const TablePlan::Columns& columns) {
  Object source = {{"columns", columns.names}};
  std::vector<std::string> categorical = plan.categorical;
  std::erase_if(categorical, [&](const std::string& name) {
    return std::ranges::count(columns.names, name) == 0;
  });
  if (!categorical.empty()) source.set("categorical", categorical);
  return source;
}

/// Adds an input for each kind of feature that the table has, and a node that encodes it.
class FeatureWriter {
 public:
  FeatureWriter(StarterSections& model, const TablePlan& plan) : model_(model), plan_(plan) {}

  /// Returns the names of those nodes.
  Json::List write() {
    // Bins are most of the first layer, so a wide table gets fewer for each number.
    const int64_t bins =
        std::clamp<int64_t>(640 / std::max<int64_t>(1, plan_.numbers.width), 4, 32);
    Object binned = {{"name", "binned"}, {"op", "encode_numbers"}, {"bins", bins}};
    if (!plan_.skews.empty()) binned.set("soft_tails", true);
    add("numbers", plan_.numbers, {{"standardize", true}}, binned);
    add("dates", plan_.weekly, {{"standardize", true}},
        {{"name", "weekly"}, {"op", "encode_weekly"}});
    add("flags", plan_.flags, {}, {{"name", "flagged"}, {"op", "encode_flags"}});
    add("gaps", plan_.gaps, {{"is_missing", true}}, {{"name", "gaps_gate"}, {"op", "gate"}});
    add("one_hot", plan_.one_hot, {}, {{"name", "one_hot_gate"}, {"op", "gate"}});
    add("categories", plan_.embedded, {{"missing", "fill"}},
        {{"name", "embedded"}, {"op", "embed_categories"}, {"rows", plan_.embedding_rows}}, true);
    for (const TablePlan::FreeText& text : plan_.free_texts) add_text(text);
    return encoded_;
  }

 private:
  void add(const std::string& input, const TablePlan::Columns& columns, const Object& settings,
           const Object& node, bool is_index = false) {
    if (columns.names.empty()) return;
    Object source = source_of(plan_, columns);
    for (const Member& setting : settings) source.set(setting.key, setting.value);
    model_.add_input(input, {columns.width}, is_index, std::move(source));
    add_encoder(input, node);
  }

  void add_text(const TablePlan::FreeText& text) {
    const std::string number =
        plan_.free_texts.size() == 1 ? "" : std::to_string(&text - plan_.free_texts.data() + 1);
    const auto buckets = std::bit_ceil(static_cast<uint64_t>(plan_.rows * text.ngrams / 8));
    model_.add_input("text" + number, {text.ngrams}, true,
                     {{"column", text.column}, {"ngrams", 2}});
    add_encoder("text" + number, {{"name", "words" + number},
                                  {"op", "embed_ngrams"},
                                  {"rows", std::clamp<uint64_t>(buckets, 1 << 12, 1 << 15)}});
  }

  void add_encoder(const std::string& input, const Object& settings) {
    Object node = {
        {"name", settings["name"]}, {"op", settings["op"]}, {"inputs", Json::List{input}}};
    for (const Member& setting : settings) node.set(setting.key, setting.value);
    encoded_.push_back(node["name"]);
    node["op"] == Json("gate") ? model_.add_node(node) : use_block(model_, node);
  }

  StarterSections& model_;
  const TablePlan& plan_;
  Json::List encoded_;
};

Object table_groups(const TablePlan& plan) {
  // A prior counts for less beside more rows.
  const double lasso = 25.0 / static_cast<double>(std::max<int64_t>(plan.rows, 500));
  // With many columns for each row, gates must choose among them before the weights memorize.
  const double columns = static_cast<double>(plan.numbers.width + plan.flags.width);
  const double rate =
      std::clamp(0.2 * std::sqrt(columns / static_cast<double>(plan.rows)), 0.05, 0.3);
  Object groups;
  if (plan.numbers.width + plan.weekly.width + plan.flags.width + plan.one_hot.width > 0)
    groups.set(
        "*gate",
        Object{{"lr", to_two_digits(rate)}, {"weight_decay", 0}, {"lasso", to_two_digits(lasso)}});
  if (plan.embedded.width > 0)
    groups.set("embedded", Object{{"lasso", to_two_digits(0.3 * lasso)}});
  return groups;
}

}  // namespace

double to_two_digits(double value) { return std::stod(fmt::format("{:.2g}", value)); }

void add_table_trunk(StarterSections& model, const TablePlan& plan) {
  const bool is_large = plan.rows >= 20'000;
  // Folds are an ensemble already.
  const int64_t members = has_folds(plan) ? (is_large ? 2 : 3) : 8;
  model.vars = {{"members", members}, {"width", is_large ? 96 : 48}};
  const Json::List encoded = FeatureWriter(model, plan).write();
  model.add_node({{"name", "features"}, {"op", "concat"}, {"inputs", encoded}, {"dim", 1}});
  use_block(model, {{"name", "trunk"},
                    {"op", "mlp_ensemble"},
                    {"members", "$members"},
                    {"width", "$width"},
                    {"depth", 3},
                    {"dropout", plan.class_targets.empty() ? 0.05 : 0.1}});
}

void add_table_head(StarterSections& model, const TablePlan& plan, const std::string& output,
                    size_t width, TargetKind kind) {
  use_block(model, {{"name", output + "_head"},
                    {"op", "ensemble_head"},
                    {"inputs", Json::List{"trunk", "features"}},
                    {"members", "$members"},
                    {"width", "$width"},
                    {"out_features", width}});
  if (kind == TargetKind::skewed_amounts) {
    // Several extreme features together must not multiply up to far more than was ever seen. A
    // tighter bound would let training hide its outliers above it, where there is no gradient.
    double most = 1;
    for (const Skew& skew : plan.skews) most = std::max(most, skew.greatest / skew.mean);
    model.add_node({{"op", "clamp"}, {"min", -30}, {"max", to_two_digits(std::log(4 * most))}});
    model.add_node({{"op", "exp"}});
  }
  Object mean = {{"name", output}, {"op", "ensemble_mean"}};
  if (kind == TargetKind::classes) mean.set("logits", true);
  model.add_node(std::move(mean));
}

Object table_training(const TablePlan& plan) {
  const int64_t rows = plan.rows;
  const int64_t batch_size =
      rows < 2'000 ? 64 : (rows < 10'000 ? 128 : (rows < 100'000 ? 256 : 512));
  const int64_t epochs = std::clamp<int64_t>((2'000 + rows / 60) * batch_size / rows, 4, 200);
  const double averaged_steps = std::max(20.0, 1.5 * static_cast<double>(rows) / batch_size);
  Object train = {{"loss", "loss"},
                  {"optimizer", Object{{"type", "adamw"}, {"lr", 0.01}, {"weight_decay", 0.15}}}};
  if (const Object groups = table_groups(plan); !groups.empty()) train.set("groups", groups);
  train.set("schedule", "one_cycle");
  train.set("epochs", epochs);
  train.set("batch_size", batch_size);
  train.set("average_weights",
            Object{{"type", "ema"}, {"decay", 1 - to_two_digits(1 / averaged_steps)}});
  // An epoch of a small table is only a few steps.
  const int64_t patience =
      std::max(std::clamp<int64_t>(epochs / 3, 3, 12), 150 * batch_size / rows);
  train.set("early_stopping", Object{{"patience", std::min(patience, epochs)}});
  has_folds(plan) ? train.set("folds", table_folds) : train.set("refit", true);
  return train;
}

}  // namespace dagweft
