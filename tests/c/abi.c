// The promises of sinter.h: errors, lifetimes, threads, interruption and fork.

#define _POSIX_C_SOURCE 200809L

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

static const char SUM[] = "SELECT sum(id) FROM range(1000000) WHERE id % 2 = 1";
static const int64_t SUM_VALUE = 250000000000;

static struct ArrowArrayStream start(const sinter_session *session, const char *sql) {
  sinter_dataframe *frame;
  struct ArrowArrayStream stream;
  SUCCEEDS(sinter_sql(session, sql, &frame));
  SUCCEEDS(sinter_dataframe_to_arrow(frame, &stream));
  sinter_dataframe_free(frame);
  return stream;
}

// The stream's one bigint, read after the stream has been released.
static int64_t only_value(struct ArrowArrayStream stream) {
  struct ArrowArray batch, end;
  EXPECT(stream.get_next(&stream, &batch) == 0 && batch.release && batch.length == 1);
  EXPECT(stream.get_next(&stream, &end) == 0 && !end.release);
  stream.release(&stream);
  EXPECT(!stream.release);
  const int64_t value = ((const int64_t *)batch.children[0]->buffers[1])[batch.children[0]->offset];
  batch.release(&batch);
  return value;
}

static void expect_stream_error(struct ArrowArrayStream stream, const char *condition) {
  struct ArrowArray batch;
  for (int attempt = 0; attempt < 2; attempt++) {
    EXPECT(stream.get_next(&stream, &batch) != 0);
    EXPECT(names_condition(stream.get_last_error(&stream), condition));
  }
  stream.release(&stream);
}

static void bad_arguments_are_errors(const sinter_session *session) {
  sinter_dataframe *frame = (sinter_dataframe *)&frame;
  struct ArrowArrayStream stream;
  FAILS(sinter_sql(NULL, "SELECT 1", &frame), "INVALID_PARAMETER_VALUE.NULL");
  EXPECT(frame == NULL);
  FAILS(sinter_sql(session, NULL, &frame), "INVALID_PARAMETER_VALUE.NULL");
  FAILS(sinter_sql(session, "SELECT 1", NULL), "INVALID_PARAMETER_VALUE.NULL");
  FAILS(sinter_sql(session, "SELECT '\xff'", &frame), "INVALID_UTF8_STRING");
  FAILS(sinter_dataframe_to_arrow(NULL, &stream), "INVALID_PARAMETER_VALUE.NULL");
  EXPECT(!stream.release);
  sinter_config_free(NULL);
  sinter_session_free(NULL);
  sinter_dataframe_free(NULL);
}

static void the_session_survives_errors(const sinter_session *session) {
  sinter_dataframe *frame;
  FAILS(sinter_sql(session, "SELECT (1", &frame), "PARSE_SYNTAX_ERROR");
  FAILS(sinter_sql(session, "SELECT * FROM nowhere", &frame), "TABLE_OR_VIEW_NOT_FOUND");
  expect_stream_error(start(session, "SELECT sum(1 / (id - 500000)) FROM range(1000000)"), "DIVIDE_BY_ZERO]");
  EXPECT(only_value(start(session, SUM)) == SUM_VALUE);
}

static void an_interrupt_stops_only_open_queries(const sinter_session *session) {
  struct ArrowArrayStream endless = start(session, "SELECT max(id % 1000003) FROM range(1000000000000)");
  SUCCEEDS(sinter_session_interrupt(session));
  expect_stream_error(endless, "SPARK_JOB_CANCELLED]");
  EXPECT(only_value(start(session, SUM)) == SUM_VALUE);
}

static void a_frame_becomes_a_view(const sinter_session *session) {
  sinter_dataframe *frame;
  SUCCEEDS(sinter_sql(session, "SELECT * FROM range(7)", &frame));
  SUCCEEDS(sinter_dataframe_create_temp_view(frame, "week"));
  sinter_dataframe_free(frame);
  EXPECT(only_value(start(session, "SELECT count(*) FROM week")) == 7);
}

static void *query_repeatedly(void *session) {
  for (int round = 0; round < 10; round++) EXPECT(only_value(start(session, SUM)) == SUM_VALUE);
  return NULL;
}

// The stacks are as small as a JVM's.
static void threads_share_a_session(sinter_session *session) {
  pthread_t threads[4];
  pthread_attr_t attributes;
  EXPECT(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 1 << 20) == 0);
  for (int n = 0; n < 4; n++) EXPECT(pthread_create(&threads[n], &attributes, query_repeatedly, session) == 0);
  for (int n = 0; n < 4; n++) EXPECT(pthread_join(threads[n], NULL) == 0);
  pthread_attr_destroy(&attributes);
}

static void a_forked_child_needs_its_own_session(sinter_session *session) {
  struct ArrowArrayStream open = start(session, SUM);
  const pid_t child = fork();
  if (child == 0) {
    sinter_dataframe *frame;
    FAILS(sinter_sql(session, SUM, &frame), "INVALID_HANDLE.SESSION_CHANGED");
    expect_stream_error(open, "INVALID_HANDLE.SESSION_CHANGED]");
    sinter_session_free(session);
    SUCCEEDS(sinter_session_new(NULL, &session));
    EXPECT(only_value(start(session, SUM)) == SUM_VALUE);
    // A leak checker would take what the threads that were not copied own for lost.
    execlp("true", "true", (char *)NULL);
    _exit(EXIT_FAILURE);
  }
  int status;
  EXPECT(waitpid(child, &status, 0) == child && status == 0 && only_value(open) == SUM_VALUE);
}

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (const struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
  closedir(tasks);
  return count;
}

// One bit for each signal that has a handler.
static uint32_t handled_signals(void) {
  uint32_t handled = 0;
  struct sigaction action;
  for (int signal = 1; signal < 32; signal++) {
    if (sigaction(signal, NULL, &action) == 0 && action.sa_handler != SIG_DFL) handled |= 1u << signal;
  }
  return handled;
}

int main(void) {
  const uint32_t signals = handled_signals();
  EXPECT(count_threads() == 1);
  EXPECT(strcmp(sinter_version(), SINTER_VERSION) == 0);
  sinter_config *config;
  sinter_session *session;
  SUCCEEDS(sinter_config_new(&config));
  SUCCEEDS(sinter_config_set(config, "sinter.threads", "3"));
  FAILS(sinter_config_set(config, "sinter.threads", "many"), "INVALID_CONF_VALUE.TYPE_MISMATCH");
  SUCCEEDS(sinter_session_new(config, &session));
  sinter_config_free(config);

  bad_arguments_are_errors(session);
  the_session_survives_errors(session);
  an_interrupt_stops_only_open_queries(session);
  a_frame_becomes_a_view(session);
  threads_share_a_session(session);
  a_forked_child_needs_its_own_session(session);

  struct ArrowArrayStream outlives_its_session = start(session, SUM);
  sinter_session_free(session);
  EXPECT(only_value(outlives_its_session) == SUM_VALUE);

  // A thread that has been joined may still be listed for a moment.
  for (int second = 0; second < 10 && count_threads() > 1; second++) sleep(1);
  EXPECT(count_threads() == 1 && handled_signals() == signals);
  return EXIT_SUCCESS;
}
