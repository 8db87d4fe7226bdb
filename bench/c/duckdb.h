// DuckDB's C API. Its Python package has no header, so the calls are declared here.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct ArrowArrayStream;

enum {
  TYPE_INTEGER = 4,
  TYPE_BIGINT = 5,
  TYPE_DOUBLE = 11,
  TYPE_DATE = 13,
  TYPE_VARCHAR = 17,
  TYPE_DECIMAL = 19,
  TYPE_LIST = 24,
  TYPE_STRUCT = 25,
  TYPE_MAP = 26
};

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
uint64_t duckdb_data_chunk_get_column_count(void *chunk);
uint64_t *duckdb_vector_get_validity(void *vector);
void *duckdb_vector_get_column_type(void *vector);
void *duckdb_list_vector_get_child(void *vector);
void *duckdb_struct_vector_get_child(void *vector, uint64_t field);
uint64_t duckdb_struct_type_child_count(void *type);
int duckdb_get_type_id(void *type);
int duckdb_decimal_internal_type(void *type);
void duckdb_destroy_logical_type(void **type);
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
