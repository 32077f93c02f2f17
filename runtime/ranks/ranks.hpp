#pragma once

#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <dagweft/backend/communicator.hpp>
#include <dagweft/ir/passes/distribute.hpp>

namespace dagweft {

/// The processes that train one model together.
///
/// Each call that they must all make begins with one small agreement, in which a rank that has
/// failed takes part too. The call then throws its error on all of them, so none is left waiting.
class Ranks {
 public:
  /// One process, for which no call costs anything.
  static Ranks& alone();
  /// Programs use `steps`, and this class `control`.
  Ranks(std::unique_ptr<Communicator> steps, std::unique_ptr<Communicator> control);

  int rank() const { return control_ ? control_->rank() : 0; }
  int size() const { return control_ ? control_->size() : 1; }
  /// Rank 0 holds the state that the others follow, and only it writes files.
  bool leads() const { return rank() == 0; }
  /// For messages: its number and its host.
  std::string own_name() const;
  Communicator* steps() const { return steps_.get(); }

  Share share_of(int64_t batch_rows) const { return Share::of(batch_rows, rank(), size()); }
  /// This rank's part of a graph for a whole batch. Its program must run right after an agreement.
  Graph part_of(Graph whole) const;

  // Every rank must make these calls, in the same order.
  using Figures = std::array<double, 3>;
  Figures largest(const Figures& own);
  double largest(double own) { return largest(Figures{own})[0]; }
  bool any(bool own) { return largest(own ? 1.0 : 0.0) > 0; }
  void meet() { any(false); }
  /// The bytes of rank `root`.
  std::string from(int root, std::string bytes);
  /// Runs the work. If it throws on any rank, this throws on all: the rank's own exception, or else
  /// an Error with the message of the first that failed.
  void together(const std::function<void()>& work);
  /// Waits until every rank is about to end. One that still works gets an Error.
  void leave();

  /// Whether this rank failed and could not tell the others in time, so that it must report the
  /// failure itself.
  bool is_stranded() const { return is_stranded_; }

 private:
  enum class Purpose { figures, bytes, finishing, leaving, failing };
  /// An agreement finds the largest of each of these.
  struct Ballot {
    double purpose;
    double negated_purpose;
    double failure;  ///< Larger for a lower rank; 0 for none.
    Figures figures;

    bool is_unanimous() const { return purpose == -negated_purpose; }
  };
  using Numbers = std::array<double, sizeof(Ballot) / sizeof(double)>;

  Ranks() = default;
  /// Empty if the time ran out.
  std::optional<Ballot> vote(Purpose purpose, const Figures& figures, double seconds);
  Figures agree(Purpose purpose, const Figures& figures);
  void copy_from(int root, std::string& bytes);
  std::string hear_first_failure(const Ballot& outcome, std::string own_message);
  void announce_failure();

  std::unique_ptr<Communicator> steps_;
  std::unique_ptr<Communicator> control_;
  // These are members because MPI may still use them after a vote has timed out.
  Numbers sent_{};
  Numbers received_{};
  std::exception_ptr known_to_all_;
  bool is_stranded_ = false;
};

std::string host_name();

}  // namespace dagweft
