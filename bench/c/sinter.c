// The workloads on Sinter.

#include "check.h"
#include "workloads.h"

static sinter_session *session;

static void execute(const char *command) {
  sinter_dataframe *frame;
  check(sinter_sql(session, command, &frame));
  sinter_dataframe_free(frame);
}

static int64_t first_value(const char *sql, const sinter_value *parameter) {
  sinter_dataframe *frame;
  sinter_rows *rows;
  const sinter_value *row;
  check(sinter_sql_with(session, sql, parameter, parameter != NULL, NULL, &frame));
  check(sinter_dataframe_rows(frame, &rows));
  check(sinter_rows_next(rows, &row));
  const int64_t value = row->integer;
  sinter_rows_free(rows);
  sinter_dataframe_free(frame);
  return value;
}

static sinter_error *call_total(void *data, const struct ArrowArray *arguments, sinter_batch_result *result) {
  (void)data;
  total(arguments->children[0]->buffers[1], arguments->children[1]->buffers[1], result->values, arguments->length);
  return NULL;
}

static void open_engine(void) {
  const char *const parameters[] = {"bigint", "int", NULL};
  check(sinter_session_new(NULL, &session));
  check(sinter_session_register_batched(session, "total", parameters, "bigint", 0, call_total, NULL, NULL));
  execute("CACHE TABLE small AS " SMALL);
}

static int64_t prepared(void) {
  int64_t checksum = 0;
  for (int n = 0; n < LOOKUPS; n++)
    checksum += first_value(LOOKUP, &(sinter_value){.kind = SINTER_INTEGER, .integer = n % KEYS});
  return checksum;
}

static void attach(const char *name) {
  struct ArrowArrayStream stream = sales_stream();
  sinter_dataframe *frame;
  check(sinter_dataframe_from_arrow(session, &stream, &frame));
  check(sinter_dataframe_create_temp_view(frame, name));
  sinter_dataframe_free(frame);
}

static void make_loaded(void) { attach("loaded"); }
static void make_scanned(void) { attach("scanned"); }

static void make_cached(void) {
  attach("cached");
  execute("CACHE TABLE cached");
}

static void drop(const char *table) {
  char command[64];
  snprintf(command, sizeof command, "DROP VIEW %s", table);
  execute(command);
}

static int64_t only_value(const char *sql) { return first_value(sql, NULL); }

static int64_t read_rows(const char *sql) {
  sinter_dataframe *frame;
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  int64_t checksum = 0;
  check(sinter_sql(session, sql, &frame));
  check(sinter_dataframe_to_arrow(frame, &stream));
  while (stream.get_next(&stream, &batch) == 0 && batch.release) {
    const int64_t *ids = batch.children[0]->buffers[1];
    for (int64_t row = 0; row < batch.length; row++) checksum += ids[row];
    batch.release(&batch);
  }
  stream.release(&stream);
  sinter_dataframe_free(frame);
  return checksum;
}
