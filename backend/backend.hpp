#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <dagweft/backend/tuning.hpp>
#include <dagweft/ir/array.hpp>
#include <dagweft/ir/graph.hpp>

namespace dagweft {

class Communicator;
struct Rehearsal;

/// Supplies the inputs of one run. Each worker asks for the rows that it is about to compute on, so
/// gathering a batch is spread over the cores and lands in the right cache.
class Feed {
 public:
  virtual ~Feed() = default;
  /// Writes rows [first, first + count) of `Program::inputs()[input]`, dense and row-major, with
  /// `size_of(dtype)` bytes an element. A scalar has one row. It is called from several threads at
  /// once, and `Program::run` rethrows its exceptions.
  virtual void fill(size_t input, int64_t first, int64_t count, void* destination) const = 0;
};

/// The name and type of a program's input or output.
struct Port {
  std::string name;
  TensorType type;
};

/// One kernel of a program, as profiles, drawings and tests see it.
struct KernelReport {
  std::string name;                 ///< What it computes, such as `convolution+relu`.
  std::string implementation;       ///< oneDNN's name for its code, or `highway`.
  std::vector<Provenance> origins;  ///< Of the nodes fused into it.
  /// The axes of its result in memory order, so `acdb` is channels last. A reorder has two layouts,
  /// as in `acdb → abcd`. Empty for fewer than two axes, and for a kernel's private layout.
  std::string layout;
  int stage = 0;  ///< Threads meet at a barrier between stages.
  double flops = 0;
  double seconds = 0;  ///< In one run, as a mean over the threads. Only `profile` sets it.
};

struct ProgramReport {
  std::vector<KernelReport> kernels;  ///< In the order of running.
  int64_t arena_bytes = 0;
  int64_t least_arena_bytes = 0;  ///< The most that its buffers ever need at once.
  int64_t variable_bytes = 0;
  int threads = 1;
};

/// A graph made ready to run. It must not outlive its backend.
class Program {
 public:
  virtual ~Program() = default;

  /// In the graph's order.
  virtual const std::vector<Port>& inputs() const = 0;
  virtual const std::vector<Port>& outputs() const = 0;

  /// Computes the outputs and applies the graph's updates. Throws an Error for an index that is out
  /// of range.
  virtual void run(const Feed& feed) = 0;
  /// Dense and row-major; valid until any program of the same backend runs.
  virtual std::span<const std::byte> output(size_t index) const = 0;

  virtual ProgramReport report() const = 0;
  /// The report, with each kernel timed over that many runs.
  virtual ProgramReport profile(const Feed& feed, int runs) = 0;
  /// As `run`, but its threads take turns on the calling one. They cannot meet within a kernel, so
  /// a recurrence that is cut within a sample takes its usual time but gives wrong results.
  virtual Rehearsal rehearse(const Feed& feed) = 0;

  /// Runs on whole arrays, by name. Throws an Error if one is missing or has the wrong type.
  Arrays run(const Arrays& arrays);
};

/// Compiles graphs, and holds the variables that they share by name, in whatever layout its kernels
/// want. Programs of one backend share its memory, so they run one at a time.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Whether a compound op should reach autodiff whole, to use its own gradient rule.
  virtual bool keeps(const Graph& graph, const Node& node) const = 0;
  /// A variable that nothing has written yet starts as zeros.
  virtual std::unique_ptr<Program> compile(const Graph& graph) = 0;

  /// A backend with the same variables and packed weights, and its own memory for activations.
  /// Other threads may use it meanwhile, as long as no variable changes that a running program
  /// reads.
  virtual std::unique_ptr<Backend> sibling() const = 0;

  virtual void write(std::string_view variable, const Array& values) = 0;
  virtual Array read(std::string_view variable) const = 0;
};

enum class Precision { f32, bf16 };

constexpr DType dtype_of(Precision precision) {
  return precision == Precision::bf16 ? DType::bfloat16 : DType::float32;
}

/// Whether this processor multiplies bfloat16 natively. Where it does not, `bf16` means f32.
bool has_native_bf16();

struct BackendOptions {
  int threads = 0;  ///< 0: as many as the process has cores.
  /// The precision of the operands of large matmuls and convolutions. Accumulators, weights and
  /// everything else stay f32.
  Precision precision = Precision::f32;
  /// Bytes for the arena and the variables together; 0 for no limit. A program recomputes just
  /// enough to fit. If it cannot fit, it is as small as it can be, and its report gives the size.
  int64_t memory_limit = 0;
  Tuning tuning;
  Communicator* communicator = nullptr;  ///< For graphs that have an `all_reduce`.
  // Tests vary these to show that results do not depend on them.
  bool fuse = true;
  bool reuse_buffers = true;
  bool poison_dead_buffers = false;
  bool split_small_work = false;  ///< Use every thread, even where fewer would be faster.
  /// Unless it is 0, the caller plays all threads, in an order that follows from it.
  uint64_t interleaving_seed = 0;
};

/// The fast backend: oneDNN primitives and Highway kernels.
std::unique_ptr<Backend> make_onednn_backend(const BackendOptions& options = {});

/// The oracle of the tests: slow, obvious and in double precision.
std::unique_ptr<Backend> make_reference_backend();

}  // namespace dagweft
