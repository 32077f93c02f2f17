#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <tiffio.h>

namespace dagweft {

/// A TIFF file in memory, as libtiff opens it. What libtiff would print becomes an Error.
class TiffFile {
 public:
  TiffFile(std::string name, std::string_view bytes);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  TIFF* get() const { return tiff_.get(); }

  /// Of the present page; the format's default or else `fallback` if it lacks the tag.
  template <class Value>
  int64_t tag(uint32_t id, Value fallback = 0) const {
    TIFFGetFieldDefaulted(get(), id, &fallback);
    return fallback;
  }

  /// Forgets what was wrong with tags that libtiff could do without, unless a part is missing.
  void forgive();
  /// Throws an Error unless a call has `succeeded`, with no fault reported since `forgive`.
  void require(bool succeeded) const;

 private:
  static int on_error(TIFF*, void* file, const char* module, const char* format, va_list arguments);
  static int on_warning(TIFF* tiff, void* file, const char* module, const char* format,
                        va_list arguments);
  static tmsize_t read(thandle_t file, void* out, tmsize_t size);
  static toff_t seek(thandle_t file, toff_t offset, int origin);

  std::string name_;
  std::string_view bytes_;
  uint64_t position_ = 0;
  bool is_cut_short_ = false;
  std::string fault_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace dagweft
