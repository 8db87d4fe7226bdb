// The workloads on DuckDB. Its Python package has no header, so the calls are declared here.

#include "workloads.h"

enum { TYPE_INTEGER = 4, TYPE_BIGINT = 5 };

typedef struct {
  uint64_t counts[3];
  void *pointers[3];
} result;

int duckdb_open(const char *path, void **database);
int duckdb_connect(void *database, void **connection);
int duckdb_query(void *connection, const char *sql, result *out);
int duckdb_prepare(void *connection, const char *sql, void **statement);
int duckdb_bind_int32(void *statement, uint64_t position, int32_t value);
int duckdb_execute_prepared(void *statement, result *out);
int duckdb_execute_prepared_streaming(void *statement, result *out);
void duckdb_destroy_prepare(void **statement);
const char *duckdb_result_error(result *rows);
void *duckdb_fetch_chunk(result rows);
void duckdb_destroy_result(result *rows);
uint64_t duckdb_data_chunk_get_size(void *chunk);
void *duckdb_data_chunk_get_vector(void *chunk, uint64_t column);
void *duckdb_vector_get_data(void *vector);
void duckdb_destroy_data_chunk(void **chunk);
int duckdb_arrow_scan(void *connection, const char *name, struct ArrowArrayStream *stream);
void *duckdb_create_logical_type(int type);
void *duckdb_create_scalar_function(void);
void duckdb_scalar_function_set_name(void *function, const char *name);
void duckdb_scalar_function_add_parameter(void *function, void *type);
void duckdb_scalar_function_set_return_type(void *function, void *type);
void duckdb_scalar_function_set_function(void *function, void (*body)(void *info, void *chunk, void *vector));
int duckdb_register_scalar_function(void *connection, void *function);

static void *connection;

static void check(int status, result *rows) {
  if (status == 0) return;
  fprintf(stderr, "%s\n", rows ? duckdb_result_error(rows) : "A call of DuckDB failed.");
  exit(EXIT_FAILURE);
}

static void *column(void *chunk, uint64_t position) {
  return duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, position));
}

// Destroys the result.
static int64_t first_value(result *rows) {
  void *chunk = duckdb_fetch_chunk(*rows);
  const int64_t value = chunk ? *(int64_t *)column(chunk, 0) : 0;
  duckdb_destroy_data_chunk(&chunk);
  duckdb_destroy_result(rows);
  return value;
}

static int64_t only_value(const char *sql) {
  result rows;
  check(duckdb_query(connection, sql, &rows), &rows);
  return first_value(&rows);
}

static void call_total(void *info, void *chunk, void *out) {
  (void)info;
  total(column(chunk, 0), column(chunk, 1), duckdb_vector_get_data(out), duckdb_data_chunk_get_size(chunk));
}

static void open_engine(void) {
  void *database, *function = duckdb_create_scalar_function(), *bigint = duckdb_create_logical_type(TYPE_BIGINT);
  check(duckdb_open(NULL, &database) || duckdb_connect(database, &connection), NULL);
  duckdb_scalar_function_set_name(function, "total");
  duckdb_scalar_function_add_parameter(function, bigint);
  duckdb_scalar_function_add_parameter(function, duckdb_create_logical_type(TYPE_INTEGER));
  duckdb_scalar_function_set_return_type(function, bigint);
  duckdb_scalar_function_set_function(function, call_total);
  check(duckdb_register_scalar_function(connection, function), NULL);
  only_value("CREATE TABLE small AS " SMALL);
}

static int64_t prepared(void) {
  void *statement;
  int64_t checksum = 0;
  check(duckdb_prepare(connection, LOOKUP, &statement), NULL);
  for (int n = 0; n < LOOKUPS; n++) {
    result rows;
    check(duckdb_bind_int32(statement, 1, n % KEYS), NULL);
    check(duckdb_execute_prepared(statement, &rows), &rows);
    checksum += first_value(&rows);
  }
  duckdb_destroy_prepare(&statement);
  return checksum;
}

static void make_scanned(void) {
  static struct ArrowArrayStream stream;
  stream = sales_stream();
  check(duckdb_arrow_scan(connection, "scanned", &stream), NULL);
}

// A scan uses its stream up, so a table for many queries is a copy.
static void make_loaded(void) { make_scanned(), only_value("CREATE TABLE loaded AS FROM scanned"); }
static void make_cached(void) { make_scanned(), only_value("CREATE TABLE cached AS FROM scanned"); }

static void drop(const char *table) {
  char command[64];
  snprintf(command, sizeof command, "DROP TABLE %s", table);
  only_value(command);
}

static int64_t read_rows(const char *sql) {
  void *statement;
  result rows;
  int64_t checksum = 0;
  check(duckdb_prepare(connection, sql, &statement), NULL);
  check(duckdb_execute_prepared_streaming(statement, &rows), &rows);
  for (void *chunk; (chunk = duckdb_fetch_chunk(rows)); duckdb_destroy_data_chunk(&chunk)) {
    const int64_t *ids = column(chunk, 0);
    for (uint64_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count; row++) checksum += ids[row];
  }
  duckdb_destroy_result(&rows);
  duckdb_destroy_prepare(&statement);
  return checksum;
}
