#include <dagweft/data/images/tiff_file.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include <dagweft/data/images/decoders.hpp>

namespace dagweft {

TiffFile::TiffFile(std::string name, std::string_view bytes)
    : name_(std::move(name)), bytes_(bytes) {
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t file) -> toff_t {
    return static_cast<TiffFile*>(file)->bytes_.size();
  };
  tiff_.reset(TIFFClientOpenExt("TIFF", "r", this, read, write, seek, close, size, nullptr, nullptr,
                                options.get()));
  if (!tiff_) require(false);
}

void TiffFile::forgive() {
  fault_.clear();
  require(true);
}

void TiffFile::require(bool succeeded) const {
  if (is_cut_short_) throw damaged_image(name_, "the file is cut short");
  if (succeeded && fault_.empty()) return;
  throw damaged_image(name_, fault_.empty() ? "it is damaged" : fault_);
}

int TiffFile::on_error(TIFF*, void* file, const char*, const char* format, va_list arguments) {
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  std::string& fault = static_cast<TiffFile*>(file)->fault_;
  if (fault.empty()) fault = text.data();
  return 1;
}

/// These two codecs only warn of pixels that are lost, and make them up.
int TiffFile::on_warning(TIFF* tiff, void* file, const char* module, const char* format,
                         va_list arguments) {
  const std::string_view source = module ? module : "";
  if (source != "JPEGLib" && !source.starts_with("Fax")) return 1;
  return on_error(tiff, file, module, format, arguments);
}

tmsize_t TiffFile::read(thandle_t file, void* out, tmsize_t size) {
  TiffFile& self = *static_cast<TiffFile*>(file);
  const size_t count =
      self.bytes_.copy(static_cast<char*>(out), size, std::min(self.position_, self.bytes_.size()));
  self.position_ += count;
  self.is_cut_short_ |= std::cmp_less(count, size);
  return static_cast<tmsize_t>(count);
}

toff_t TiffFile::seek(thandle_t file, toff_t offset, int origin) {
  TiffFile& self = *static_cast<TiffFile*>(file);
  if (origin != SEEK_CUR) self.position_ = origin == SEEK_END ? self.bytes_.size() : 0;
  return self.position_ += offset;
}

}  // namespace dagweft
