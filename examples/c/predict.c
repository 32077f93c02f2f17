/* Predicts one row with a trained run. Without a row, it lists the columns that the run reads.
 *
 *   cc predict.c $(pkg-config --cflags --libs dagweft) -o predict
 *   ./predict runs/penguins island Dream bill_length_mm 39.5 ... */

#include <stdio.h>

#include <dagweft/dagweft.h>

static int report(dagweft_error* error) {
  fprintf(stderr, "%s: %s\n", error->code, error->message);
  dagweft_free_error(error);
  return 1;
}

static int list_columns(const dagweft_model* model) {
  const dagweft_signature* signature = dagweft_describe(model);
  for (size_t at = 0; at < signature->column_count; ++at)
    printf("%s: %s\n", signature->columns[at].name, signature->columns[at].kind);
  return 0;
}

static void print_row(const dagweft_result* result, size_t row) {
  for (size_t at = 0; at < result->column_count; ++at) {
    const dagweft_cells* column = &result->columns[at];
    if (column->texts) {
      printf("%s: %s\n", column->name, column->texts[row]);
    } else {
      printf("%s: %.9g\n", column->name, column->numbers[row]);
    }
  }
}

/* `pairs` holds a name and a cell for each column. */
static int predict(const dagweft_model* model, char** pairs, size_t columns) {
  const char* names[columns];
  const char* cells[columns];
  for (size_t at = 0; at < columns; ++at) {
    names[at] = pairs[2 * at];
    cells[at] = pairs[2 * at + 1];
  }

  dagweft_result* result;
  dagweft_error* error = dagweft_predict_rows(model, names, columns, cells, 1, &result);
  if (error) return report(error);
  for (size_t at = 0; at < result->note_count; ++at) fprintf(stderr, "%s\n", result->notes[at]);
  for (size_t row = 0; row < result->row_count; ++row) print_row(result, row);
  dagweft_free_result(result);
  return 0;
}

int main(int count, char** words) {
  if (count < 2 || count % 2 != 0) {
    fputs("usage: predict RUN [COLUMN CELL]...\n", stderr);
    return 2;
  }
  dagweft_model* model;
  dagweft_error* error = dagweft_load(words[1], NULL, &model);
  if (error) return report(error);
  const size_t columns = (size_t)(count - 2) / 2;
  const int status = columns > 0 ? predict(model, words + 2, columns) : list_columns(model);
  dagweft_free_model(model);
  return status;
}
