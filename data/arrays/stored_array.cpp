#include <dagweft/data/arrays/stored_array.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/format.h>

#include <dagweft/data/array_files.hpp>
#include <dagweft/support/diagnostic.hpp>
#include <dagweft/support/half.hpp>

namespace dagweft {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Calls `action` with a value of the C++ type that has the element's bits.
template <class Action>
void with_element_type(const Element& element, const Action& action) {
  using Kind = Element::Kind;
  if (element.kind == Kind::bfloat) return action(BrainFloat{});
  const bool is_float = element.kind == Kind::floating;
  const bool is_signed = element.kind == Kind::signed_integer;
  switch (element.bytes) {
    case 1: return is_signed ? action(int8_t{}) : action(uint8_t{});
    case 2: return is_float ? action(Half{}) : is_signed ? action(int16_t{}) : action(uint16_t{});
    case 4: return is_float ? action(float{}) : is_signed ? action(int32_t{}) : action(uint32_t{});
    default:
      return is_float ? action(double{}) : is_signed ? action(int64_t{}) : action(uint64_t{});
  }
}

/// Uses `memcpy`, since an element in a file may be unaligned.
template <class In, class Out>
Out load_element(const char* place, bool swapped) {
  std::array<char, sizeof(In)> bytes;
  std::memcpy(bytes.data(), place, sizeof(In));
  if (swapped) std::ranges::reverse(bytes);
  if constexpr (std::is_class_v<In>) {
    return static_cast<Out>(static_cast<float>(std::bit_cast<In>(bytes)));
  } else {
    return static_cast<Out>(std::bit_cast<In>(bytes));
  }
}

Element element_of(DType dtype) {
  if (dtype == DType::boolean) return {Element::Kind::boolean, 1};
  return {dtype == DType::float32 ? Element::Kind::floating : Element::Kind::signed_integer};
}

}  // namespace

DType Element::dtype() const {
  if (kind == Kind::boolean) return DType::boolean;
  return kind == Kind::floating || kind == Kind::bfloat ? DType::float32 : DType::int32;
}

int64_t bytes_needed(const std::string& name, const Element& element, const Sizes& shape) {
  if (shape.size() > max_array_rank) {
    throw Error(
        fmt::format("{} has {} axes, over the limit of {}", name, shape.size(), max_array_rank));
  }
  // The file's size puts no bound on the other axes of an empty array, but loops and tables are
  // sized by them.
  Sizes others = shape;
  if (std::erase(others, 0) > 0 && product(others) > INT32_MAX) {
    throw Error(
        fmt::format("{} is damaged: it is empty, but has the shape {}", name, to_string(shape)));
  }
  return product(Sizes{product(shape), element.bytes});
}

StoredArray::StoredArray(std::string name, Bytes bytes, Element element, Sizes shape, Order order)
    : name_(std::move(name)),
      bytes_(std::move(bytes)),
      element_(element),
      shape_(std::move(shape)) {
  const int64_t needed = bytes_needed(name_, element_, shape_);
  const int64_t present = std::ssize(bytes_.view);
  if (needed != present) {
    throw Error(fmt::format("{} is {}: its shape {} needs {} bytes, but it has {}", name_,
                            present < needed ? "cut short" : "damaged", to_string(shape_), needed,
                            present));
  }
  const std::span<const int64_t> sizes = shape_;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    strides_.push_back(
        product(order == Order::row_major ? sizes.subspan(axis + 1) : sizes.first(axis)));
  }
  if (!sizes.empty()) row_size_ = product(sizes.subspan(1));
  if (order == Order::column_major) find_offsets();
}

StoredArray::StoredArray(std::string name, const Array& array, std::shared_ptr<const void> owner)
    : StoredArray(std::move(name), {bytes_of(array.bytes()), std::move(owner)},
                  element_of(array.dtype()), array.shape()) {
  if (const std::span<const double> doubles = array.doubles(); !doubles.empty()) {
    bytes_.view = bytes_of(doubles);
    element_.bytes = sizeof(double);
  }
}

StoredArray::StoredArray(const std::string& name, const ArrayView& view)
    : StoredArray(name,
                  {{static_cast<const char*>(view.elements),
                    static_cast<size_t>(bytes_needed(name, view.element, view.shape))}},
                  view.element, view.shape,
                  view.is_column_major ? Order::column_major : Order::row_major) {}

Array ArrayView::to_array(const std::string& name) const {
  return StoredArray(name, *this).to_array(element.dtype());
}

void StoredArray::find_offsets() {
  if (bytes_.view.empty()) return;
  offsets_ = {0};
  for (size_t axis = 1; axis < shape_.size(); ++axis) {
    Sizes finer;
    for (const int64_t offset : offsets_) {
      for (int64_t at = 0; at < shape_[axis]; ++at) finer.push_back(offset + at * strides_[axis]);
    }
    offsets_ = std::move(finer);
  }
}

StoredArray StoredArray::channels_first() const {
  StoredArray moved = *this;
  for (Sizes* axes : {&moved.shape_, &moved.strides_}) {
    std::rotate(axes->begin() + 1, axes->end() - 1, axes->end());
  }
  moved.find_offsets();
  return moved;
}

template <class Out>
void StoredArray::read(std::span<const int64_t> rows, Out* out) const {
  with_element_type(element_, [&]<class In>(In) {
    constexpr int64_t width = sizeof(In);
    const int64_t row_bytes = strides_.empty() ? 0 : strides_[0] * width;
    const int64_t size = row_size_;
    // Copying a short row takes less time than fetching it from memory, so prefetch many rows
    // ahead.
    const size_t lead = offsets_.empty() ? 2 + 4096 / std::max<int64_t>(row_bytes, 64) : 0;
    size_t asked = 0;
    for (size_t index = 0; index < rows.size(); ++index) {
      for (; lead > 0 && asked < std::min(index + lead, rows.size()); ++asked) {
        prefetch_row(bytes_.view.data() + rows[asked] * row_bytes, row_bytes);
      }
      const char* start = bytes_.view.data() + rows[index] * row_bytes;
      if (offsets_.empty() && (width == 1 || !element_.big_endian)) {
        for (int64_t at = 0; at < size; ++at) {
          out[at] = load_element<In, Out>(start + at * width, false);
        }
      } else {
        for (int64_t at = 0; at < size; ++at) {
          const int64_t offset = offsets_.empty() ? at : offsets_[at];
          out[at] = load_element<In, Out>(start + offset * width, element_.big_endian);
        }
      }
      out += size;
    }
  });
}

template void StoredArray::read(std::span<const int64_t>, float*) const;
template void StoredArray::read(std::span<const int64_t>, double*) const;
template void StoredArray::read(std::span<const int64_t>, int32_t*) const;

Array StoredArray::to_array(DType dtype) const {
  Array array(shape_, dtype);
  if (array.size() == 0) return array;
  const bool always_fits = dtype == DType::float32 && element_.bytes <= size_of(dtype);
  std::vector<double> values(always_fits ? 0 : row_size_);
  for (int64_t row = 0; row < rows(); ++row) {
    if (always_fits) {
      read({&row, 1}, array.floats().data() + row * row_size_);
      continue;
    }
    read({&row, 1}, values.data());
    for (int64_t at = 0; at < row_size_; ++at) {
      // Masks hold infinities on purpose.
      const bool is_special = dtype == DType::float32 && !std::isfinite(values[at]);
      if (const auto fault = type_fault(values[at], dtype); !fault.empty() && !is_special) {
        throw Error(fmt::format("{} holds {}, which {}", name_, values[at], fault));
      }
      array.set(row * row_size_ + at, values[at]);
    }
  }
  return array;
}

std::string_view type_fault(double value, DType dtype) {
  if (!std::isfinite(value)) return "is not a finite number";
  if (dtype == DType::float32) {
    return std::abs(value) > std::numeric_limits<float>::max() ? "does not fit in float32" : "";
  }
  if (dtype == DType::boolean) return value == 0 || value == 1 ? "" : "is neither 0 nor 1";
  if (value != std::trunc(value)) return "is not a whole number";
  using Limits = std::numeric_limits<int32_t>;
  return value < Limits::min() || value > Limits::max() ? "does not fit in int32" : "";
}

Array converted(Array array, DType dtype, std::string_view what) {
  if (array.dtype() == dtype) return array;
  return StoredArray(std::string(what), array, nullptr).to_array(dtype);
}

}  // namespace dagweft
