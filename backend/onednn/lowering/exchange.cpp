#include <algorithm>
#include <limits>
#include <stdexcept>

#include <dagweft/backend/communicator.hpp>
#include <dagweft/backend/onednn/lowering/exchange.hpp>
#include <dagweft/backend/onednn/lowering/rules.hpp>
#include <dagweft/ir/attributes.hpp>

namespace dagweft::onednn {
namespace {

using Reduction = Communicator::Reduction;
using Ticket = Communicator::Ticket;

// The operands of both tasks. The waiting task lists them all, to keep their buffers alive until
// the collective ends.
enum ExchangeOperand { own_values, total_values, staging };

/// What starts a collective, and what completes its result once it has arrived.
struct Transfer {
  int64_t staging_bytes = 0;
  std::function<Ticket(const Slice&)> start;
  std::function<void(const Slice&)> complete;
};

Transfer plain_transfer(Communicator& ranks, size_t count, Reduction reduction) {
  return {.start = [=, &ranks](const Slice& slice) {
    return ranks.reduce({slice.floats(own_values), count}, slice.floats(total_values), reduction);
  }};
}

/// For a rank without rows, which sends the identity of the reduction.
Transfer idle_transfer(Communicator& ranks, size_t count, Reduction reduction) {
  const float neutral = reduction == Reduction::sum ? 0 : -std::numeric_limits<float>::infinity();
  return {static_cast<int64_t>(count) * float_bytes, [=, &ranks](const Slice& slice) {
            std::fill_n(slice.floats(staging), count, neutral);
            return ranks.reduce({slice.floats(staging), count}, slice.floats(total_values),
                                reduction);
          }};
}

/// Sums the means and the mean squares in one collective. The variance is `E[x^2] - E[x]^2`, and in
/// double precision its cancellation loses only digits that float32 activations never had.
Transfer moments_transfer(Communicator& ranks, size_t count, double share) {
  const size_t width = count / 2;
  const auto start = [=, &ranks](const Slice& slice) {
    const float* own = slice.floats(own_values);
    auto* sent = static_cast<double*>(slice.operands[staging]);
    for (size_t at = 0; at < width; ++at) {
      const double mean = own[at];
      sent[at] = share > 0 ? share * mean : 0;
      sent[width + at] = share > 0 ? share * (own[width + at] + mean * mean) : 0;
    }
    return ranks.reduce({sent, count}, sent + count, Reduction::sum);
  };
  const auto complete = [=](const Slice& slice) {
    const double* sums = static_cast<double*>(slice.operands[staging]) + count;
    float* total = slice.floats(total_values);
    for (size_t at = 0; at < width; ++at) {
      total[at] = static_cast<float>(sums[at]);
      total[width + at] = static_cast<float>(std::max(sums[width + at] - sums[at] * sums[at], 0.0));
    }
  };
  return {static_cast<int64_t>(2 * count * sizeof(double)), start, complete};
}

Transfer transfer_for(Communicator& ranks, const Node& node, size_t count) {
  const attr::Reduction kind = attr::AllReduce(node).reduction();
  const double share = attr::AllReduce(node).share();
  if (kind == attr::Reduction::moments) return moments_transfer(ranks, count, share);
  const auto make = share > 0 ? plain_transfer : idle_transfer;
  return make(ranks, count, kind == attr::Reduction::sum ? Reduction::sum : Reduction::max);
}

Task exchange_task(std::vector<TaskOperand> operands, std::function<void(const Slice&)> run) {
  return {.operands = std::move(operands),
          .make_kernel = [run = std::move(run)](int64_t) { return Kernel{run, 0, "ranks"}; },
          .exchanges = true};
}

// Ranks may hold a tensor in different layouts, so it travels in the plain one.
void lower_all_reduce(Lowering& lowering, const Node& node) {
  if (!lowering.exchanges.communicator) throw std::logic_error("this backend has no ranks");
  Communicator& ranks = *lowering.exchanges.communicator;
  const BufferView own = lowering.plain(node.inputs[0]);
  const BufferView total = lowering.define_plain(node.outputs[0]);
  const Transfer transfer = transfer_for(ranks, node, own.elements());
  std::vector<TaskOperand> operands = {reads_whole(own), {total.buffer, Access::whole, true}};
  if (transfer.staging_bytes > 0) {
    operands.push_back(
        {lowering.plan.add_buffer({.bytes = transfer.staging_bytes}), Access::whole, true});
  }
  const auto ticket = std::make_shared<Ticket>();
  const auto start = [transfer, ticket](const Slice& slice) { *ticket = transfer.start(slice); };
  const auto finish = [&ranks, transfer, ticket](const Slice& slice) {
    wait_for(ranks, *ticket);
    if (transfer.complete) transfer.complete(slice);
  };
  lowering.add(node, exchange_task(operands, start));
  lowering.exchanges.waits[node.outputs[0]] = exchange_task(operands, finish);
}

void lower_await(Lowering& lowering, const Node& node) {
  const BufferView total = lowering.plain(node.inputs[0]);
  lowering.define_view(node.outputs[0], total.buffer, total.layout);
  lowering.add(node, lowering.exchanges.waits.at(node.inputs[0]));
}

}  // namespace

Rules exchange_rules() {
  return {{OpId::all_reduce, lower_all_reduce}, {OpId::await, lower_await}};
}

}  // namespace dagweft::onednn
