#include <dagweft/train/report/report.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <ranges>

#include <dagweft/draw/graphviz.hpp>
#include <dagweft/draw/pages/web_page.hpp>
#include <dagweft/draw/views.hpp>
#include <dagweft/ir/model/part_footprint.hpp>
#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/support/vocabulary.hpp>
#include <dagweft/train/report/tensorboard.hpp>
#include <dagweft/train/run/parts.hpp>

namespace dagweft {
namespace {

namespace fs = std::filesystem;

/// More points would not show, since a chart has fewer pixels across.
constexpr int64_t most_charted_epochs = 1000;

/// All of them, or evenly spaced ones with the first, the last and the best.
Json::List charted_records(const ReportedRun& run) {
  const int64_t count = std::ssize(run.records);
  const int64_t stride = (count + most_charted_epochs - 1) / most_charted_epochs;
  Json::List charted;
  for (int64_t epoch = 1; epoch <= count; ++epoch) {
    if ((epoch - 1) % stride != 0 && epoch != count && epoch != run.outcome.best_epoch) continue;
    Object figures;
    for (const Member& figure : run.records[epoch - 1]) {
      const bool has_place = figure.value.is_number() && std::isfinite(figure.value.number());
      if (has_place) figures.set(figure.key, figure.value);
    }
    charted.emplace_back(std::move(figures));
  }
  return charted;
}

/// The place of the picture among the page's. Runs of one model share theirs.
Json add_picture(WebPage& page, const std::string& picture) {
  if (picture.empty()) return {};
  const auto place = std::ranges::find(page.pictures, picture) - page.pictures.begin();
  if (place == std::ssize(page.pictures)) page.pictures.push_back(picture);
  return place;
}

/// `pictures` holds those that are already laid out, by their DOT.
ReportedRun read_reported_run(const fs::path& folder,
                              std::map<std::string, std::string>& pictures) {
  if (!exists(folder / run_files::metrics) && has_parts(folder)) {
    throw Error(
        Code::run, fmt::format("`{}` has not finished all of its parts", folder.string()), {},
        fmt::format("those that have begun are runs in `{}`", part_folder(folder, "").string()));
  }
  if (!exists(folder / run_files::metrics)) {
    throw Error(Code::run,
                fmt::format("`{}` is not a trained run: it has no `{}`", folder.string(),
                            run_files::metrics),
                {}, fmt::format("make one with {}", vocabulary().make_run));
  }
  const StoredModel model = open_model(folder);
  const Network network =
      build_network(model.document, build_options(model.facts.fitted, Mode::inference));
  const auto [picture, is_new] = pictures.try_emplace(to_dot(model_diagram(network)));
  if (is_new) picture->second = report_picture(picture->first);
  return {fs::canonical(folder).filename(), describe_model(model.document, network),
          read_records(folder), read_outcome(folder), picture->second};
}

}  // namespace

Object describe_model(const Document& document, const Network& network) {
  int64_t parameters = 0;
  for (const PartFootprint& part : part_footprints(network)) {
    if (part.depth == 0) parameters += part.parameters;
  }
  return {{"name", network.name},
          {"description", document.root["description"]},
          {"parameters", parameters},
          {"settings", Object{{"vars", document.root["vars"]},
                              {"train", network.train},
                              {"data", document.root["data"]}}}};
}

std::string report_picture(const std::string& dot) try {
  constexpr int most_seconds = 5;  // The end of a run waits for it.
  return render_svg_elements({dot}, most_seconds)[0];
} catch (const Error&) {
  return {};
}

Records read_records(const fs::path& run) {
  const fs::path file = run / run_files::metrics;
  return parse_json_lines(read_file(file), file);
}

std::string report_page(const std::vector<ReportedRun>& runs) {
  WebPage page{
      .title = fmt::format("{}", fmt::join(std::views::transform(runs, &ReportedRun::name), ", ")),
      .assets = {"report.html", "report.css", "sections.js", "charts.js", "probabilities.js",
                 "validation.js", "predictions.js", "forecasts.js", "explanation.css",
                 "explanation.js", "sweep.js", "report.js"}};
  Json::List described;
  for (const ReportedRun& run : runs) {
    described.emplace_back(Object{{"name", run.name},
                                  {"model", run.model},
                                  {"state", run.outcome.state},
                                  {"best_epoch", run.outcome.best_epoch},
                                  {"records", charted_records(run)},
                                  {"assessment", run.outcome.assessment},
                                  {"sections", run.outcome.sections},
                                  {"picture", add_picture(page, run.picture)}});
  }
  page.data = Object{{"written", std::time(nullptr)}, {"runs", std::move(described)}};
  return to_html(page);
}

std::string report_page(const std::vector<fs::path>& folders) {
  std::map<std::string, std::string> pictures;
  std::vector<ReportedRun> runs;
  std::set<std::string> names;
  for (const fs::path& folder : folders) {
    names.insert(runs.emplace_back(read_reported_run(folder, pictures)).name);
  }
  if (names.size() < runs.size()) {
    for (size_t run = 0; run < runs.size(); ++run) runs[run].name = folders[run];
  }
  return report_page(runs);
}

bool is_report(const fs::path& file) {
  return read_file(file).find(page_asset("report.html")) != std::string::npos;
}

void write_history(const fs::path& run, const Records& records, const RunOutcome& outcome) {
  write_json_lines(run / run_files::metrics, records);
  const EventLog events(run, records);
  write_outcome(run, outcome);
  write_file(run / run_files::report, report_page(std::vector{run}));
}

}  // namespace dagweft
