// Joins two Parquet tables with SQL, and prints the rows.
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
    "WHERE p.age > ? GROUP BY d.name, p.gender ORDER BY d.name, p.gender";

static void check(sinter_error *error) {
  if (error) {
    fprintf(stderr, "%s\n", sinter_error_message(error));
    sinter_error_free(error);
    exit(EXIT_FAILURE);
  }
}

static void attach(const sinter_session *session, const char *name, const char *path) {
  sinter_dataframe *frame;
  check(sinter_read(session, "parquet", path, NULL, NULL, &frame));
  check(sinter_dataframe_create_temp_view(frame, name));
  sinter_dataframe_free(frame);
}

static void print_value(const sinter_value *value, char after) {
  if (value->kind == SINTER_STRING) printf("%.*s", (int)value->size, value->data);
  if (value->kind == SINTER_REAL) printf("%.2f", value->real);
  if (value->kind == SINTER_INTEGER) printf("%lld", (long long)value->integer);
  if (value->kind == SINTER_NULL) printf("NULL");
  putchar(after);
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

  const sinter_value age = {.kind = SINTER_INTEGER, .integer = 30}, *row;
  sinter_dataframe *frame;
  sinter_rows *rows;
  check(sinter_sql_with(session, QUERY, &age, 1, NULL, &frame));
  check(sinter_dataframe_rows(frame, &rows));
  while (check(sinter_rows_next(rows, &row)), row) {
    for (int column = 0; column < 4; column++) print_value(&row[column], column < 3 ? ' ' : '\n');
  }

  sinter_rows_free(rows);
  sinter_dataframe_free(frame);
  sinter_session_free(session);
  return EXIT_SUCCESS;
}
