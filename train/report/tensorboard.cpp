// The file is a series of TFRecords, each of which holds an `Event` in protobuf's encoding. The few
// fields that scalars need are written here, which spares every program the loading of protobuf.

#include <dagweft/train/report/tensorboard.hpp>

#include <fmt/format.h>

#include <array>
#include <bit>
#include <chrono>
#include <cstring>

#include <dagweft/ir/diagnostic.hpp>
#include <dagweft/ir/file.hpp>

namespace dagweft {
namespace {

static_assert(std::endian::native == std::endian::little);

// A field's key is its number, shifted left by three bits, and its wire type.
constexpr char event_wall_time = 1 << 3 | 1;
constexpr char event_step = 2 << 3 | 0;
constexpr char event_file_version = 3 << 3 | 2;
constexpr char event_summary = 5 << 3 | 2;
constexpr char summary_value = 1 << 3 | 2;
constexpr char value_tag = 1 << 3 | 2;
constexpr char value_simple_value = 2 << 3 | 5;

/// In a record: past its length, the length's checksum and the first field's key.
constexpr size_t wall_time_offset = sizeof(uint64_t) + sizeof(uint32_t) + 1;

template <class T>
std::string raw_bytes(T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string delimited(char key, const std::string& bytes) {
  return key + varint(bytes.size()) + bytes;
}

/// CRC-32C, masked as TFRecords have it.
std::string record_checksum(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
  }
  return raw_bytes(std::rotr(~crc, 15) + 0xa282ead8);
}

std::string event_record(double wall_time, std::string_view fields) {
  const std::string event = (event_wall_time + raw_bytes(wall_time)).append(fields);
  const std::string length = raw_bytes<uint64_t>(event.size());
  return length + record_checksum(length) + event + record_checksum(event);
}

std::string scalar_fields(const Object& record) {
  std::string summary;
  for (const Member& figure : record) {
    if (!figure.value.is_number() || figure.key == "step") continue;
    const std::string number = raw_bytes(static_cast<float>(figure.value.number()));
    summary +=
        delimited(summary_value, delimited(value_tag, figure.key) + value_simple_value + number);
  }
  return event_step + varint(record["step"].integer()) + delimited(event_summary, summary);
}

/// The size of the record with which the bytes start, if it has those fields; else 0.
size_t matching_record_size(std::string_view bytes, std::string_view fields) {
  double wall_time = 0;
  if (bytes.size() < wall_time_offset + sizeof wall_time) return 0;
  std::memcpy(&wall_time, bytes.data() + wall_time_offset, sizeof wall_time);
  const std::string expected = event_record(wall_time, fields);
  return bytes.starts_with(expected) ? expected.size() : 0;
}

}  // namespace

EventLog::EventLog(std::filesystem::path file, const Records& records) : file_(std::move(file)) {
  const auto event = [&](size_t index) {
    return index == 0 ? delimited(event_file_version, "brain.Event:2")
                      : scalar_fields(records[index - 1]);
  };

  const std::string old = is_regular_file(file_) ? read_file(file_) : "";
  size_t kept = 0;
  size_t next = 0;
  for (; next <= records.size(); ++next) {
    const size_t size = matching_record_size(std::string_view(old).substr(kept), event(next));
    if (size == 0) break;
    kept += size;
  }
  // The same file goes on, since a TensorBoard that is watching keeps it open.
  if (kept < old.size()) resize_file(file_, kept);
  out_.open(file_, std::ios::binary | std::ios::app);
  for (; next <= records.size(); ++next) write(event(next));
}

void EventLog::append(const Object& record) { write(scalar_fields(record)); }

void EventLog::write(std::string_view event) {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  if (out_ << event_record(now.count(), event) << std::flush) return;
  throw Error(fmt::format("cannot write `{}`: {}", file_.string(), std::strerror(errno)));
}

}  // namespace dagweft
