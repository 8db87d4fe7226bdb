// Sinter's C API. Generated from ffi/c by cbindgen; to update it, run `SINTER_UPDATE=1 tests/run`.
//
// A call that can fail returns NULL on success, or else an error that the caller frees with `sinter_error_free`.
// A handle that it would have made is then set to NULL. Text is UTF-8 and ends in NUL.

#ifndef SINTER_H
#define SINTER_H


#define SINTER_VERSION "0.1.0"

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

// The settings that a session starts with. One thread at a time may change it.
typedef struct sinter_config sinter_config;

// An analysed query, or the result of a command. Immutable, so any number of threads may use it at once.
typedef struct sinter_dataframe sinter_dataframe;

// Why a call failed. Immutable, so any thread may read it.
typedef struct sinter_error sinter_error;

// Settings, a catalog, a memory budget and threads. Any number of threads may use it at once.
typedef struct sinter_session sinter_session;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0". The text is static.
const char *sinter_version(void);

// The message, which starts with Spark's error condition in brackets. It lives as long as `error`.
//
// # Safety
// `error` must be valid, or NULL for an empty text.
const char *sinter_error_message(const struct sinter_error *error);

// Spark's error condition alone, such as "DIVIDE_BY_ZERO". It lives as long as `error`.
//
// # Safety
// `error` must be valid, or NULL for an empty text.
const char *sinter_error_condition(const struct sinter_error *error);

// Frees an error.
//
// # Safety
// `error` must be valid or NULL, and not be used again.
void sinter_error_free(struct sinter_error *error);

// Starts the query and streams its rows. Each call runs it anew.
//
// Errors that arise while rows are computed come from the stream's `get_next`, with their message in
// `get_last_error`. One thread at a time may use the stream. It outlives the frame, and its arrays outlive it.
// If this call fails, `out` is marked as released.
//
// # Safety
// `frame` must be valid, and `out` writable.
struct sinter_error *sinter_dataframe_to_arrow(const struct sinter_dataframe *frame, struct ArrowArrayStream *out);

// Lets SQL read the frame under `name`, in place of any temporary view of that name.
//
// # Safety
// `frame` must be valid, and `name` must end in NUL.
struct sinter_error *sinter_dataframe_create_temp_view(const struct sinter_dataframe *frame, const char *name);

// Frees a frame.
//
// # Safety
// `frame` must be valid or NULL, and not be used again.
void sinter_dataframe_free(struct sinter_dataframe *frame);

// Makes a configuration with the defaults, to release with `sinter_config_free`.
//
// # Safety
// `out` must be writable.
struct sinter_error *sinter_config_new(struct sinter_config **out);

// Sets a key, as `SET key = value` does.
//
// # Safety
// `config` must be valid, and both texts must end in NUL.
struct sinter_error *sinter_config_set(struct sinter_config *config, const char *key, const char *value);

// Frees a configuration. Sessions that were made from it are not affected.
//
// # Safety
// `config` must be valid or NULL, and not be used again.
void sinter_config_free(struct sinter_config *config);

// Opens a session, to release with `sinter_session_free`. It starts no thread until a query can use one.
//
// # Safety
// `config` must be valid, or NULL for the defaults. `out` must be writable.
struct sinter_error *sinter_session_new(const struct sinter_config *config, struct sinter_session **out);

// Makes the session's running queries and open streams fail with SPARK_JOB_CANCELLED. Later ones run as usual.
//
// # Safety
// `session` must be valid.
struct sinter_error *sinter_session_interrupt(const struct sinter_session *session);

// Frees the handle. The session itself lasts until its frames and streams are released too.
//
// # Safety
// `session` must be valid or NULL, and not be used again.
void sinter_session_free(struct sinter_session *session);

// Runs a command at once, or analyses a query. Release the frame with `sinter_dataframe_free`.
//
// # Safety
// `session` must be valid, `sql` must end in NUL, and `out` must be writable.
struct sinter_error *sinter_sql(const struct sinter_session *session, const char *sql, struct sinter_dataframe **out);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SINTER_H */
