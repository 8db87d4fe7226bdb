// Sinter's C API. Generated from ffi/c by cbindgen; to update it, run `SINTER_UPDATE=1 tests/run`.
//
// A call that can fail returns NULL on success, or else an error that the caller frees with `sinter_error_free`.
// A handle that it would have made is then set to NULL.
//
// Ownership: the caller frees each handle once, with its `_free` function, and in any order. Freeing NULL does nothing.
// Arguments are only borrowed for the call, unless a function says otherwise.
//
// Threads: any number may use a handle at once where it is passed as const, and otherwise only one.
// A callback runs on any thread, several at once. Its `release`, unless NULL, is called once with its `data` when it
// is of no more use, which is at once if the call that took it fails. A callback must not unwind.
//
// After a fork, the child's calls on what it inherited fail, but for freeing. It may open sessions of its own.
//
// Text is UTF-8 and ends in NUL. A list of texts or columns ends in NULL, and may itself be NULL if it is empty.

#ifndef SINTER_H
#define SINTER_H


#define SINTER_VERSION "0.1.0"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The Arrow C data and stream interfaces, under their standard guards.

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char *format;
  const char *name;
  const char *metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema **children;
  struct ArrowSchema *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void **buffers;
  struct ArrowArray **children;
  struct ArrowArray *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
  int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
};

#endif

// The function is given the rows of a whole group or window frame, perhaps none, rather than one row.
#define SINTER_AGGREGATE 1

// The function runs just once for each row. Otherwise it may run more or less often.
#define SINTER_NONDETERMINISTIC 2

// Something went wrong, and was made up for: a task is tried again.
#define SINTER_LOG_WARNING 2

// A statement begins, or an operator spills to disk.
#define SINTER_LOG_INFO 3

#define SINTER_NULL 0

// `integer` is 0 or 1.
#define SINTER_BOOLEAN 1

// `integer` is a TINYINT, SMALLINT, INT or BIGINT. As a literal it is an INT if it fits one, as in SQL.
#define SINTER_INTEGER 2

// `real` is a FLOAT or DOUBLE.
#define SINTER_REAL 3

// The number (`high` * 2^64 + (uint64_t)`integer`) / 10^`scale`.
#define SINTER_DECIMAL 4

// `size` bytes at `data`, with no NUL after them. As in Spark, a query can make a string that is not UTF-8.
#define SINTER_STRING 5

// `size` bytes at `data`.
#define SINTER_BINARY 6

// `integer` counts days from 1970-01-01.
#define SINTER_DATE 7

// `integer` counts microseconds from 1970-01-01 in UTC.
#define SINTER_TIMESTAMP 8

// `integer` counts microseconds from 1970-01-01 in no time zone.
#define SINTER_TIMESTAMP_NTZ 9

// `integer` counts months.
#define SINTER_YEAR_MONTH_INTERVAL 10

// `integer` counts microseconds.
#define SINTER_DAY_TIME_INTERVAL 11

// An array, map, struct or calendar interval as `size` bytes at `data`, laid out as in Spark's UnsafeRow. Sinter gives
// these, and takes none.
#define SINTER_NESTED 12

// An expression. Immutable. A mistake in it is reported when a frame that uses it is analysed.
typedef struct sinter_column sinter_column;

// The settings that a session starts with.
typedef struct sinter_config sinter_config;

// An analysed query, or the result of a command. Immutable.
typedef struct sinter_dataframe sinter_dataframe;

// Why a call failed. Immutable.
typedef struct sinter_error sinter_error;

// A stream of the rows that the host pushes, for one query at a time.
typedef struct sinter_input sinter_input;

// A streaming query that has been started.
typedef struct sinter_query sinter_query;

// Takes the result of one call of a function.
typedef struct sinter_result sinter_result;

// A running query's rows.
typedef struct sinter_rows sinter_rows;

// Settings, a catalog, a memory budget and threads.
typedef struct sinter_session sinter_session;

// A value. Its `kind` says which of the other fields count.
typedef struct {
  int32_t kind;
  int32_t scale;
  int64_t integer;
  int64_t high;
  double real;
  const char *data;
  size_t size;
} sinter_value;

// A function's body. It is given the arguments of `rows` rows, one row after another, and NULLs too. It calls
// `sinter_return`, or else gives NULL. An error that it returns fails the query. The pointers last for the call.
typedef sinter_error *(*sinter_function)(void *data, const sinter_value *arguments, size_t rows, sinter_result *result);

// Takes the results of one batch, in Arrow's layout.
typedef struct {
  // If the type is boolean or of a fixed width, room for a value for each row, all zero. Otherwise NULL.
  void *values;
  // A bit for each row of `values`, all set. To give NULL, clear it.
  uint8_t *validity;
  // Released. For a result of any type, the function may store an array here, which Sinter takes instead.
  struct ArrowArray array;
} sinter_batch_result;

// A function's body for up to 4,096 rows at once. `arguments` is a struct array with a child for each parameter, in the
// types of `sinter_dataframe_to_arrow`, and every offset is 0. The pointers last for the call.
typedef sinter_error *(*sinter_batch_function)(void *data,
                                               const struct ArrowArray *arguments,
                                               sinter_batch_result *result);

// Takes one line of the log, which lasts for the call.
typedef void (*sinter_log_function)(void *data, int32_t level, const char *message);

// Reads one partition's rows from `input`, and stores a stream of new rows in `output`, or leaves it released for
// none. It may move `input` into `output`; Sinter releases what is left in either. If it fails, it is tried again, up
// to `spark.task.maxFailures` times.
typedef sinter_error *(*sinter_partition_function)(void *data,
                                                   size_t partition,
                                                   struct ArrowArrayStream *input,
                                                   struct ArrowArrayStream *output);

// How far the stages that are running have come. A query has many, and each is known only when it starts.
typedef struct {
  uint64_t finished_tasks;
  uint64_t tasks;
} sinter_progress;

// Takes the rows of one batch, in a frame that lasts for the call. An error that it returns ends the query. After a
// restart from a checkpoint, the last batch may come again, under the same number.
typedef sinter_error *(*sinter_sink_function)(void *data, const sinter_dataframe *rows, uint64_t batch);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0". The text is static.
const char *sinter_version(void);

// A column by its name, which may be qualified, lead into a struct, or be `*`. Unless `frame` is NULL, it is that
// frame's column, told apart from others of its name in a join.
sinter_error *sinter_column_named(const sinter_dataframe *frame, const char *name, sinter_column **out);

sinter_error *sinter_column_literal(const sinter_value *value, sinter_column **out);

// A SQL expression, such as "age + 1 AS next".
sinter_error *sinter_column_sql(const char *sql, sinter_column **out);

// A built-in function, or an operator by its symbol or word: "+", "<=>", "and", "not", "in", "isnull", or "when" with
// conditions and values in turn. If `distinct`, an aggregate sees each value once.
sinter_error *sinter_column_call(const char *function,
                                 const sinter_column *const *arguments,
                                 bool distinct,
                                 sinter_column **out);

sinter_error *sinter_column_alias(const sinter_column *column, const char *name, sinter_column **out);

// `data_type` is as in SQL, such as "decimal(10, 2)".
sinter_error *sinter_column_cast(const sinter_column *column, const char *data_type, sinter_column **out);

// The column as a sort key. A plain column ascends, with NULL first.
sinter_error *sinter_column_order(const sinter_column *column, bool descending, bool nulls_first, sinter_column **out);

// A call over a window with SQL's default frame. For another frame, use `sinter_column_sql`.
sinter_error *sinter_column_over(const sinter_column *call,
                                 const sinter_column *const *partition_by,
                                 const sinter_column *const *order_by,
                                 sinter_column **out);

void sinter_column_free(sinter_column *column);

// An error for a callback to return, with the condition FAILED_EXECUTE_UDF.
sinter_error *sinter_error_new(const char *message);

// The message, which starts with Spark's error condition in brackets. It lives as long as `error`, and is empty for
// NULL.
const char *sinter_error_message(const sinter_error *error);

// Spark's error condition alone, such as "DIVIDE_BY_ZERO". It lives as long as `error`, and is empty for NULL.
const char *sinter_error_condition(const sinter_error *error);

void sinter_error_free(sinter_error *error);

// Another handle to the same frame.
sinter_error *sinter_dataframe_clone(const sinter_dataframe *frame, sinter_dataframe **out);

sinter_error *sinter_dataframe_select(const sinter_dataframe *frame,
                                      const sinter_column *const *columns,
                                      sinter_dataframe **out);

sinter_error *sinter_dataframe_filter(const sinter_dataframe *frame,
                                      const sinter_column *condition,
                                      sinter_dataframe **out);

// Replaces the column of this name, or else adds one.
sinter_error *sinter_dataframe_with_column(const sinter_dataframe *frame,
                                           const char *name,
                                           const sinter_column *column,
                                           sinter_dataframe **out);

// Names that no column has are ignored.
sinter_error *sinter_dataframe_drop(const sinter_dataframe *frame,
                                    const sinter_column *const *columns,
                                    sinter_dataframe **out);

// Qualifies the columns by `name`.
sinter_error *sinter_dataframe_alias(const sinter_dataframe *frame, const char *name, sinter_dataframe **out);

// `kind` is "inner", "cross", "left", "right", "full", "semi" or "anti". Rows match by the `condition`, or by the list
// `shared` of columns that both sides have, or always if both are NULL.
sinter_error *sinter_dataframe_join(const sinter_dataframe *frame,
                                    const sinter_dataframe *right,
                                    const char *kind,
                                    const sinter_column *condition,
                                    const char *const *shared,
                                    sinter_dataframe **out);

// The keys, and then the aggregates, of each group. With no keys there is one group.
sinter_error *sinter_dataframe_aggregate(const sinter_dataframe *frame,
                                         const sinter_column *const *keys,
                                         const sinter_column *const *aggregates,
                                         sinter_dataframe **out);

sinter_error *sinter_dataframe_sort(const sinter_dataframe *frame,
                                    const sinter_column *const *keys,
                                    sinter_dataframe **out);

sinter_error *sinter_dataframe_limit(const sinter_dataframe *frame, size_t rows, sinter_dataframe **out);

// One row for each value of the named columns, or of all columns if the list is empty.
sinter_error *sinter_dataframe_distinct(const sinter_dataframe *frame,
                                        const char *const *names,
                                        sinter_dataframe **out);

// `operation` is "union", "intersect" or "except", perhaps followed by " all", as in SQL; or "union by name".
sinter_error *sinter_dataframe_combine(const sinter_dataframe *frame,
                                       const char *operation,
                                       const sinter_dataframe *other,
                                       sinter_dataframe **out);

// Runs the query, and makes a frame over its rows in memory.
sinter_error *sinter_dataframe_cache(const sinter_dataframe *frame, sinter_dataframe **out);

// Lets SQL read the frame under `name`, in place of any temporary view of that name.
sinter_error *sinter_dataframe_create_temp_view(const sinter_dataframe *frame, const char *name);

void sinter_dataframe_free(sinter_dataframe *frame);

// Lets SQL call `function` by `name`, from inside the query's generated code. `parameters` lists SQL types, which the
// arguments are cast to. `result` is a type that is not nested. `flags` are SINTER_AGGREGATE, SINTER_NONDETERMINISTIC,
// both or 0.
sinter_error *sinter_session_register(const sinter_session *session,
                                      const char *name,
                                      const char *const *parameters,
                                      const char *result,
                                      uint32_t flags,
                                      sinter_function function,
                                      void *data,
                                      void (*release)(void *data));

// As `sinter_session_register`, for a scalar function of batches. `result` may be any type. The function may see rows
// whose result is not used. In a few places, such as a join's condition, it is given one row at a time.
sinter_error *sinter_session_register_batched(const sinter_session *session,
                                              const char *name,
                                              const char *const *parameters,
                                              const char *result,
                                              uint32_t flags,
                                              sinter_batch_function function,
                                              void *data,
                                              void (*release)(void *data));

// Copies `value` as a function's result. It must be NULL, or of the kind and scale of the declared type.
sinter_error *sinter_return(sinter_result *result, const sinter_value *value);

// Opens a file, folder or glob of the `format` "parquet", "csv" or "json". `schema` is NULL, or columns as in
// "id INT, name STRING". The list `options` has Spark's keys and values in turn.
sinter_error *sinter_read(const sinter_session *session,
                          const char *format,
                          const char *path,
                          const char *schema,
                          const char *const *options,
                          sinter_dataframe **out);

// Runs the query, and writes files into the folder `path`. `mode` says what happens if it exists: "error", "append",
// "overwrite" or "ignore". `format` and `options` are as for `sinter_read`.
sinter_error *sinter_dataframe_write(const sinter_dataframe *frame,
                                     const char *format,
                                     const char *path,
                                     const char *mode,
                                     const char *const *options,
                                     const char *const *partition_by);

// Reads and checks all of the stream's arrays, and releases the stream, even if the call fails. Numbers, dates,
// timestamps and strings are not copied: the arrays are released, on any thread, when no frame, view or result needs
// them. For a copy, use `sinter_dataframe_cache`.
sinter_error *sinter_dataframe_from_arrow(const sinter_session *session,
                                          struct ArrowArrayStream *stream,
                                          sinter_dataframe **out);

// Starts the query and streams its rows. Each call runs it anew.
//
// Errors that arise while rows are computed come from the stream's `get_next`, with their message in
// `get_last_error`. One thread at a time may use the stream. It outlives the frame, and its arrays outlive it.
// If this call fails, `out` is marked as released.
sinter_error *sinter_dataframe_to_arrow(const sinter_dataframe *frame, struct ArrowArrayStream *out);

// The columns, without running the query. The caller releases `out`.
sinter_error *sinter_dataframe_schema(const sinter_dataframe *frame, struct ArrowSchema *out);

// The plan, as text for `sinter_text_free`. `mode` is "simple", "extended", "cost", or "codegen" or "analyze", which
// run the query.
sinter_error *sinter_dataframe_explain(const sinter_dataframe *frame, const char *mode, char **out);

// Up to `rows` rows as a table, in text for `sinter_text_free`. Values are cut to `truncate` characters, unless it is 0.
sinter_error *sinter_dataframe_show(const sinter_dataframe *frame,
                                    size_t rows,
                                    size_t truncate,
                                    char **out);

// The text must have kept its length.
void sinter_text_free(char *text);

// Sends the log of every session to `function`, in place of any before it, or nowhere if it is NULL, as at the start.
void sinter_set_logger(sinter_log_function function, void *data, void (*release)(void *data));

// Spark's `repartition` and `mapInArrow`: cuts the rows into `partitions` parts, by the hash of the list `keys`, or in
// their order if it is empty, and has `function` turn each part into rows of `schema`, such as "id BIGINT, x DOUBLE".
// Each query that reads the new frame calls it anew, unless that frame is cached. The input is computed once, and
// stays in memory as long as the new frame does.
sinter_error *sinter_dataframe_map_partitions(const sinter_dataframe *frame,
                                              size_t partitions,
                                              const sinter_column *const *keys,
                                              const char *schema,
                                              sinter_partition_function function,
                                              void *data,
                                              void (*release)(void *data),
                                              sinter_dataframe **out);

// Starts the query, which computes its rows as they are asked for. Each call runs it anew.
sinter_error *sinter_dataframe_rows(const sinter_dataframe *frame, sinter_rows **out);

// The number of columns, or 0 for NULL.
size_t sinter_rows_columns(const sinter_rows *rows);

// A column's name, which lives as long as `rows`, or NULL if there is no such column. Columns count from 0.
const char *sinter_rows_column_name(const sinter_rows *rows, size_t column);

// Like `sinter_rows_column_name`, a column's type, such as "array<int>".
const char *sinter_rows_column_type(const sinter_rows *rows, size_t column);

// Moves to the next row. `*out` becomes a value for each column, valid until the next move, or NULL at the end.
sinter_error *sinter_rows_next(sinter_rows *rows, const sinter_value **out);

// A value of the current row as `sinter_dataframe_show` prints it, valid until the next call that changes `rows`.
sinter_error *sinter_rows_text(sinter_rows *rows, size_t column, sinter_value *out);

// The current row as Spark's UnsafeRow, valid until the next call that changes `rows`.
sinter_error *sinter_rows_unsafe_row(sinter_rows *rows, sinter_value *out);

// Ends the query.
void sinter_rows_free(sinter_rows *rows);

// Makes a configuration with the defaults.
sinter_error *sinter_config_new(sinter_config **out);

// Sets a key, as `SET key = value` does.
sinter_error *sinter_config_set(sinter_config *config, const char *key, const char *value);

void sinter_config_free(sinter_config *config);

// Opens a session, with the defaults if `config` is NULL. It starts no thread until a query can use one.
sinter_error *sinter_session_new(const sinter_config *config, sinter_session **out);

// Sets a key for the queries that start afterwards, as `SET key = value` does.
sinter_error *sinter_session_set(const sinter_session *session, const char *key, const char *value);

// Makes the session's running queries and open results fail with SPARK_JOB_CANCELLED. Later ones run as usual.
sinter_error *sinter_session_interrupt(const sinter_session *session);

// Both counts are 0 while nothing runs.
sinter_error *sinter_session_progress(const sinter_session *session, sinter_progress *out);

// The session's threads and memory are returned once its frames and results are freed too.
void sinter_session_free(sinter_session *session);

// Runs a command at once, or analyses a query.
sinter_error *sinter_sql(const sinter_session *session, const char *sql, sinter_dataframe **out);

// As `sinter_sql`, with `count` values. They fill the `?` markers in order, or the `:name` markers if the list `names`
// names each of them.
sinter_error *sinter_sql_with(const sinter_session *session,
                              const char *sql,
                              const sinter_value *values,
                              size_t count,
                              const char *const *names,
                              sinter_dataframe **out);

// As `sinter_read`, for the files that appear under `path`; or, with a NULL `path`, for "kafka", "socket" or "rate".
sinter_error *sinter_read_stream(const sinter_session *session,
                                 const char *format,
                                 const char *path,
                                 const char *schema,
                                 const char *const *options,
                                 sinter_dataframe **out);

// Makes an input whose columns are `schema`, such as "at TIMESTAMP, word STRING".
sinter_error *sinter_input_new(const sinter_session *session, const char *schema, sinter_input **out);

// The streaming frame of the input's rows.
sinter_error *sinter_input_frame(const sinter_input *input, sinter_dataframe **out);

// Queues a copy of the stream's rows, and releases the stream, even if the call fails. While the queue is full it waits
// for the query, and fails if there is none.
sinter_error *sinter_input_push(const sinter_input *input, struct ArrowArrayStream *rows);

// How many rows the query's checkpoint accounts for, over all its runs. After a crash, push again from there.
sinter_error *sinter_input_acknowledged(const sinter_input *input, uint64_t *out);

void sinter_input_free(sinter_input *input);

// Says that no row is more than `delay`, such as "10 minutes", behind the latest time in `column`.
sinter_error *sinter_dataframe_with_watermark(const sinter_dataframe *frame,
                                              const char *column,
                                              const char *delay,
                                              sinter_dataframe **out);

// Starts a streaming frame's query on a thread of its own. `mode` is "append", "update" or "complete". `trigger` is
// NULL for as soon as there are rows, an interval such as "5 seconds", "continuous " and an interval, "available now"
// or "once". The list `options` has Spark's keys and values in turn, such as "checkpointLocation" and "path". The rows
// go to the sink `format`, or to `function` if that is NULL.
sinter_error *sinter_query_start(const sinter_dataframe *frame,
                                 const char *mode,
                                 const char *trigger,
                                 const char *const *options,
                                 const char *format,
                                 sinter_sink_function function,
                                 void *data,
                                 void (*release)(void *data),
                                 sinter_query **out);

// Waits until all that the sources hold has reached the sink. If the query has failed, returns its error.
sinter_error *sinter_query_process_all(const sinter_query *query);

// Waits for the query to end, without limit if `milliseconds` is negative, and stores whether it has. If the query has
// failed, returns its error.
sinter_error *sinter_query_await(const sinter_query *query, int64_t milliseconds, bool *out);

// The last batch's progress in Spark's JSON, or "null" before the first, as text for `sinter_text_free`.
sinter_error *sinter_query_progress(const sinter_query *query, char **out);

// Cancels the batch that is running, and waits for the query to end.
sinter_error *sinter_query_stop(const sinter_query *query);

// Stops the query first.
void sinter_query_free(sinter_query *query);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SINTER_H */
