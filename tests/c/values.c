// Values on their way in and out: parameters, rows, Arrow and the host's functions.

#include "expect.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static sinter_session *session;

// Frees the frame.
static sinter_rows *start(sinter_dataframe *frame) {
  sinter_rows *rows;
  SUCCEEDS(sinter_dataframe_rows(frame, &rows));
  sinter_dataframe_free(frame);
  return rows;
}

static sinter_dataframe *sql(const char *text) {
  sinter_dataframe *frame;
  SUCCEEDS(sinter_sql(session, text, &frame));
  return frame;
}

static int is_text(sinter_value value, const char *text) {
  return value.size == strlen(text) && memcmp(value.data, text, value.size) == 0;
}

static void each_kind_survives_as_a_parameter(void) {
  const struct {
    sinter_value value;
    const char *type, *text;
  } cases[] = {
      {{.kind = SINTER_NULL}, "void", "NULL"},
      {{.kind = SINTER_BOOLEAN, .integer = 1}, "boolean", "true"},
      {{.kind = SINTER_INTEGER, .integer = -7}, "int", "-7"},
      {{.kind = SINTER_INTEGER, .integer = INT64_MIN}, "bigint", "-9223372036854775808"},
      {{.kind = SINTER_REAL, .real = 1e-5}, "double", "1.0E-5"},
      {{.kind = SINTER_DECIMAL, .integer = -150, .high = -1, .scale = 2}, "decimal(3,2)", "-1.50"},
      {{.kind = SINTER_DECIMAL, .high = 1}, "decimal(20,0)", "18446744073709551616"},
      {{.kind = SINTER_STRING, .data = "'?é", .size = 4}, "string", "'?é"},
      {{.kind = SINTER_BINARY, .data = "\0\xff", .size = 2}, "binary", "[00 FF]"},
      {{.kind = SINTER_DATE, .integer = -1}, "date", "1969-12-31"},
      {{.kind = SINTER_TIMESTAMP_NTZ, .integer = 1}, "timestamp_ntz", "1970-01-01 00:00:00.000001"},
      {{.kind = SINTER_YEAR_MONTH_INTERVAL, .integer = 14}, "interval year to month", "INTERVAL '1-2' YEAR TO MONTH"},
  };
  for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
    const sinter_value *given = &cases[n].value, *row;
    sinter_dataframe *frame;
    sinter_value text;
    SUCCEEDS(sinter_sql_with(session, "SELECT :v AS v", given, 1, LIST("v"), &frame));
    sinter_rows *rows = start(frame);
    EXPECT(sinter_rows_columns(rows) == 1 && strcmp(sinter_rows_column_name(rows, 0), "v") == 0);
    EXPECT(strcmp(sinter_rows_column_type(rows, 0), cases[n].type) == 0 && !sinter_rows_column_type(rows, 1));
    SUCCEEDS(sinter_rows_next(rows, &row));
    EXPECT(row->kind == given->kind && row->integer == given->integer && row->high == given->high);
    EXPECT(row->scale == given->scale && row->real == given->real && row->size == given->size);
    SUCCEEDS(sinter_rows_text(rows, 0, &text));
    EXPECT(is_text(text, cases[n].text));
    SUCCEEDS(sinter_rows_next(rows, &row));
    EXPECT(row == NULL);
    FAILS(sinter_rows_text(rows, 0, &text), "INVALID_PARAMETER_VALUE");
    sinter_rows_free(rows);
  }
}

static sinter_error *select_parameter(sinter_value value) {
  sinter_dataframe *frame;
  return sinter_sql_with(session, "SELECT ?", &value, 1, NULL, &frame);
}

static void bad_parameters_are_errors(void) {
  FAILS(select_parameter((sinter_value){.kind = 99}), "INVALID_PARAMETER_VALUE");
  FAILS(select_parameter((sinter_value){.kind = SINTER_BOOLEAN, .integer = 2}), "NUMERIC_VALUE_OUT_OF_RANGE");
  FAILS(select_parameter((sinter_value){.kind = SINTER_DATE, .integer = INT64_MAX}), "NUMERIC_VALUE_OUT_OF_RANGE");
  FAILS(select_parameter((sinter_value){.kind = SINTER_DECIMAL, .scale = 39}),
        "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION");
  FAILS(select_parameter((sinter_value){.kind = SINTER_STRING, .size = 1}), "INVALID_PARAMETER_VALUE.NULL");
  FAILS(select_parameter((sinter_value){.kind = SINTER_STRING, .data = "\xff", .size = 1}), "INVALID_UTF8_STRING");
}

static void every_row_of_a_long_result_has_its_own_values(void) {
  const sinter_value *row;
  sinter_value text;
  sinter_rows *rows = start(sql("SELECT id, if(id % 7 = 0, NULL, string(id)) FROM range(20011) ORDER BY id"));
  for (int id = 0; id < 20011; id++) {
    char digits[12];
    snprintf(digits, sizeof digits, "%d", id);
    SUCCEEDS(sinter_rows_next(rows, &row));
    SUCCEEDS(sinter_rows_text(rows, 0, &text));
    EXPECT(row[0].integer == id && is_text(text, digits));
    EXPECT(id % 7 == 0 ? row[1].kind == SINTER_NULL : is_text(row[1], digits));
  }
  for (int again = 0; again < 2; again++) {
    SUCCEEDS(sinter_rows_next(rows, &row));
    EXPECT(row == NULL);
  }
  sinter_rows_free(rows);
}

static void a_row_is_an_unsafe_row(void) {
  const uint64_t words[] = {1 << 1, 7, 0, 32ull << 32 | 2, 'a' | 'b' << 8};
  const sinter_value *row;
  sinter_value bytes;
  sinter_rows *rows = start(sql("SELECT 7, int(NULL), 'ab'"));
  SUCCEEDS(sinter_rows_next(rows, &row));
  SUCCEEDS(sinter_rows_unsafe_row(rows, &bytes));
  EXPECT(bytes.size == sizeof words && memcmp(bytes.data, words, sizeof words) == 0);
  sinter_rows_free(rows);
}

static void arrow_comes_back_once(void) {
  sinter_dataframe *frame = sql("SELECT string(id) AS s, array(id) AS a FROM range(2)"), *copy;
  struct ArrowArrayStream stream;
  char *table;
  SUCCEEDS(sinter_dataframe_to_arrow(frame, &stream));
  SUCCEEDS(sinter_dataframe_from_arrow(session, &stream, &copy));
  SUCCEEDS(sinter_dataframe_show(copy, 20, 0, &table));
  EXPECT(!stream.release && strstr(table, "|0  |[0]|\n|1  |[1]|"));
  sinter_text_free(table);
  sinter_dataframe_free(copy);

  FAILS(sinter_dataframe_from_arrow(session, &stream, &copy), "INVALID_ARROW_DATA");
  sinter_dataframe_free(frame);
}

static sinter_error *identity(void *data, const sinter_value *arguments, size_t rows, sinter_result *result) {
  EXPECT(data && rows == 1);
  return sinter_return(result, arguments);
}

static void count_release(void *count) { ++*(int *)count; }

static void expect_failure(const char *text, const char *condition) {
  const sinter_value *row;
  sinter_rows *rows = start(sql(text));
  FAILS(sinter_rows_next(rows, &row), condition);
  FAILS(sinter_rows_next(rows, &row), condition);
  sinter_rows_free(rows);
}

static void a_function_must_return_its_type(int *released) {
  SUCCEEDS(sinter_session_register(session, "f", LIST("bigint"), "tinyint", 0, identity, released, count_release));
  expect_failure("SELECT sum(f(id)) FROM range(1000)", "NUMERIC_VALUE_OUT_OF_RANGE");
  SUCCEEDS(sinter_session_register(session, "f", LIST("bigint"), "string", 0, identity, released, count_release));
  expect_failure("SELECT max(f(id)) FROM range(1000)", "INVALID_PARAMETER_VALUE");
  FAILS(sinter_session_register(session, "g", NULL, "array<int>", 0, identity, released, count_release),
        "UNSUPPORTED_FEATURE");
}

static sinter_error *lengths(void *data, const struct ArrowArray *arguments, sinter_batch_result *result) {
  const int32_t *offsets = arguments->children[0]->buffers[1];
  EXPECT(!data && arguments->length <= 4096);
  for (int64_t row = 0; result->values && row < arguments->length; row++) {
    ((int32_t *)result->values)[row] = offsets[row + 1] - offsets[row];
    if (offsets[row + 1] - offsets[row] == 1) result->validity[row / 8] &= ~(1 << row % 8);
  }
  return NULL;
}

static sinter_error *one_word(void *data, const struct ArrowArray *arguments, sinter_batch_result *result) {
  struct ArrowArrayStream stream;
  struct ArrowArray batch;
  (void)arguments;
  SUCCEEDS(sinter_dataframe_to_arrow(data, &stream));
  EXPECT(stream.get_next(&stream, &batch) == 0);
  result->array = *batch.children[0];
  batch.children[0]->release = NULL;
  batch.release(&batch);
  stream.release(&stream);
  return NULL;
}

static void expect_text(const char *query, const char *expected) {
  const sinter_value *row;
  sinter_value text;
  sinter_rows *rows = start(sql(query));
  SUCCEEDS(sinter_rows_next(rows, &row));
  SUCCEEDS(sinter_rows_text(rows, 0, &text));
  EXPECT(is_text(text, expected));
  sinter_rows_free(rows);
}

static void functions_take_batches(void) {
  SUCCEEDS(sinter_session_register_batched(session, "b", LIST("string"), "int", 0, lengths, NULL, NULL));
  expect_text("SELECT array(count(b(id)), sum(b(id))) FROM range(10000)", "[9990, 38880]");
  SUCCEEDS(sinter_session_register_batched(session, "b", LIST("string"), "string", 0, lengths, NULL, NULL));
  expect_failure("SELECT b(id) FROM range(3)", "INVALID_PARAMETER_VALUE");

  sinter_dataframe *word = sql("SELECT array('é')");
  SUCCEEDS(sinter_session_register_batched(session, "b", LIST("int"), "array<string>", 0, one_word, word, NULL));
  expect_text("SELECT b(id) FROM range(1)", "[é]");
  expect_failure("SELECT b(id) FROM range(10000)", "RESULT_ROWS_MISMATCH");
  sinter_dataframe_free(word);
}

static void note_statement(void *count, int32_t level, const char *message) {
  *(int *)count += level == SINTER_LOG_INFO && strcmp(message, "SELECT 'logged'") == 0;
}

static void statements_are_logged_on_request(void) {
  int count = 0;
  sinter_set_logger(note_statement, &count, NULL);
  sinter_dataframe_free(sql("SELECT 'logged'"));
  sinter_set_logger(NULL, NULL, NULL);
  sinter_dataframe_free(sql("SELECT 'logged'"));
  EXPECT(count == 1);
}

int main(void) {
  int released = 0;
  SUCCEEDS(sinter_session_new(NULL, &session));
  each_kind_survives_as_a_parameter();
  bad_parameters_are_errors();
  every_row_of_a_long_result_has_its_own_values();
  a_row_is_an_unsafe_row();
  arrow_comes_back_once();
  a_function_must_return_its_type(&released);
  functions_take_batches();
  statements_are_logged_on_request();
  sinter_session_free(session);
  EXPECT(released == 3);
  return EXIT_SUCCESS;
}
