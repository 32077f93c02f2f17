#include <dagweft/runtime/ranks/ranks.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <limits>

#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/memory.hpp>

namespace dagweft {
namespace {

constexpr double no_time_limit = std::numeric_limits<double>::infinity();
/// How long a failed rank waits for the others to reach their next agreement.
constexpr double patience_seconds = 10;

/// The message of the exception that is being handled, to follow `error: `.
std::string present_failure() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return out_of_memory_message();
  } catch (const Error& error) {
    return to_one_message(error.diagnostics());
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception was thrown";
  }
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Ranks& Ranks::alone() {
  static Ranks one;
  return one;
}

Ranks::Ranks(std::unique_ptr<Communicator> steps, std::unique_ptr<Communicator> control)
    : steps_(std::move(steps)), control_(std::move(control)) {}

std::string Ranks::own_name() const { return fmt::format("rank {} ({})", rank(), host_name()); }

Graph Ranks::part_of(Graph whole) const {
  if (size() == 1) return whole;
  return distribute(whole, share_of(batch_size_of(whole)));
}

std::optional<Ranks::Ballot> Ranks::vote(Purpose purpose, const Figures& figures, double seconds) {
  const auto code = static_cast<double>(purpose);
  const int failure = purpose == Purpose::failing ? size() - rank() : 0;
  sent_ = std::bit_cast<Numbers>(Ballot{code, -code, static_cast<double>(failure), figures});
  const auto ticket = control_->reduce(sent_, received_.data(), Communicator::Reduction::max);
  if (!wait_for(*control_, ticket, seconds)) return std::nullopt;
  return std::bit_cast<Ballot>(received_);
}

Ranks::Figures Ranks::agree(Purpose purpose, const Figures& figures) {
  if (size() == 1) return figures;
  if (is_stranded_)
    throw Error(Code::ranks, "the ranks have lost each other through an earlier error");
  const Ballot outcome = *vote(purpose, figures, no_time_limit);
  if (outcome.failure == 0 && outcome.is_unanimous()) return outcome.figures;
  const bool has_left = outcome.purpose == static_cast<double>(Purpose::leaving);
  known_to_all_ = std::make_exception_ptr(
      outcome.failure > 0
          ? Error(Code::ranks, hear_first_failure(outcome, {}))
          : Error(
                Code::ranks,
                has_left ? "a rank has ended while others still work" : "the ranks are out of step",
                {}, "every rank must make the same calls of `fit` and `save`, in the same order"));
  std::rethrow_exception(known_to_all_);
}

void Ranks::copy_from(int root, std::string& bytes) {
  constexpr size_t longest_message = size_t{1} << 30;
  const auto copy = [&](std::span<std::byte> part) {
    wait_for(*control_, control_->broadcast(part, root));
  };
  uint64_t length = bytes.size();
  copy(std::as_writable_bytes(std::span(&length, 1)));
  bytes.resize(length);
  for (size_t start = 0; start < length; start += longest_message) {
    copy(std::as_writable_bytes(
        std::span(bytes).subspan(start, std::min<size_t>(longest_message, length - start))));
  }
}

std::string Ranks::hear_first_failure(const Ballot& outcome, std::string own_message) {
  copy_from(size() - static_cast<int>(outcome.failure), own_message);
  return own_message;
}

void Ranks::announce_failure() {
  if (is_stranded_ || std::current_exception() == known_to_all_) return;
  known_to_all_ = std::current_exception();
  const std::optional<Ballot> outcome = vote(Purpose::failing, {}, patience_seconds);
  is_stranded_ = !outcome;
  if (outcome)
    hear_first_failure(*outcome, fmt::format("on {}: {}", own_name(), present_failure()));
}

Ranks::Figures Ranks::largest(const Figures& own) { return agree(Purpose::figures, own); }

std::string Ranks::from(int root, std::string bytes) {
  agree(Purpose::bytes, {});
  if (size() > 1) copy_from(root, bytes);
  return bytes;
}

void Ranks::together(const std::function<void()>& work) {
  try {
    work();
    agree(Purpose::finishing, {});
  } catch (...) {
    if (size() > 1) announce_failure();
    throw;
  }
}

void Ranks::leave() {
  for (bool all_leave = false; !all_leave;) {
    const Ballot outcome = *vote(Purpose::leaving, {}, no_time_limit);
    if (outcome.failure > 0) hear_first_failure(outcome, {});
    all_leave = outcome.is_unanimous();
  }
}

}  // namespace dagweft
