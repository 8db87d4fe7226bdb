// The workloads on DuckDB.

#include "duckdb.h"

#include "workloads.h"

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
