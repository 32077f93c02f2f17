find_package(Arrow REQUIRED)
find_package(EXPAT REQUIRED)
find_package(Iconv REQUIRED)
find_package(JPEG REQUIRED)
find_package(Parquet REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_library(SNDFILE_LIBRARY sndfile REQUIRED)
find_library(SOXR_LIBRARY soxr REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(WEBP_LIBRARY webp REQUIRED)
find_library(WEBP_DEMUX_LIBRARY webpdemux REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

dagweft_folder(sources)
set(readers ${sources})
set(reader_folders "/data/(images|sound|sources|starter|tables/files|tables/workbooks)/[^/]*$")
list(FILTER readers INCLUDE REGEX "${reader_folders}")
list(FILTER sources EXCLUDE REGEX "${reader_folders}")
list(FILTER readers EXCLUDE REGEX "/parquet_file\\.cpp$")

# All that inference needs: datasets, preprocessing, arrays, tokenizers and the encoder of tables.
dagweft_library_of(dagweft_data ${sources})
target_link_libraries(dagweft_data
  PUBLIC dagweft_ir dagweft_support
  PRIVATE ZLIB::ZLIB ${PCRE2_LIBRARY} ${UTF8PROC_LIBRARY} ${XXHASH_LIBRARY})

# The files of tables, images and sound, which bring in the large dependencies.
dagweft_library_of(dagweft_data_readers ${readers})
target_link_libraries(dagweft_data_readers
  PUBLIC dagweft_data
  PRIVATE dagweft_parquet EXPAT::EXPAT Iconv::Iconv JPEG::JPEG
    PNG::PNG TIFF::TIFF ${SNDFILE_LIBRARY} ${SOXR_LIBRARY} ${WEBP_DEMUX_LIBRARY} ${WEBP_LIBRARY}
    ${UTF8PROC_LIBRARY})

# The one file that needs Arrow, apart so that the program can load it on first use.
dagweft_library_of(dagweft_parquet tables/files/parquet_file.cpp)
target_link_libraries(dagweft_parquet PRIVATE Arrow::arrow_shared Parquet::parquet_shared)
set_source_files_properties(tables/files/parquet_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# These run for every element that is loaded or fed, so they are optimized fully in every build.
set_source_files_properties(
  arrays/array_reader.cpp arrays/stored_array.cpp augment.cpp images/image_samples.cpp
  images/masks.cpp images/resample.cpp images/bmp.cpp images/tiff.cpp images/tiling.cpp
  sound/clip.cpp sound/sound_file.cpp pixel_scale.cpp scaling.cpp tables/cell_text.cpp
  tables/encoded_rows.cpp tables/encoding.cpp tables/files/csv.cpp tables/files/csv_cursor.cpp
  tables/number_column.cpp tables/numbers.cpp tables/table.cpp
  PROPERTIES COMPILE_OPTIONS -O3)
