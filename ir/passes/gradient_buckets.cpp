#include <dagweft/ir/passes/gradient_buckets.hpp>

#include <algorithm>
#include <utility>

#include <dagweft/ir/attributes.hpp>
#include <dagweft/ir/op.hpp>
#include <dagweft/ir/ops/rules.hpp>

namespace dagweft {
namespace {

/// About what a network moves in the time that it takes to start a collective.
constexpr int64_t bucket_bytes = 256 << 10;

std::string_view reduction_name(Coupling coupling) {
  if (coupling == Coupling::moments) return "moments";
  return coupling == Coupling::sum ? "sum" : "max";
}

/// The order of axes in which kernels make the value, so that it travels without a transposition.
Sizes travelling_axes(const Graph& graph, Value value) {
  const Node* node = &graph.producer(value);
  while (node->is(OpId::add)) node = &graph.producer(node->inputs[0]);
  const Shape& shape = graph.type(value).shape;
  Sizes axes = axis_range(0, std::ssize(shape));
  if (graph.type(node->outputs[0]).shape != shape) return axes;
  if (node->is(OpId::convolution_weight_grad)) {
    std::swap(axes[0], axes[1]);
    std::rotate(axes.begin(), axes.begin() + 2, axes.end());
  } else if (node->is(OpId::permute)) {
    const Sizes dims = attr::Permute(*node).dims();
    for (int64_t place = 0; place < std::ssize(dims); ++place) {
      axes[resolve_axis(dims[place], shape)] = place;
    }
  }
  return axes;
}

/// Undoes `permute(x, axes)` and a flattening, where `x` had that shape.
Expr unflattened(Expr flat, const Shape& shape, const Sizes& axes) {
  Shape travelled;
  Sizes back(axes.size());
  for (const int64_t axis : axes) {
    back[axis] = std::ssize(travelled);
    travelled.push_back(shape[axis]);
  }
  return permute(reshape(flat, travelled), back);
}

}  // namespace

GradientBuckets::GradientBuckets(const Graph& source, Rewriter& rewriter, const Share& share)
    : source_(source),
      rewriter_(rewriter),
      share_(static_cast<double>(share.rows) / static_cast<double>(share.batch_rows)),
      outstanding_(source.value_count()) {}

void GradientBuckets::post(Coupling coupling, const std::vector<Value>& values, bool urgent) {
  for (const Value value : values) outstanding_[value.id] = true;
  const BucketEntry parcel{values, travelling_axes(source_, values[0])};
  const int64_t bytes = source_.type(values[0]).bytes();
  // A large tensor gets a message of its own, which needs no copy.
  if (!urgent && bytes >= bucket_bytes) return under_way_.push_back(send({coupling, {parcel}}));

  Message& message = (urgent ? urgent_ : buckets_).try_emplace(coupling, coupling).first->second;
  message.parcels.push_back(parcel);
  message.bytes += bytes;
  if (urgent || message.bytes < bucket_bytes) return;
  under_way_.push_back(send(std::move(buckets_.extract(coupling).mapped())));
}

void GradientBuckets::exchange_urgent() {
  for (auto& [coupling, message] : std::exchange(urgent_, {})) receive(send(std::move(message)));
}

void GradientBuckets::send_all() {
  for (auto* waiting : {&urgent_, &buckets_}) {
    for (auto& [coupling, message] : std::exchange(*waiting, {})) {
      under_way_.push_back(send(std::move(message)));
    }
  }
}

bool GradientBuckets::receive_next() {
  if (under_way_.empty()) return false;
  receive(under_way_.front());
  under_way_.pop_front();
  return true;
}

GradientBuckets::Message GradientBuckets::send(Message message) {
  Graph& target = rewriter_.target();
  target.provenance = source_.producer(message.parcels.back().values[0]).provenance;
  Exprs matrices;
  for (const BucketEntry& parcel : message.parcels) {
    Exprs rows;
    for (const Value value : parcel.values) {
      const Expr x = rewriter_.lookup(value);
      rows.push_back(reshape(permute(x, parcel.axes), {1, x.type().elements()}));
    }
    matrices.push_back(concat(rows, 0));
  }
  Node node{.op = &graph_op(OpId::all_reduce),
            .inputs = {concat(matrices, 1).value},
            .attributes = {{"reduction", reduction_name(message.coupling)}, {"share", share_}}};
  // No later pass may change the order of collectives, whatever it makes of this rank's share.
  if (last_sent_) node.after = {last_sent_.value};
  last_sent_ = message.pending = {&target, target.append(std::move(node)).outputs[0]};
  return message;
}

void GradientBuckets::receive(const Message& message) {
  Graph& target = rewriter_.target();
  target.provenance = target.producer(message.pending.value).provenance;
  const Expr totals = emit(OpId::await, {message.pending});
  int64_t start = 0;
  for (const BucketEntry& parcel : message.parcels) {
    const TensorType& type = source_.type(parcel.values[0]);
    const Node& producer = source_.producer(parcel.values[0]);
    const Expr matrix = slice(totals, 1, start, start + type.elements());
    start += type.elements();

    Exprs results;
    int64_t row = 0;
    for (const Value output : producer.outputs) {
      results.push_back(rewriter_.lookup(output));
      if (std::ranges::count(parcel.values, output) == 0) continue;
      results.back() = unflattened(select(matrix, 0, row++), type.shape, parcel.axes);
      outstanding_[output.id] = false;
    }
    rewriter_.replace(producer, results);
  }
}

}  // namespace dagweft
