// Joins two Parquet tables and reads the result as Arrow.
//
//   cc ffi/c/examples/departments.c -Iinclude -Ltarget/release -lsinter -o departments
//   LD_LIBRARY_PATH=target/release ./departments PEOPLE DEPARTMENTS
//
// PEOPLE has the columns age INT, gender STRING, salary DOUBLE and dept_id; DEPARTMENTS has id and name STRING.

#include <sinter.h>
#include <stdio.h>
#include <stdlib.h>

static const char QUERY[] =
    "SELECT d.name, p.gender, avg(p.salary), max(p.age) "
    "FROM people p JOIN departments d ON p.dept_id = d.id "
    "WHERE p.age > 30 GROUP BY d.name, p.gender ORDER BY d.name, p.gender";

static void check(sinter_error *error) {
  if (error) {
    fprintf(stderr, "%s\n", sinter_error_message(error));
    sinter_error_free(error);
    exit(EXIT_FAILURE);
  }
}

static void attach(const sinter_session *session, const char *name, const char *path) {
  char sql[8192];
  sinter_dataframe *frame;
  snprintf(sql, sizeof sql, "CREATE TEMPORARY VIEW %s USING parquet OPTIONS (path '%s')", name, path);
  check(sinter_sql(session, sql, &frame));
  sinter_dataframe_free(frame);
}

// `format` is the column's Arrow type: "u" for a string, "g" for a double or "i" for an int.
static void print_value(const char *format, const struct ArrowArray *column, int64_t row) {
  const int64_t at = column->offset + row;
  const uint8_t *valid = column->buffers[0];
  if (valid && !(valid[at / 8] >> (at % 8) & 1)) {
    printf("NULL");
  } else if (format[0] == 'u') {
    const int32_t *offsets = column->buffers[1];
    printf("%.*s", offsets[at + 1] - offsets[at], (const char *)column->buffers[2] + offsets[at]);
  } else if (format[0] == 'g') {
    printf("%.2f", ((const double *)column->buffers[1])[at]);
  } else if (format[0] == 'i') {
    printf("%d", ((const int32_t *)column->buffers[1])[at]);
  } else {
    printf("(a value of type %s)", format);
  }
}

// Returns zero, or the errno value of the call that failed.
static int print_rows(struct ArrowArrayStream *stream) {
  struct ArrowSchema schema;
  struct ArrowArray batch;
  int status = stream->get_schema(stream, &schema);
  if (status) return status;
  while (!(status = stream->get_next(stream, &batch)) && batch.release) {
    for (int64_t row = 0; row < batch.length; row++) {
      for (int64_t column = 0; column < batch.n_children; column++) {
        print_value(schema.children[column]->format, batch.children[column], row);
        putchar(column + 1 < batch.n_children ? ' ' : '\n');
      }
    }
    batch.release(&batch);
  }
  schema.release(&schema);
  return status;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s PEOPLE DEPARTMENTS\n", argv[0]);
    return EXIT_FAILURE;
  }
  sinter_session *session;
  check(sinter_session_new(NULL, &session));
  attach(session, "people", argv[1]);
  attach(session, "departments", argv[2]);

  sinter_dataframe *frame;
  struct ArrowArrayStream stream;
  check(sinter_sql(session, QUERY, &frame));
  check(sinter_dataframe_to_arrow(frame, &stream));
  const int status = print_rows(&stream);
  if (status) fprintf(stderr, "%s\n", stream.get_last_error(&stream));

  stream.release(&stream);
  sinter_dataframe_free(frame);
  sinter_session_free(session);
  return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
