#include <dagweft/interop/import/file/tensor_reader.hpp>

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>

#include <dagweft/interop/import/refusal.hpp>
#include <dagweft/ir/constraints.hpp>
#include <dagweft/ir/model/limits.hpp>
#include <dagweft/support/half.hpp>

namespace dagweft::importer {
namespace {

namespace fs = std::filesystem;

/// Calls `visit` with a value of the type in which such elements are stored as raw bytes.
auto with_storage(ElementType type, const auto& visit) {
  using enum ElementType;
  switch (type) {
    case float32: return visit(float{});
    case float64: return visit(double{});
    case boolean:
    case uint8: return visit(uint8_t{});
    case int8: return visit(int8_t{});
    case float16:
    case bfloat16:
    case uint16: return visit(uint16_t{});
    case int16: return visit(int16_t{});
    case int32: return visit(int32_t{});
    case uint32: return visit(uint32_t{});
    case int64: return visit(int64_t{});
    default: refuse("is of type {}, which is not supported", to_string(type));
  }
}

/// `element` gives each as it is stored.
ConstantValue decoded(ElementType type, int64_t count, const auto& element) {
  ConstantValue known;
  is_real(type) ? known.reals.reserve(count) : known.integers.reserve(count);
  for (int64_t index = 0; index < count; ++index) {
    const auto stored = element(index);
    if (type == ElementType::float16) {
      known.reals.push_back(static_cast<float>(Half{static_cast<uint16_t>(stored)}));
    } else if (type == ElementType::bfloat16) {
      known.reals.push_back(static_cast<float>(BrainFloat{static_cast<uint16_t>(stored)}));
    } else if (is_real(type)) {
      known.append_real(static_cast<double>(stored), type);
    } else {
      known.integers.push_back(type == ElementType::boolean ? stored != 0
                                                            : static_cast<int64_t>(stored));
    }
  }
  return known;
}

ConstantValue from_raw_bytes(std::string_view bytes, ElementType type, int64_t count) {
  return with_storage(type, [&](auto stored) {
    if (bytes.size() != count * sizeof stored) {
      refuse("has {} bytes for {} elements of {}", bytes.size(), count, to_string(type));
    }
    return decoded(type, count, [&](int64_t index) {
      std::memcpy(&stored, bytes.data() + index * sizeof stored, sizeof stored);
      return stored;
    });
  });
}

ConstantValue from_listed_values(const onnx::TensorProto& stored, ElementType type, int64_t count) {
  const auto from = [&](const auto& values) {
    if (values.size() != count) refuse("has {} values for {} elements", values.size(), count);
    return decoded(type, count, [&](int64_t index) { return values[index]; });
  };
  switch (type) {
    case ElementType::float32: return from(stored.float_data());
    case ElementType::float64: return from(stored.double_data());
    case ElementType::int64: return from(stored.int64_data());
    case ElementType::uint32: return from(stored.uint64_data());
    default: return from(stored.int32_data());
  }
}

bool lies_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

uint64_t external_number(const onnx::StringStringEntryProto& entry) {
  const std::string& text = entry.value();
  uint64_t number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc() || end != text.data() + text.size()) {
    refuse("has external data whose {} is `{}`", entry.key(), text);
  }
  return number;
}

}  // namespace

OnnxTensor TensorReader::take(onnx::TensorProto& stored) {
  OnnxTensor tensor{.name = stored.name(),
                    .type = static_cast<ElementType>(stored.data_type()),
                    .shape = {stored.dims().begin(), stored.dims().end()}};
  try {
    tensor.values = std::make_shared<const ConstantValue>(values_of(stored, tensor));
  } catch (const Refusal& refusal) {
    tensor.fault = refusal.what();
  }
  onnx::TensorProto().Swap(&stored);
  return tensor;
}

ConstantValue TensorReader::values_of(const onnx::TensorProto& stored, const OnnxTensor& tensor) {
  const size_t width = with_storage(tensor.type, [](auto element) { return sizeof element; });
  const int64_t count = product(tensor.shape);
  const auto is_length = [](int64_t size) { return size >= 0 && size <= max_elements; };
  if (std::ssize(tensor.shape) > max_rank || !std::ranges::all_of(tensor.shape, is_length) ||
      count > max_elements) {
    refuse("has a shape with a negative length, or past the limits of {} axes and {} elements",
           max_rank, max_elements);
  }
  if (stored.data_location() == onnx::TensorProto::EXTERNAL) {
    return from_raw_bytes(external_bytes(stored, count * width), tensor.type, count);
  }
  return stored.has_raw_data() ? from_raw_bytes(stored.raw_data(), tensor.type, count)
                               : from_listed_values(stored, tensor.type, count);
}

/// The data must be in the model's folder. A download cache keeps both files as symbolic links, so
/// the folder of the model's link target is allowed too.
fs::path TensorReader::external_file(const std::string& location) const {
  const fs::path relative = location;
  const auto refuse_as_outside = [&] {
    refuse("has its data in `{}`, which is not in the model's folder", location);
  };
  if (model_file_.empty() || relative.is_absolute() || location.find('\0') != std::string::npos ||
      std::ranges::count(relative, "..") > 0) {
    refuse_as_outside();
  }
  std::error_code fault;
  const fs::path folder = canonical(absolute(model_file_).parent_path(), fault);
  fs::path file = canonical(folder / relative, fault);
  if (fault) refuse("has its data in `{}`, which cannot be read: {}", location, fault.message());
  const bool is_beside_target = file.parent_path() == canonical(model_file_, fault).parent_path();
  if (!lies_within(file, folder) && !is_beside_target) refuse_as_outside();
  if (!is_regular_file(file, fault)) refuse("has its data in `{}`, which is no file", location);
  return file;
}

std::string TensorReader::external_bytes(const onnx::TensorProto& stored, uint64_t size) {
  std::string location;
  uint64_t offset = 0;
  for (const onnx::StringStringEntryProto& entry : stored.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = external_number(entry);
    if (entry.key() == "length" && external_number(entry) != size) {
      refuse("has {} bytes of external data, but needs {}", entry.value(), size);
    }
  }
  const fs::path file = external_file(location);
  const uint64_t present = file_size(file);
  if (offset > present || size > present - offset) {
    refuse("has its data in `{}`, which is too short", location);
  }
  // Many tensors may name the same bytes.
  if (files_read_.insert(file).second) budget_.earn_by_file(present);
  budget_.spend(static_cast<int64_t>(size));
  std::string bytes(size, '\0');
  std::ifstream in(file, std::ios::binary);
  if (!in.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    refuse("has its data in `{}`, which cannot be read: {}", location, std::strerror(errno));
  }
  return bytes;
}

}  // namespace dagweft::importer
