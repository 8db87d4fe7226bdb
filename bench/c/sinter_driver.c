// Sinter through C. Results are read as Arrow batches.

#include "arrow_digest.h"
#include "check.h"

static sinter_session *session;

static void open_engine(void) { check(sinter_session_new(NULL, &session)); }

static sinter_error *add_frame(void *total, const sinter_dataframe *frame, uint64_t batch) {
  struct ArrowArrayStream batches;
  (void)batch;
  check(sinter_dataframe_to_arrow(frame, &batches));
  add_stream(total, &batches);
  return NULL;
}

static answer query(const char *sql) {
  sinter_dataframe *frame;
  answer total = {0, 0};
  check(sinter_sql(session, sql, &frame));
  add_frame(&total, frame, 0);
  sinter_dataframe_free(frame);
  return total;
}

static answer stream(const char *sql, const char *feed, const char *columns, const char *checkpoint) {
  const char *const reading[] = {"maxFilesPerTrigger", "1", NULL};
  const char *const writing[] = {"checkpointLocation", checkpoint, NULL};
  sinter_dataframe *source, *frame;
  sinter_query *running;
  answer total = {0, 0};
  bool has_ended;
  check(sinter_read_stream(session, "parquet", feed, columns, reading, &source));
  check(sinter_dataframe_create_temp_view(source, "feed"));
  check(sinter_sql(session, sql, &frame));
  check(sinter_query_start(frame, "update", "available now", writing, NULL, add_frame, &total, NULL, &running));
  check(sinter_query_await(running, -1, &has_ended));
  sinter_query_free(running);
  sinter_dataframe_free(frame);
  sinter_dataframe_free(source);
  return total;
}
