/* dagweft's C API, which predicts with a trained run. It is C99, and the whole of
 * libdagweft_runtime. docs/serving.md is its manual.
 *
 * A function that can fail returns NULL, or an error for the caller to free. Texts are UTF-8. */
#ifndef DAGWEFT_H
#define DAGWEFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

typedef struct dagweft_model dagweft_model;

typedef struct dagweft_error {
  const char* code; /* As docs/diagnostics.md lists them, or "internal" for a fault of dagweft. */
  const char* message; /* The place and the cause, and perhaps more lines with notes and help. */
} dagweft_error;

/* All zeros are the defaults. */
typedef struct dagweft_options {
  int threads;       /* That work on each call; 0 for one a core. */
  double interval;   /* Adds bounds that hold this share of the true values; 0 for none. */
  int without_table; /* Unless it is 0, results have only arrays. That suits very large outputs. */
} dagweft_options;

typedef enum dagweft_dtype {
  DAGWEFT_FLOAT32,
  DAGWEFT_FLOAT64,
  DAGWEFT_INT32,
  DAGWEFT_INT64,
  DAGWEFT_UINT8,
  DAGWEFT_BOOL /* One byte. */
} dagweft_dtype;

/* Dense and row-major, with a sample in each row. */
typedef struct dagweft_array {
  const char* name;
  dagweft_dtype dtype;
  size_t rank;
  const int64_t* shape;
  const void* data;
} dagweft_array;

/* An input or an output of the model. */
typedef struct dagweft_port {
  const char* name;
  dagweft_dtype dtype;
  size_t rank;
  const int64_t* shape; /* -1 for a length that the data decides, as it does the first. */
  size_t class_count;   /* 0 unless it is an output that scores classes. */
  const char* const* classes;
} dagweft_port;

/* A column that raw rows must have. */
typedef struct dagweft_column {
  const char* name;
  /* "number", "boolean", "date", "time", "category", "text", "image", "sound", or "key" for one
   * that names or orders series. */
  const char* kind;
  size_t category_count;
  const char* const* categories;
} dagweft_column;

typedef struct dagweft_signature {
  size_t input_count;
  const dagweft_port* inputs;
  size_t column_count; /* 0 if the run was trained on arrays. */
  const dagweft_column* columns;
  size_t output_count;
  const dagweft_port* outputs;
} dagweft_signature;

/* A column of the table that `dagweft predict` writes, with an entry for each row. */
typedef struct dagweft_cells {
  const char* name;
  const double* numbers;    /* A class has its index here. NaN for other texts, and where empty. */
  const char* const* texts; /* NULL for a column of numbers. */
} dagweft_cells;

typedef struct dagweft_result {
  size_t row_count;
  size_t column_count;
  const dagweft_cells* columns;
  size_t array_count; /* The outputs themselves, in the signature's order, and then any lengths. */
  const dagweft_array* arrays;
  size_t note_count; /* Such as that a cell was missing, and was filled in. */
  const char* const* notes;
} dagweft_result;

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

/* Such as "0.1.0". */
const char* dagweft_version(void);

/* Reads the run in that folder, which is not needed afterwards. `options` may be NULL. */
dagweft_error* dagweft_load(const char* run, const dagweft_options* options, dagweft_model** model);

/* It lasts as long as the model. */
const dagweft_signature* dagweft_describe(const dagweft_model* model);

/* Any number of threads may call these two at once. They keep no pointer to their arguments. */

/* Takes an array for each input, in any type, and scales it as training did. */
dagweft_error* dagweft_predict_arrays(const dagweft_model* model, const dagweft_array* arrays,
                                      size_t array_count, dagweft_result** result);

/* Takes `row_count` rows of `column_count` cells each, one row after another. A cell is the text
 * that a CSV file would hold, without its quotes; NULL or "" is a missing one. The columns may
 * come in any order, and those that the model does not read are passed over. */
dagweft_error* dagweft_predict_rows(const dagweft_model* model, const char* const* column_names,
                                    size_t column_count, const char* const* cells, size_t row_count,
                                    dagweft_result** result);

/* Each takes NULL too. A result may outlive its model, but no call may. */
void dagweft_free_model(dagweft_model* model);
void dagweft_free_result(dagweft_result* result);
void dagweft_free_error(dagweft_error* error);

#ifdef __cplusplus
}
#endif

#endif
