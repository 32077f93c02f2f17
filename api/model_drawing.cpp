#include <fmt/format.h>

#include <dagweft/api/model.hpp>
#include <dagweft/api/runtime.hpp>
#include <dagweft/draw/drawing_file.hpp>

namespace dagweft {

std::string Model::drawing(const std::string& ending, std::optional<int> depth) const {
  const std::scoped_lock lock(state().mutex);
  if (const std::string fault = drawing_ending_fault(ending); !fault.empty())
    throw Error(Code::usage, fmt::format("`{}` {}", ending, fault));
  const Network network =
      validate(document(), build_options(state().runtime.facts().fitted, Mode::inference));
  return drawing_in(ending, network, {depth}, {});
}

}  // namespace dagweft
