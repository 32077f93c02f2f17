#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <dagweft/backend/onednn/memory/variables.hpp>
#include <dagweft/backend/onednn/schedule/buffer_assignment.hpp>

namespace dagweft::onednn {

/// Something that a setup computes from variables and keeps, such as packed weights.
struct KeptBuffer {
  Pages block;  ///< Holds it, along with others.
  std::byte* address = nullptr;
  uint64_t revision = 0;  ///< Of the variables when it was computed; 0 until then.
};

/// The kept buffers of the programs of a backend and its siblings, by `Buffer::contents`. Each
/// lasts as long as a program uses it.
using SharedBuffers = std::map<std::string, std::weak_ptr<KeptBuffer>, std::less<>>;

/// Finds or makes the buffers that a plan's setup keeps, and knows which are out of date.
class Setup {
 public:
  /// It refers to `plan` and `variables`.
  Setup(const Plan& plan, const Memory& memory, const Variables& variables, SharedBuffers& shared);

  std::byte* address(BufferId buffer) const { return kept_[buffer]->address; }

  /// For each task, whether it must run to bring the kept buffers up to date.
  std::vector<bool> stale_tasks() const;
  void mark_up_to_date();

 private:
  /// For each buffer, the last revision that changed a variable from which it is computed.
  std::vector<uint64_t> last_changes() const;

  const Plan& plan_;
  const Variables& variables_;
  std::vector<std::shared_ptr<KeptBuffer>> kept_;  ///< By buffer; null for those of other scopes.
};

}  // namespace dagweft::onednn
