#include <dagweft/backend/backend.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include <dagweft/support/diagnostic.hpp>

namespace dagweft {
namespace {

class ArrayFeed : public Feed {
 public:
  ArrayFeed(const std::vector<Port>& ports, const Arrays& arrays) {
    for (const Port& port : ports) arrays_.push_back(&array_for(port, arrays));
  }

  void fill(size_t input, int64_t first, int64_t count, void* destination) const override {
    const std::span<const std::byte> rows = arrays_[input]->rows(first, count);
    std::memcpy(destination, rows.data(), rows.size());
  }

 private:
  static const Array& array_for(const Port& port, const Arrays& arrays) {
    const auto found = arrays.find(port.name);
    if (found == arrays.end())
      throw Error(Code::execution, fmt::format("input `{}` was not given", port.name));
    const Array& array = found->second;
    const TensorType wanted{fixed_shape(sizes_of(port.type.shape)), port.type.dtype};
    const TensorType given{fixed_shape(array.shape()), array.dtype()};
    if (given == wanted) return array;
    throw Error(Code::execution, fmt::format("input `{}` must be {}, but is {}", port.name,
                                             to_string(wanted), to_string(given)));
  }

  std::vector<const Array*> arrays_;
};

}  // namespace

Arrays Program::run(const Arrays& arrays) {
  run(ArrayFeed(inputs(), arrays));
  Arrays results;
  for (size_t index = 0; index < outputs().size(); ++index) {
    const Port& port = outputs()[index];
    Array result(sizes_of(port.type.shape), port.type.dtype);
    std::ranges::copy(output(index), result.bytes().begin());
    results.emplace(port.name, std::move(result));
  }
  return results;
}

}  // namespace dagweft
