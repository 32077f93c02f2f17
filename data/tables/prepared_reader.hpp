#pragma once

#include <dagweft/data/array_view.hpp>
#include <dagweft/data/open_source.hpp>
#include <dagweft/data/tables/table_parts.hpp>
#include <dagweft/data/tables/table_reader.hpp>

namespace dagweft {

inline constexpr int64_t cells_in_a_streamed_part = 1 << 22;

using ConsumePart = std::function<void(const Dataset& part)>;
using MakeMediaColumns = std::unique_ptr<MediaColumns> (*)(const ReadJob& job);

/// Reads one table or set of arrays after another for a trained model. All that does not depend on
/// their values is worked out once, so that a single row takes little time. It serves one thread,
/// and a copy serves another.
class PreparedReader {
 public:
  /// It refers to the request's network and to `fitted`. Without `media` it reads no image or
  /// sound.
  PreparedReader(DataRequest request, const Fitted& fitted, MakeMediaColumns media = nullptr);
  PreparedReader(const PreparedReader& other);
  PreparedReader& operator=(const PreparedReader&) = delete;

  const ReadJob& job() const { return *job_; }
  const TableOptions& options() const { return options_; }
  bool has_windows() const { return job_->settings["window"].is_object(); }
  void send_notes_to(const std::function<void(const std::string&)>& note) { request_.note = note; }

  // Arrays must outlive their dataset, which does not copy them.
  Dataset read(const Arrays& arrays);
  Dataset read(const ArrayViews& arrays);
  Dataset read(const MemoryTable& table);
  /// The same samples in consecutive parts, which take little memory.
  void stream(const MemoryTable& table, const ConsumePart& consume);

  /// The next part of a table that is read with `options()`. The formats that its earlier parts
  /// have shown hold for it too. A part that is refused leaves no trace.
  Dataset read_part(DataTable part);

 private:
  Dataset samples_of(const OpenSource::OpenReader& open) const;
  Dataset samples_of(DataTable table) const;
  const TableOutline& outline_for(const MemoryTable& table);

  DataRequest request_;
  std::shared_ptr<ReadJob> job_;
  MakeMediaColumns media_;
  TableOptions options_;
  /// The last table's columns, without their cells, and what was to be read of them.
  std::vector<MemoryColumn> last_columns_;
  std::optional<TableOutline> outline_;
};

}  // namespace dagweft
