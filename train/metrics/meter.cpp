#include <dagweft/train/metrics/meter.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <dagweft/data/files.hpp>
#include <dagweft/data/mapped_file.hpp>
#include <dagweft/ir/passes/loss_terms.hpp>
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

size_t count_weighted_terms(const Network& network, const DimensionNames& ragged) {
  if (ragged.empty()) return weighted_terms(network.graph, loss_of(network).value).size();
  Network masked = network;
  LengthMasks masks(masked.graph, ragged);
  mask_loss(masked, masks);
  return count_weighted_terms(masked, {});
}

}  // namespace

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
      loss_sums_(2 + 2 * count_weighted_terms(network, options_.ragged)) {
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
  const Value loss = loss_of(network).value;
  graph.provenance = graph.producer(loss).provenance;

  std::vector<Output> outputs;
  const auto tap = [&](Expr x) {
    outputs.push_back({":tap" + std::to_string(outputs.size()), x.value});
  };
  for (const WeightedTerm& term : weighted_terms(graph, loss)) {
    const Expr mean{&graph, term.mean};
    tap(term.coefficient == 1 ? mean : mean * term.coefficient);
    tap(cast({&graph, term.weight}, DType::float32));
  }
  first_outputs_.clear();
  for (size_t index = 0; index < heads.size(); ++index) {
    first_outputs_.push_back(1 + outputs.size());
    if (accumulators_[index])
      std::ranges::for_each(accumulators_[index]->taps(network, heads[index], masks), tap);
  }
  return outputs;
}

bool Meter::add(const Program& program, const Share& share) {
  const auto scalar_at = [&](size_t index) -> double {
    return output_as<float>(program, index)[0];
  };
  double rest = scalar_at(0);
  if (!std::isfinite(rest)) return false;
  for (size_t pair = 2; pair < loss_sums_.size(); pair += 2) {
    const double term = scalar_at(pair - 1);
    const double weight = scalar_at(pair);
    loss_sums_[pair] += term * weight;
    loss_sums_[pair + 1] += weight;
    rest -= term;
  }
  loss_sums_[0] += rest * static_cast<double>(share.batch_rows);
  loss_sums_[1] += static_cast<double>(share.batch_rows);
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
  std::ranges::transform(loss_sums_, other.loss_sums_, loss_sums_.begin(), std::plus());
  for (size_t head = 0; head < accumulators_.size(); ++head) {
    if (accumulators_[head]) accumulators_[head]->absorb(*other.accumulators_[head]);
  }
}

double Meter::loss() const {
  double total = 0;
  for (size_t pair = 0; pair < loss_sums_.size(); pair += 2) {
    if (loss_sums_[pair + 1] != 0) total += loss_sums_[pair] / loss_sums_[pair + 1];
  }
  return total;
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
  take_counted(flat, part, loss_sums_.size());
  for (const auto& accumulator : accumulators_) {
    if (!accumulator) continue;
    take_counted(flat, part, accumulator->sum_count);
    accumulator->merge(part);
  }
}

Object Meter::report(Ranks& ranks) {
  MappedFile::require_all_unchanged();
  pool(ranks);
  Object report = {{"loss", loss()}};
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
  std::ranges::fill(loss_sums_, 0);
  clear_metrics();
}

void Meter::clear_metrics() {
  for (const auto& accumulator : accumulators_) {
    if (accumulator) accumulator->clear();
  }
}

std::string Meter::state() const {
  std::vector<double> flat;
  append_counted(flat, loss_sums_);
  for (const auto& accumulator : accumulators_) {
    if (accumulator) append_counted(flat, accumulator->totals);
  }
  return std::string(bytes_of(flat));
}

void Meter::restore(std::string_view state) {
  const std::vector<double> numbers = doubles_of(state);
  std::span<const double> flat = numbers;
  take_counted(flat, loss_sums_, loss_sums_.size(), false);
  for (const auto& accumulator : accumulators_) {
    if (accumulator) take_counted(flat, accumulator->totals, accumulator->sum_count);
  }
}

}  // namespace dagweft
