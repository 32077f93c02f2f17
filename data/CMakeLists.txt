find_package(Arrow REQUIRED)
find_package(JPEG REQUIRED)
find_package(Parquet REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

dagweft_library(dagweft_data)
target_link_libraries(dagweft_data
  PUBLIC dagweft_ir dagweft_support
  PRIVATE Arrow::arrow_shared Parquet::parquet_shared PNG::PNG ZLIB::ZLIB
    JPEG::JPEG ${UTF8PROC_LIBRARY} ${XXHASH_LIBRARY})

# These run for every element that is loaded or fed, so they are optimized fully in every build.
set_source_files_properties(
  arrays/array_reader.cpp arrays/stored_array.cpp images/augment.cpp images/image_samples.cpp
  images/masks.cpp images/resample.cpp scaling.cpp tables/cell_text.cpp tables/csv.cpp tables/encoding.cpp
  PROPERTIES COMPILE_OPTIONS -O3)
