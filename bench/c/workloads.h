// What both engines' programs share: the data and the queries.
//
// Usage: PROGRAM RUNS ROWS WORKLOAD...

#include <sinter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

enum { COLUMNS = 4, BATCH_ROWS = 122880, LOOKUPS = 5000, KEYS = 100 };

#define SMALL "SELECT id % 100 AS k, id * 7 AS v FROM range(1000) AS r(id)"
#define LOOKUP "SELECT max(v) FROM small WHERE k = ?"
#define READ_ALL(table)                                                                                          \
  "SELECT CAST(sum(id) + sum(quantity) + CAST(max(price) AS BIGINT) + count(nullif(note, 'note 7')) AS BIGINT) " \
  "FROM " table

// Each engine defines these. Those that return a number return a checksum.
static void open_engine(void);
static int64_t prepared(void);
static int64_t only_value(const char *sql);
static int64_t read_rows(const char *sql);
// Each makes the table of its name from the sales: `loaded` for any number of queries, `scanned` for at least one, and
// `cached` as a copy in the engine's own format.
static void make_loaded(void);
static void make_scanned(void);
static void make_cached(void);
static void drop(const char *table);

static int64_t rows_in(void) { return make_loaded(), only_value(READ_ALL("loaded")); }
static int64_t rows_in_scanned(void) { return make_scanned(), only_value(READ_ALL("scanned")); }
static int64_t rows_in_cached(void) { return make_cached(), only_value(READ_ALL("cached")); }
static int64_t rows_out(void) { return read_rows("SELECT * FROM loaded"); }
static int64_t rows_out_cached(void) { return read_rows("SELECT * FROM cached"); }
static int64_t batch_function(void) {
  return only_value("SELECT CAST(sum(total(id, quantity)) AS BIGINT) FROM loaded");
}

static inline void total(const int64_t *ids, const int32_t *quantities, int64_t *restrict out, size_t rows) {
  for (size_t row = 0; row < rows; row++) out[row] = ids[row] * 3 + quantities[row];
}

static struct {
  int64_t rows, *ids;
  int32_t *quantities, *offsets;
  double *prices;
  char *notes;
} sales;

static void generate(int64_t rows) {
  sales.rows = rows;
  sales.ids = malloc(rows * sizeof(int64_t));
  sales.quantities = malloc(rows * sizeof(int32_t));
  sales.prices = malloc(rows * sizeof(double));
  sales.offsets = calloc(rows + 1, sizeof(int32_t));
  sales.notes = malloc(rows * 12);
  if (!sales.ids || !sales.quantities || !sales.prices || !sales.offsets || !sales.notes) abort();
  for (int64_t row = 0; row < rows; row++) {
    const uint32_t mixed = (uint32_t)row * 2654435761u;
    sales.ids[row] = row;
    sales.quantities[row] = (int32_t)(mixed % 50);
    sales.prices[row] = mixed % 100003 / 4.0;
    sales.offsets[row + 1] = sales.offsets[row] + sprintf(sales.notes + sales.offsets[row], "note %u", mixed % 999983);
  }
}

static void release_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void release_stream(struct ArrowArrayStream *stream) { stream->release = NULL; }
static const char *no_error(struct ArrowArrayStream *stream) { return (void)stream, NULL; }

static void release_array(struct ArrowArray *array) {
  free(array->private_data);
  array->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  static const char *const names[] = {"id", "quantity", "price", "note"}, *const formats[] = {"l", "i", "g", "u"};
  static struct ArrowSchema fields[COLUMNS], *children[COLUMNS];
  (void)stream;
  for (int n = 0; n < COLUMNS; n++) {
    fields[n] = (struct ArrowSchema){.format = formats[n], .name = names[n], .release = release_schema};
    children[n] = &fields[n];
  }
  *out = (struct ArrowSchema){
      .format = "+s", .name = "", .n_children = COLUMNS, .children = children, .release = release_schema};
  return 0;
}

// The stream's private data is the next row's number.
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  const int64_t start = (intptr_t)stream->private_data, left = sales.rows - start,
                rows = left < BATCH_ROWS ? left : BATCH_ROWS;
  out->release = NULL;
  if (rows == 0) return 0;
  struct {
    struct ArrowArray columns[COLUMNS], *children[COLUMNS];
    const void *buffers[COLUMNS][3];
  } *batch = calloc(1, sizeof *batch);
  const void *values[] = {sales.ids + start, sales.quantities + start, sales.prices + start, sales.offsets + start};
  for (int n = 0; n < COLUMNS; n++) {
    batch->buffers[n][1] = values[n];
    batch->buffers[n][2] = sales.notes;
    batch->columns[n] = (struct ArrowArray){
        .length = rows, .n_buffers = n < 3 ? 2 : 3, .buffers = batch->buffers[n], .release = release_array};
    batch->children[n] = &batch->columns[n];
  }
  *out = (struct ArrowArray){.length = rows,
                             .n_buffers = 1,
                             .buffers = batch->buffers[0],
                             .n_children = COLUMNS,
                             .children = batch->children,
                             .release = release_array,
                             .private_data = batch};
  stream->private_data = (void *)(intptr_t)(start + rows);
  return 0;
}

static struct ArrowArrayStream sales_stream(void) {
  return (struct ArrowArrayStream){get_schema, get_next, no_error, release_stream, NULL};
}

static const struct {
  const char *name, *table;
  int64_t (*run)(void);
  void (*prepare)(void);
} WORKLOADS[] = {{"prepared", NULL, prepared, NULL},
                 {"rows-in", "loaded", rows_in, NULL},
                 {"rows-in-scanned", NULL, rows_in_scanned, NULL},
                 {"rows-in-cached", "cached", rows_in_cached, NULL},
                 {"rows-out", "loaded", rows_out, make_loaded},
                 {"rows-out-cached", "cached", rows_out_cached, make_cached},
                 {"batch-function", "loaded", batch_function, make_loaded}};

static void measure(size_t n, int runs) {
  if (WORKLOADS[n].prepare) WORKLOADS[n].prepare();
  for (int run = 1; run <= runs; run++) {
    const double start = milliseconds();
    const int64_t checksum = WORKLOADS[n].run();
    printf("%s\t%.3f\t%lld\n", WORKLOADS[n].name, milliseconds() - start, (long long)checksum);
    if (WORKLOADS[n].table && (run == runs || !WORKLOADS[n].prepare)) drop(WORKLOADS[n].table);
  }
}

int main(int argc, char **argv) {
  if (argc < 3) return EXIT_FAILURE;
  generate(atoll(argv[2]));
  open_engine();
  for (int argument = 3; argument < argc; argument++) {
    for (size_t n = 0; n < sizeof WORKLOADS / sizeof *WORKLOADS; n++) {
      if (strcmp(argv[argument], WORKLOADS[n].name) == 0) measure(n, atoi(argv[1]));
    }
  }
  return fflush(stdout);
}
