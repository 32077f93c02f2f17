#pragma once

#include <concepts>
#include <filesystem>

#include <dagweft/data/array_view.hpp>
#include <dagweft/data/custom_source.hpp>
#include <dagweft/data/tables/memory_table.hpp>

namespace dagweft {

struct DataSource;

/// Any data that a model can be given. It refers to arrays, tables and sources, which must outlive
/// it.
class DataRef {
 public:
  DataRef(const Arrays& arrays) : arrays_(&arrays) {}
  DataRef(const ArrayViews& views) : views_(&views) {}
  DataRef(const MemoryTable& table) : table_(&table) {}
  DataRef(const CustomSource& custom) : custom_(&custom) {}
  /// Of a table, images or any other source of data.
  template <std::convertible_to<std::filesystem::path> Path>
  DataRef(const Path& path) : path_(path) {}

  DataSource source() const;

 private:
  const Arrays* arrays_ = nullptr;
  const ArrayViews* views_ = nullptr;
  const MemoryTable* table_ = nullptr;
  const CustomSource* custom_ = nullptr;
  std::filesystem::path path_;
};

}  // namespace dagweft
