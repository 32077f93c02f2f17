#include <dagweft/api/jobs/part_models.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/api/mean_of_copies.hpp>
#include <dagweft/data/tables/table.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/train/inheritance.hpp>
#include <dagweft/train/run/parts.hpp>

namespace dagweft {
namespace {

/// The model's `train` section, without the keys that make a run of parts.
Object& settings_of_part(Document& document) {
  Object& train = section_in(document.root.object(), "train");
  for (const char* key : {"folds", "refit"}) train.erase(key);
  return train;
}

/// A figure that any of them lacks is null. Counts stay whole.
Object mean_record(const std::vector<Object>& records) {
  Object mean = records[0];
  for (Member& figure : mean) {
    double sum = 0;
    for (const Object& record : records)
      sum += record[figure.key].is_number() ? record[figure.key].number() : NAN;
    const double value = sum / static_cast<double>(records.size());
    const bool is_count = figure.key == "epoch" || figure.key == "step";
    figure.value = is_count ? Json(std::llround(value)) : std::isnan(value) ? Json() : Json(value);
  }
  return mean;
}

}  // namespace

void require_own_validation(const Network& network, bool has_other_validation) {
  const bool has_folds = folds_of(network.train) > 0;
  const Json& setting = network.train[has_folds ? "folds" : "refit"];
  const Json& validation = network.data["validation"];
  if (has_other_validation || validation.is_text() || validation.is_object()) {
    throw Error(Code::train_settings,
                fmt::format("`{}` takes its validation rows from the training data, but the model "
                            "is given others",
                            has_folds ? "folds" : "refit"),
                setting.span,
                has_folds ? "make those the `test` split"
                          : "put all rows in one source, and make `validation` a fraction of it");
  }
  if (!network.data["split"]["fold"].is_null()) {
    throw Error(Code::train_settings, "this model is itself one fold of a run", setting.span,
                "train the whole run's model instead");
  }
  if (has_folds || (validation.is_number() && validation.number() > 0)) return;
  throw Error(Code::train_settings,
              "`refit` needs validation rows, to add to the others afterwards", setting.span,
              R"(add "validation": 0.15 to `data`)");
}

Document held_out_model(Document document, Fold fold) {
  settings_of_part(document);
  if (fold.count == 0) return document;
  Object& data = section_in(document.root.object(), "data");
  data.erase("validation");
  Object& split = section_in(data, "split");
  split.set("fold", fold.number);
  split.set("folds", fold.count);
  return document;
}

Document refit_model(Document document, int64_t epochs) {
  Object& train = settings_of_part(document);
  for (const char* key : {"early_stopping", "monitor"}) train.erase(key);
  train.set("epochs", epochs);
  section_in(document.root.object(), "data").erase("validation");
  return document;
}

FitResult mean_result(const std::vector<TrainingOutcome>& parts) {
  FitResult mean = parts[0].result;
  if (parts.size() == 1) return mean;
  size_t epochs = mean.records.size();
  for (const TrainingOutcome& part : parts) {
    epochs = std::min(epochs, part.result.records.size());
    if (part.result.ending == Ending::stopped_early) mean.ending = Ending::stopped_early;
  }
  mean.records = {};
  std::vector<Object> records(parts.size());
  for (size_t epoch = 0; epoch < epochs; ++epoch) {
    for (size_t part = 0; part < parts.size(); ++part)
      records[part] = parts[part].result.records[epoch];
    mean.records.push_back(mean_record(records));
  }
  mean.step = mean.records.back()["step"].integer();
  mean.best_epoch = 0;  // Each fold has kept an epoch of its own.
  return mean;
}

Object mean_kept_record(const std::vector<TrainingOutcome>& parts) {
  std::vector<Object> records;
  records.reserve(parts.size());
  for (const TrainingOutcome& part : parts) records.push_back(part.kept_record);
  return mean_record(records);
}

void make_up_for_withheld_ids(const std::vector<TrainingOutcome>& parts,
                              const std::vector<Splits>& splits) {
  const Json& split = parts[0].loaded->network().data["split"];
  if (!split["unseen"].is_text() || !split["time"].is_null()) return;
  const NameIndex ids({split["unseen"].text()});
  const auto count = static_cast<float>(parts.size());
  for (size_t fold = 0; fold < parts.size(); ++fold) {
    auto withheld = splits[fold].unseen;
    for (auto& [input, columns] : withheld) {
      const std::vector<FittedColumn>& fitted = splits[fold].fitted[input].columns;
      std::erase_if(columns, [&](const UnseenCategories& column) {
        return ids.find(fitted[column.column].name).empty();
      });
    }
    for (size_t other = 0; other < parts.size(); ++other) {
      if (other != fold) scale_categories(*parts[other].loaded, withheld, count / (count - 1));
    }
  }
}

ArraySource joined_weights(const Network& joined, const std::vector<TrainingOutcome>& parts) {
  std::set<std::string> wanted;
  for (const Node* variable : joined.graph.nodes_of(OpId::variable))
    wanted.insert(variable->name());
  ArraySource weights;
  std::map<std::string, std::pair<const LoadedModel*, std::string>> origins;
  for (size_t part = 0; part < parts.size(); ++part) {
    for (ArrayEntry entry : parts[part].loaded->weight_entries()) {
      const std::string own = entry.name;
      // A constant stays outside the copies, under its own name.
      if (!wanted.contains(own)) entry.name = copy_name(part + 1) + "." + own;
      if (origins.try_emplace(entry.name, parts[part].loaded.get(), own).second)
        weights.entries.push_back(std::move(entry));
    }
  }
  weights.read = [origins = std::move(origins)](const std::string& name) {
    const auto& [model, own] = origins.at(name);
    return model->read(own);
  };
  return weights;
}

}  // namespace dagweft
