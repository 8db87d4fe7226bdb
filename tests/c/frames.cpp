// sinter.hpp, and through it the frames, columns and callbacks of sinter.h.

#include <atomic>
#include <numeric>
#include <sinter.hpp>

#include "expect.h"

using namespace sinter;
using Numbers = std::vector<int64_t>;

static Numbers numbers(const DataFrame &frame) {
  Numbers all;
  for (const auto &[number] : frame.rows<int64_t>()) all.push_back(number);
  return all;
}

static void transformations(const Session &session) {
  const auto ids = session.sql("SELECT * FROM range(?)", 6), odd = ids.filter(col("id") % 2 != 0 && !(5 < col("id")));
  EXPECT(numbers(odd.with_column("x", 10 * col("id")).drop({"id"}).sort({col("x").desc()}).limit(2)) ==
         Numbers({50, 30}));
  EXPECT(numbers(ids.combine("except", odd).sort({"id"})) == Numbers({0, 2, 4}));
  EXPECT(ids.combine("union all", odd).count() == 9 && ids.combine("union all", odd).distinct().count() == 6);
  EXPECT(ids.join_using(odd, {"id"}, "anti").count() == 3);
  EXPECT(ids.alias("a").join(odd.alias("b"), col("a.id") > col("b.id")).count() == 6);
  EXPECT(numbers(odd.select({sum("id").over({}, {"id"}).alias("total")}).sort({"total"})) == Numbers({1, 4, 9}));
  EXPECT(numbers(ids.agg({call("count", {col("id") % 2}, true)})) == Numbers({2}));
  EXPECT(ids.filter(col("id").cast("string") == "3").explain("extended").find("Physical Plan") != std::string::npos);

  ids.with_column("half", expr("id DIV 3")).write("csv", "halves", "error", {{"header", "true"}}, {"half"});
  EXPECT(session.read("csv", "halves", {{"header", "true"}}, "id BIGINT").filter("half = 1").cache().count() == 3);
}

static void mistakes(const Session &session) {
  const auto ids = session.sql("SELECT * FROM range(1000)");
  THROWS(ids.select({"idd"}), "UNRESOLVED_COLUMN.WITH_SUGGESTION");
  THROWS(ids.join(ids, lit(true), "sideways"), "INVALID_PARAMETER_VALUE");
  THROWS(session.sql(std::string("SELECT 1\0 + 1", 13)), "INVALID_PARAMETER_VALUE");
  THROWS((ids.rows<int, int>()), "UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH");
  THROWS(*session.sql("SELECT 300").rows<int8_t>().begin(), "CANNOT_UP_CAST_DATATYPE");
  THROWS(numbers(session.sql("SELECT ?", std::nullopt)), "NOT_NULL_ASSERT_VIOLATION");
  THROWS(Session(Options{{"sinter.threads", "0"}}), "INVALID_CONF_VALUE.TYPE_MISMATCH");
}

static void lambdas(const Session &session) {
  session.register_function("label", [](int64_t n, std::optional<std::string_view> unit) {
    return std::to_string(n) + std::string(unit.value_or("?"));
  });
  using Text = std::optional<std::string>;
  const auto labels = session.sql("SELECT label(1, 'kg'), label(2, NULL), label(NULL, 'kg')");
  EXPECT((*labels.rows<Text, Text, Text>().begin() == std::tuple<Text, Text, Text>("1kg", "2?", std::nullopt)));

  session.register_aggregate<int64_t>("total",
                                      [](Numbers all) { return std::accumulate(all.begin(), all.end(), int64_t{0}); });
  EXPECT(numbers(session.sql("SELECT total(nullif(id, 3)) FROM range(6) GROUP BY id % 2 ORDER BY 1")) ==
         Numbers({6, 6}));

  std::atomic<int> calls = 0;
  session.register_function("tick", [&] { return ++calls; }, false);
  EXPECT(numbers(session.sql("SELECT sum(n) FROM (SELECT tick() AS n FROM range(100))")) == Numbers({5050}));

  session.register_function("tasks", [&](int64_t) { return session.progress().tasks; });
  EXPECT(numbers(session.sql("SELECT min(tasks(id)) FROM range(3)"))[0] > 0 && session.progress().tasks == 0);

  session.register_function("picky", [](int n) { return n < 500 ? n : throw std::range_error("too much"); });
  THROWS(numbers(session.sql("SELECT sum(picky(id)) FROM range(1000)")), "FAILED_EXECUTE_UDF");
}

static void batched_lambdas(const Session &session) {
  session.register_batched("ratio", [](int64_t a, int32_t b) { return b ? a / b : throw std::domain_error("zero"); });
  EXPECT(numbers(session.sql("SELECT sum(ratio(12, nullif(id % 4, 0))) FROM range(10000)")) == Numbers({2500 * 22}));
  EXPECT(numbers(session.sql("SELECT sum(if(id > 0, ratio(6, id), 0)) FROM range(4)")) == Numbers({11}));
  THROWS(numbers(session.sql("SELECT sum(ratio(6, id)) FROM range(4)")), "FAILED_EXECUTE_UDF");
}

static void partitions(const Session &session) {
  const auto ids = session.sql("SELECT * FROM range(10)");
  const auto totals =
      ids.map_partitions(3, "total BIGINT", [&](size_t partition, ArrowArrayStream &in, ArrowArrayStream &out) {
        if (partition != 1) session.from_arrow(&in).agg({sum("id")}).to_arrow(&out);
      });
  EXPECT(numbers(totals) == Numbers({0 + 1 + 2, 6 + 7 + 8 + 9}));

  const auto count_keys = [&](size_t, ArrowArrayStream &in, ArrowArrayStream &out) {
    session.from_arrow(&in).select({col("id") % 5}).distinct().to_arrow(&out);
  };
  EXPECT(ids.map_partitions(3, "key BIGINT", count_keys, {col("id") % 5}).count() == 5);

  const auto pass_on = [](size_t, ArrowArrayStream &in, ArrowArrayStream &out) { std::swap(in, out); };
  EXPECT(ids.map_partitions(4, "id BIGINT", pass_on).count() == 10);
  THROWS(ids.map_partitions(4, "id STRING", pass_on).count(), "ARROW_TYPE_MISMATCH");
  THROWS(ids.map_partitions(2, "id INT", [](size_t, ArrowArrayStream &, ArrowArrayStream &) { throw 1; }).count(),
         "FAILED_EXECUTE_UDF");
}

int main() {
  const Session session(Options{{"sinter.threads", "3"}});
  transformations(session);
  mistakes(session);
  lambdas(session);
  batched_lambdas(session);
  partitions(session);
}
