#include <dagweft/data/sound/sound_file.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <mutex>
#include <shared_mutex>

#include <fmt/format.h>
#include <sndfile.h>

#include <dagweft/data/files.hpp>
#include <dagweft/support/file.hpp>

namespace dagweft {
namespace {

/// Files of floats may pass full scale, but not by 60 dB.
constexpr float loudest_value = 1000;

/// Up to `count` bytes from that offset, which counts from the end if it is negative.
std::string part_of_file(const std::string& name, int64_t offset, int64_t count) {
  std::ifstream in(name, std::ios::binary | std::ios::ate);
  if (!in) throw unreadable_file(name, errno);
  in.seekg(offset < 0 ? std::max<int64_t>(0, int64_t{in.tellg()} + offset) : offset);
  std::string bytes(count, '\0');
  bytes.resize(in.read(bytes.data(), count).gcount());
  return bytes;
}

/// libsndfile knows further formats, in which it cannot tell that a part is lost.
bool starts_as_sound(const std::string& name, std::string_view head) {
  constexpr int64_t tag_header = 10;
  if (head.starts_with("ID3") && head.size() >= tag_header) {
    int64_t size = 0;
    for (const char digit : head.substr(6, 4)) size = size << 7 | (digit & 0x7f);
    return part_of_file(name, tag_header + size, 4) == "fLaC";
  }
  return head.ends_with("WAVE") || head.starts_with("fLaC") || head.starts_with("OggS");
}

/// libsndfile keeps the cause of a failure in one variable for all threads, so it is asked again
/// while no other opens a file.
SNDFILE* open_sound(const std::string& name, SF_INFO& info, std::string& fault) {
  static std::shared_mutex mutex;
  const std::string path = std::filesystem::absolute(name);  // It takes `-` for standard input.
  const auto open = [&] { return sf_open(path.c_str(), SFM_READ, &(info = {})); };
  if (const std::shared_lock lock(mutex); SNDFILE* const file = open()) return file;
  const std::scoped_lock lock(mutex);
  SNDFILE* const file = open();
  if (!file) fault = sf_strerror(nullptr);
  return file;
}

/// An Ogg page's CRC is of its bytes with zeros in the CRC's place.
bool has_right_checksum(std::string page) {
  const uint64_t stated = little_endian(std::string_view(page).substr(22, 4));
  uint32_t crc = 0;
  for (const uint8_t byte : page.replace(22, 4, 4, '\0')) {
    crc ^= uint32_t{byte} << 24;
    for (int bit = 0; bit < 8; ++bit) crc = crc << 1 ^ (crc >> 31) * 0x04c1'1db7;
  }
  return crc == stated;
}

}  // namespace

SoundFile::SoundFile(std::string name) : name_(std::move(name)), file_(nullptr, sf_close) {
  const std::string head = part_of_file(name_, 0, 12);
  if (head.empty()) throw damaged("the file is empty");
  if (!starts_as_sound(name_, head)) throw damaged(fmt::format("it is not {}", sound_formats));
  SF_INFO info{};
  std::string fault;
  file_.reset(open_sound(name_, info, fault));
  if (!file_) throw damaged(fault);
  info_ = {info.samplerate, info.channels, info.frames};
  container_ = info.format & SF_FORMAT_TYPEMASK;
}

Error SoundFile::damaged(std::string_view cause) const {
  if (cause.ends_with('.')) cause.remove_suffix(1);
  return Error(fmt::format("cannot decode the sound {}: {}", name_, cause));
}

SoundInfo SoundFile::measure() && {
  bool is_whole = container_ == SF_FORMAT_OGG ? has_last_page() : has_whole_data_chunk();
  if (is_whole && info_.frames == SF_COUNT_MAX) {
    info_.frames = count_frames();
  } else if (container_ == SF_FORMAT_FLAC && info_.frames > 0) {
    std::vector<float> last(info_.channels);
    is_whole = sf_seek(file_.get(), info_.frames - 1, SEEK_SET) >= 0 &&
               sf_readf_float(file_.get(), last.data(), 1) == 1;
  }
  if (!is_whole) throw damaged("the file is cut short");
  if (info_.frames < 1) throw damaged("it holds no samples");
  return info_;
}

/// libsndfile reads what is left of a WAV file, and does not say that more was promised.
bool SoundFile::has_whole_data_chunk() const {
  constexpr uint64_t least_header = 44;
  const uint64_t size = std::filesystem::file_size(name_);
  if (container_ == SF_FORMAT_RF64) return little_endian(part_of_file(name_, 28, 8)) <= size;
  SF_CHUNK_INFO chunk{.id = "data", .id_size = 4};
  const SF_CHUNK_ITERATOR* const found = sf_get_chunk_iterator(file_.get(), &chunk);
  if (!found || sf_get_chunk_size(found, &chunk) != SF_ERR_NO_ERROR) return true;
  // A program that writes to a pipe cannot know the size, and gives about 2 or 4 GiB.
  const bool is_unknown = (chunk.datalen + 0x20000U) % 0x8000'0000U <= 0x20000U;
  return is_unknown || chunk.datalen + least_header <= size;
}

/// Whether an Ogg file has, near its end, a whole page that is marked as the last of the stream
/// that it starts with. libsndfile reads only that stream, up to whichever page is there.
bool SoundFile::has_last_page() const {
  constexpr size_t header = 27;
  constexpr int ends_stream = 4;
  const std::string tail = part_of_file(name_, -(1 << 17), 1 << 17);
  for (size_t at = tail.rfind("OggS"); at != std::string::npos;
       at = at > 0 ? tail.rfind("OggS", at - 1) : std::string::npos) {
    const std::string_view page = std::string_view(tail).substr(at);
    if (page.size() < header || page[4] != 0 || !(page[5] & ends_stream)) continue;
    if (page.substr(14, 4) != part_of_file(name_, 14, 4))
      throw damaged("it holds several streams, and a file must be one sound");
    const uint8_t segments = page[header - 1];
    size_t size = header + segments;
    for (const uint8_t segment : page.substr(header, segments)) size += segment;
    if (size > page.size()) return false;
    if (has_right_checksum(std::string(page.substr(0, size)))) return true;
    throw damaged("its end is damaged");
  }
  return false;
}

/// For a FLAC file that was written to a pipe, whose header lacks the length.
int64_t SoundFile::count_frames() {
  constexpr int64_t block = 4096;
  std::vector<float> frames(block * info_.channels);
  int64_t total = 0;
  for (int64_t count = block; count > 0; total += count) {
    count = sf_readf_float(file_.get(), frames.data(), block);
    if (sf_error(file_.get())) throw damaged(sf_strerror(file_.get()));
  }
  return total;
}

void SoundFile::read(std::span<float> frames) {
  const int64_t count = sf_read_float(file_.get(), frames.data(), std::ssize(frames));
  const auto place = [&](int64_t index) {
    const auto values_a_second = static_cast<double>(info_.rate * info_.channels);
    return fmt::format("{:.3f} s", static_cast<double>(position_ + index) / values_a_second);
  };
  if (sf_error(file_.get())) throw damaged(sf_strerror(file_.get()));
  if (count < std::ssize(frames)) throw damaged("a part is lost, so it ends at " + place(count));
  const auto bad = std::ranges::find_if_not(
      frames, [](float value) { return std::abs(value) <= loudest_value; });
  if (bad != frames.end()) {
    throw damaged(
        fmt::format("at {} it holds {}, where full scale is 1", place(bad - frames.begin()), *bad));
  }
  position_ += count;
}

}  // namespace dagweft
