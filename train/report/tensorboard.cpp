// The file is a series of TFRecords, each of which holds an `Event` in protobuf's encoding. The few
// fields that scalars need are written here, which spares every program the loading of protobuf.

#include <dagweft/train/report/tensorboard.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstring>

#include <dagweft/runtime/stored/stored_model.hpp>
#include <dagweft/support/file.hpp>
#include <dagweft/train/run/event_files.hpp>

namespace dagweft {
namespace {

static_assert(std::endian::native == std::endian::little);

// A field's key is its number, shifted left by three bits, and its wire type.
constexpr char event_wall_time = 1 << 3 | 1;
constexpr char event_step = 2 << 3 | 0;
constexpr char event_file_version = 3 << 3 | 2;
constexpr char event_summary = 5 << 3 | 2;
constexpr char event_session_log = 7 << 3 | 2;
constexpr char session_status = 1 << 3 | 0;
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

/// Takes from the front of the bytes a record that has those fields; empty if there is none.
std::string_view take_record(std::string_view& bytes, std::string_view fields) {
  double wall_time = 0;
  if (bytes.size() < wall_time_offset + sizeof wall_time) return {};
  std::memcpy(&wall_time, bytes.data() + wall_time_offset, sizeof wall_time);
  const std::string expected = event_record(wall_time, fields);
  const std::string_view taken = bytes.substr(0, bytes.starts_with(expected) ? expected.size() : 0);
  bytes.remove_prefix(taken.size());
  return taken;
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// The start of a session at step 0 makes TensorBoard drop what it has read from earlier files.
std::vector<std::string> events_of(const Records& records) {
  constexpr char start = 1;
  std::vector<std::string> events = {delimited(event_file_version, "brain.Event:2"),
                                     delimited(event_session_log, {session_status, start})};
  for (size_t epoch = 0; epoch < records.size(); ++epoch) {
    events.push_back(scalar_fields(records[epoch]));
  }
  return events;
}

}  // namespace

EventLog::EventLog(const std::filesystem::path& run, const Records& records) {
  Paths earlier = event_files(run);
  if (!earlier.empty()) file_ = *earlier.rbegin();
  const std::string old = earlier.empty() ? "" : read_file(file_);
  std::string_view unmatched = old;
  std::string bytes;
  for (const std::string& event : events_of(records)) {
    const std::string_view kept = take_record(unmatched, event);
    bytes += kept.empty() ? event_record(seconds_now(), event) : std::string(kept);
  }

  // A TensorBoard that is watching reads only what is appended, and files of later names.
  const bool goes_on = !old.empty() && bytes.starts_with(old);
  if (!goes_on) file_ = run / fmt::format("{}.{:.0f}", run_files::events, seconds_now() * 1e6);
  out_.open(file_, std::ios::binary | std::ios::app);
  write(std::string_view(bytes).substr(goes_on ? old.size() : 0));
  earlier.erase(file_);
  std::ranges::for_each(earlier, retire_event_file);
}

void EventLog::append(const Object& record) {
  write(event_record(seconds_now(), scalar_fields(record)));
}

void EventLog::write(std::string_view bytes) {
  if (!(out_ << bytes << std::flush)) throw unwritable_file(file_, errno);
}

}  // namespace dagweft
