#include <dagweft/interop/import/file/size_check.hpp>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>

#include <dagweft/interop/import/limits.hpp>
#include <dagweft/interop/import/refusal.hpp>

namespace dagweft::importer {
namespace {

namespace protobuf = google::protobuf;

class SizeCheck {
 public:
  explicit SizeCheck(std::string_view bytes)
      : in_(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size())) {}

  /// False at damage.
  bool count_fields(const protobuf::Descriptor& message) {
    using Wire = protobuf::internal::WireFormatLite;
    while (const uint32_t tag = in_.ReadTag()) {
      const protobuf::FieldDescriptor* field =
          message.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
      // The parser keeps unknown fields too, and a group may hold any number of them.
      if (Wire::GetTagWireType(tag) == Wire::WIRETYPE_START_GROUP) return false;
      const bool has_length = Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED;
      const bool is_number = field && field->is_packable();
      if (!is_number && ++entries_ > max_onnx_entries) {
        refuse("is over the limit of {} entries", max_onnx_entries);
      }
      const protobuf::Descriptor* inner = field && has_length ? field->message_type() : nullptr;
      if (!(inner ? count_message(*inner) : Wire::SkipField(&in_, tag))) return false;
    }
    return true;
  }

 private:
  bool count_message(const protobuf::Descriptor& message) {
    if (&message == onnx::NodeProto::descriptor() && ++nodes_ > max_onnx_nodes) {
      refuse("is over the limit of {} nodes", max_onnx_nodes);
    }
    int length = 0;
    if (!in_.ReadVarintSizeAsInt(&length)) return false;
    const auto [outer_limit, depth_left] = in_.IncrementRecursionDepthAndPushLimit(length);
    return depth_left >= 0 && count_fields(message) &&
           in_.DecrementRecursionDepthAndPopLimit(outer_limit);
  }

  protobuf::io::CodedInputStream in_;
  size_t entries_ = 0;
  size_t nodes_ = 0;
};

}  // namespace

bool passes_size_check(std::string_view bytes) {
  return SizeCheck(bytes).count_fields(*onnx::ModelProto::descriptor());
}

}  // namespace dagweft::importer
