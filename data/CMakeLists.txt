find_package(Arrow REQUIRED)
find_package(Iconv REQUIRED)
find_package(JPEG REQUIRED)
find_package(Parquet REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

dagweft_library(dagweft_data)
target_link_libraries(dagweft_data
  PUBLIC dagweft_ir dagweft_support
  PRIVATE Arrow::arrow_shared Iconv::Iconv JPEG::JPEG Parquet::parquet_shared PNG::PNG ZLIB::ZLIB
    ${UTF8PROC_LIBRARY} ${XXHASH_LIBRARY})

# These run for every element that is loaded or fed, so they are optimized fully in every build.
set_source_files_properties(
  arrays/array_reader.cpp arrays/stored_array.cpp images/augment.cpp images/image_samples.cpp
  images/masks.cpp images/resample.cpp pixel_scale.cpp scaling.cpp tables/cell_text.cpp
  tables/encoded_rows.cpp tables/encoding.cpp tables/files/csv.cpp tables/files/csv_cursor.cpp
  tables/number_column.cpp tables/numbers.cpp tables/table.cpp
  PROPERTIES COMPILE_OPTIONS -O3)
