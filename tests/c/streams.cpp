// Streaming queries, through sinter.hpp.

#include <condition_variable>
#include <mutex>
#include <sinter.hpp>

#include "expect.h"

using namespace sinter;
using Counts = std::map<std::string, int64_t>;

static void push(const Input &input, const DataFrame &rows) {
  ArrowArrayStream stream;
  rows.to_arrow(&stream);
  input.push(&stream);
}

static void counts_go_on_from_a_checkpoint(const Session &session) {
  Counts counts;
  const auto keep = [&](const DataFrame &rows, uint64_t) {
    for (const auto &[word, count] : rows.rows<std::string, int64_t>()) counts[word] = count;
  };
  for (const int64_t run : {1, 2}) {
    const auto input = session.stream_input("word STRING");
    const auto query =
        input.frame().group_by({"word"}).count().foreach_batch(keep, "update", "", {{"checkpointLocation", "counts"}});
    push(input, session.sql("SELECT explode(array('a', 'b', 'a'))"));
    query.process_all();
    EXPECT(counts == Counts({{"a", 2 * run}, {"b", run}}) && input.acknowledged() == static_cast<uint64_t>(3 * run));
    EXPECT(query.progress().find("\"numInputRows\"") != std::string::npos && !query.await(0));
    THROWS(push(input, session.sql("SELECT 1")), "ARROW_TYPE_MISMATCH");
  }
}

static void files_go_to_files(const Session &session) {
  session.sql("SELECT timestamp_seconds(100 + id % 5) AS at FROM range(10)").write("parquet", "events");
  const auto events = session.read_stream("parquet", "events", {}, "at TIMESTAMP").with_watermark("at", "1 minute");
  const Options options{{"path", "firsts"}, {"checkpointLocation", "progress"}};
  EXPECT(events.distinct().write_stream("parquet", "append", "available now", options).await());
  EXPECT(session.read("parquet", "firsts").count() == 5);
}

static void a_continuous_query_passes_rows_on(const Session &session) {
  std::mutex mutex;
  std::condition_variable changed;
  int64_t seen = 0;
  const auto input = session.stream_input("id BIGINT");
  const auto count = [&](const DataFrame &rows, uint64_t) {
    const std::lock_guard lock(mutex);
    seen += rows.count();
    changed.notify_one();
  };
  const auto query = input.frame().filter("id % 2 = 0").foreach_batch(count, "append", "continuous 1 second");
  push(input, session.sql("FROM range(10)"));
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return seen == 5; });
}

static void mistakes(const Session &session) {
  const auto input = session.stream_input("id BIGINT");
  const auto refuse = [](const DataFrame &, uint64_t) { throw std::runtime_error("no"); };
  THROWS(session.sql("SELECT 1").foreach_batch(refuse), "WRITE_STREAM_NOT_ALLOWED");
  const auto query = input.frame().foreach_batch(refuse);
  push(input, session.sql("SELECT 1L"));
  THROWS(query.await(), "STREAM_FAILED");
}

int main() {
  const Session session(Options{{"sinter.threads", "2"}});
  counts_go_on_from_a_checkpoint(session);
  files_go_to_files(session);
  a_continuous_query_passes_rows_on(session);
  mistakes(session);
}
