#include <dagweft/train/metrics/meter.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/data/files.hpp>
#include <dagweft/data/mapped_file.hpp>
#include <dagweft/ir/model/sections.hpp>
#include <dagweft/runtime/array_source.hpp>
#include <dagweft/runtime/batch.hpp>
#include <dagweft/runtime/calibration/scores.hpp>
#include <dagweft/train/ranks/replicas.hpp>

namespace dagweft {
namespace {

void append_counted(std::vector<double>& flat, const std::vector<double>& numbers) {
  flat.push_back(static_cast<double>(numbers.size()));
  flat.insert(flat.end(), numbers.begin(), numbers.end());
}

/// Takes from the front of `flat` what `append_counted` put there.
void take_counted(std::span<const double>& flat, std::vector<double>& numbers, size_t at_least,
                  bool may_be_more = true) {
  const auto least = static_cast<double>(at_least);
  const bool fits = !flat.empty() && (may_be_more ? flat[0] >= least : flat[0] == least) &&
                    flat[0] < static_cast<double>(flat.size());
  if (!fits) throw Error(Code::run, "the saved metrics do not fit the model");
  const auto count = static_cast<size_t>(flat[0]);
  numbers.assign(flat.begin() + 1, flat.begin() + 1 + count);
  flat = flat.subspan(1 + count);
}

std::vector<Output> measured_losses(const Network& network) {
  std::vector<Output> losses = network.losses;
  losses.insert(losses.begin(), loss_of(network));
  return losses;
}

std::vector<LossMean> loss_means(const Network& network, const DimensionNames& ragged) {
  if (!ragged.empty()) {
    Network masked = network;
    LengthMasks masks(masked.graph, ragged);
    mask_loss(masked, masks);
    return loss_means(masked, {});
  }
  std::vector<LossMean> means;
  for (const Output& loss : measured_losses(network)) means.emplace_back(network.graph, loss.value);
  return means;
}

}  // namespace

std::vector<std::string> loss_keys(const Object& train) {
  std::vector<std::string> keys = {"loss"};
  for (const Member& entry : members_of(train["losses"])) keys.push_back(entry.key + ".loss");
  return keys;
}

const Output& loss_of(const Network& network) {
  if (network.loss) return *network.loss;
  std::string help =
      R"(add a node such as a `cross_entropy`, and name it in "train": {"loss": NODE})";
  for (const LayerInstance& part : network.parts) {
    const bool is_scalar = part.kind == LayerInstance::Kind::op && !part.parent &&
                           !part.outputs.empty() && network.graph.type(part.outputs[0]).rank() == 0;
    if (is_scalar) help = R"(add "train": {"loss": )" + to_string(Json(part.origin->path)) + "}";
  }
  throw Error(Code::train_settings, "the model names no loss", {}, help);
}

Meter::Meter(const Network& network, const Fitted& fitted, const Calibration& calibration,
             MeterOptions options)
    : options_(std::move(options)),
      is_loss_standardized_(has_standardized_loss(network, fitted)),
      losses_(loss_means(network, options_.ragged)),
      loss_keys_(loss_keys(network.train)) {
  const std::vector<Head> heads = measured_heads(network);
  require_heads_for_settings(network);
  if (options_.interval && std::ranges::count(heads, Task::regression, &Head::task) == 0) {
    throw Error(Code::unsuited_model, "the model predicts no regression, so it has no intervals");
  }
  measures_ = choose_measures(network, heads, options_.detail);
  for (size_t index = 0; index < heads.size(); ++index) {
    accumulators_.push_back(
        make_accumulator({network, heads[index], fitted, calibration, options_}, index, measures_));
  }
}

std::vector<Output> Meter::taps(Network& network) {
  Graph& graph = network.graph;
  const std::vector<Head> heads = measured_heads(network);
  LengthMasks masks(graph, options_.ragged);
  mask_loss(network, masks);

  std::vector<Output> outputs;
  const auto tap = [&](Expr x) {
    outputs.push_back({":tap" + std::to_string(outputs.size()), x.value});
  };
  for (const Output& loss : measured_losses(network))
    std::ranges::for_each(LossMean::taps({&graph, loss.value}), tap);
  outputs.erase(outputs.begin());
  first_outputs_.clear();
  for (size_t index = 0; index < heads.size(); ++index) {
    first_outputs_.push_back(1 + outputs.size());
    if (accumulators_[index])
      std::ranges::for_each(accumulators_[index]->taps(network, heads[index], masks), tap);
  }
  return outputs;
}

bool Meter::add(const Program& program, const Share& share) {
  if (!std::isfinite(output_as<float>(program, 0)[0])) return false;
  size_t taps_read = 0;
  for (LossMean& loss : losses_) {
    loss.add(program, taps_read, share.batch_rows);
    taps_read += loss.tap_count();
  }
  for (size_t index = 0; index < accumulators_.size() && share.rows > 0; ++index) {
    if (!accumulators_[index]) continue;
    // What has no batch axis is the same on every rank, and counts on the first.
    const size_t first = first_outputs_[index];
    if (share.first > 0 && !program.outputs()[first].type.depends_on(batch_name)) continue;
    accumulators_[index]->add(program, first);
  }
  return true;
}

void Meter::absorb(const Meter& other) {
  for (size_t index = 0; index < losses_.size(); ++index) {
    std::vector<double>& sums = losses_[index].sums;
    std::ranges::transform(sums, other.losses_[index].sums, sums.begin(), std::plus());
  }
  for (size_t head = 0; head < accumulators_.size(); ++head) {
    if (accumulators_[head]) accumulators_[head]->absorb(*other.accumulators_[head]);
  }
}

void Meter::pool(Ranks& ranks) {
  for (int rank = 1; rank < ranks.size(); ++rank) {
    const std::string counted = ranks.from(rank, rank == ranks.rank() ? state() : "");
    if (ranks.leads()) merge_metrics(counted);
  }
  if (!ranks.leads()) clear_metrics();
}

void Meter::merge_metrics(std::string_view state) {
  const std::vector<double> numbers = doubles_of(state);
  std::span<const double> flat = numbers;
  std::vector<double> part;
  for (const LossMean& loss : losses_) take_counted(flat, part, loss.sums.size());
  for (const auto& accumulator : accumulators_) {
    if (!accumulator) continue;
    take_counted(flat, part, accumulator->sum_count);
    accumulator->merge(part);
  }
}

Object Meter::report(Ranks& ranks) {
  MappedFile::require_all_unchanged();
  pool(ranks);
  Object report;
  for (size_t index = 0; index < losses_.size(); ++index)
    report.set(loss_keys_[index], losses_[index].value());
  const bool is_full = options_.detail == Detail::full;
  if (is_full && is_loss_standardized_) report.set("loss_units", "standardized");
  for (const Measure& measure : measures_) {
    const MetricAccumulator& accumulator = *accumulators_[measure.head];
    report.set(measure.key, accumulator.value(measure.metric));
    const bool ends_head = &measure == &measures_.back() || (&measure)[1].head != measure.head;
    if (!is_full || !ends_head) continue;
    const std::string prefix = measure.key.substr(0, measure.key.size() - measure.metric.size());
    for (const Member& fact : accumulator.context()) report.set(prefix + fact.key, fact.value);
  }
  return leaders_object(ranks, report);
}

std::vector<std::string> Meter::remarks() const {
  std::vector<std::string> remarks;
  for (const Measure& measure : measures_) {
    const std::string remark = remark_on(measure.metric, accumulators_[measure.head]->context());
    if (!remark.empty()) remarks.push_back(fmt::format("`{}` is {}", measure.key, remark));
  }
  return remarks;
}

void Meter::clear() {
  for (LossMean& loss : losses_) std::ranges::fill(loss.sums, 0);
  clear_metrics();
}

void Meter::clear_metrics() {
  for (const auto& accumulator : accumulators_) {
    if (accumulator) accumulator->clear();
  }
}

std::string Meter::state() const {
  std::vector<double> flat;
  for (const LossMean& loss : losses_) append_counted(flat, loss.sums);
  for (const auto& accumulator : accumulators_) {
    if (accumulator) append_counted(flat, accumulator->totals);
  }
  return std::string(bytes_of(flat));
}

void Meter::restore(std::string_view state) {
  const std::vector<double> numbers = doubles_of(state);
  std::span<const double> flat = numbers;
  for (LossMean& loss : losses_) take_counted(flat, loss.sums, loss.sums.size(), false);
  for (const auto& accumulator : accumulators_) {
    if (accumulator) take_counted(flat, accumulator->totals, accumulator->sum_count);
  }
}

}  // namespace dagweft
