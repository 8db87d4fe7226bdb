// DuckDB through C. Results are read as its own chunks.

#include "driver.h"
#include "duckdb.h"

enum { LONGEST_INLINED = 12 };

typedef union {
  struct {
    uint32_t size;
    char bytes[LONGEST_INLINED];
  } inlined;
  struct {
    uint32_t size, prefix;
    const char *bytes;
  } apart;
} text;

typedef struct {
  uint64_t offset, length;
} list;

static void open_engine(void) {
  void *database;
  check(duckdb_open(NULL, &database) || duckdb_connect(database, &connection), NULL);
}

static int64_t digest_text(const text *value) {
  const uint32_t size = value->inlined.size;
  return digest_bytes(size <= LONGEST_INLINED ? value->inlined.bytes : value->apart.bytes, size);
}

static int64_t digest_vector(void *vector, int64_t start, int64_t end) {
  void *type = duckdb_vector_get_column_type(vector), *values = duckdb_vector_get_data(vector);
  const int id = duckdb_get_type_id(type), kind = id == TYPE_DECIMAL ? duckdb_decimal_internal_type(type) : id;
  const uint64_t fields = kind == TYPE_STRUCT ? duckdb_struct_type_child_count(type) : 0;
  const uint8_t *present = (const uint8_t *)duckdb_vector_get_validity(vector);
  duckdb_destroy_logical_type(&type);
  if (start == end) return 0;
  switch (kind) {
    case TYPE_STRUCT: {
      int64_t sum = 0;
      for (uint64_t n = 0; n < fields; n++) sum += digest_vector(duckdb_struct_vector_get_child(vector, n), start, end);
      return sum;
    }
    case TYPE_LIST:
    case TYPE_MAP: {
      // A scan leaves the lists' elements in order, with no gaps.
      const list first = ((list *)values)[start], last = ((list *)values)[end - 1];
      return digest_vector(duckdb_list_vector_get_child(vector), first.offset, last.offset + last.length);
    }
    case TYPE_VARCHAR:
      RETURN_SUM(digest_text((text *)values + row));
    case TYPE_DOUBLE:
      RETURN_SUM((int64_t)((double *)values)[row]);
    case TYPE_INTEGER:
    case TYPE_DATE:
      RETURN_SUM(((int32_t *)values)[row]);
    default:
      RETURN_SUM(((int64_t *)values)[row]);
  }
}

// Streaming is faster for some statements and slower for others, so the runs take turns.
static answer query(const char *sql) {
  static int runs;
  void *statement = NULL;
  result rows;
  answer total = {0, 0};
  if (strncmp(sql, "SELECT", 6) == 0 && runs++ % 2 == 0) {
    check(duckdb_prepare(connection, sql, &statement), NULL);
    check(duckdb_execute_prepared_streaming(statement, &rows), &rows);
  } else {
    check(duckdb_query(connection, sql, &rows), &rows);
  }
  for (void *chunk; (chunk = duckdb_fetch_chunk(rows)); duckdb_destroy_data_chunk(&chunk)) {
    const uint64_t count = duckdb_data_chunk_get_size(chunk), columns = duckdb_data_chunk_get_column_count(chunk);
    total.rows += count;
    for (uint64_t n = 0; n < columns; n++)
      total.checksum += digest_vector(duckdb_data_chunk_get_vector(chunk, n), 0, count);
  }
  duckdb_destroy_result(&rows);
  duckdb_destroy_prepare(&statement);
  return total;
}

static answer stream(const char *sql, const char *feed, const char *columns, const char *checkpoint) {
  (void)sql, (void)feed, (void)columns, (void)checkpoint;
  fputs("DuckDB has no streams.\n", stderr);
  exit(EXIT_FAILURE);
}
