// Sinter through C++. Results are read as tuples, or as Arrow batches if they are nested or too wide for a tuple.

#include <sinter.hpp>

#include "arrow_digest.h"

constexpr size_t WIDEST_TUPLE = 10;

static std::optional<sinter::Session> session;

static void open_engine() { session.emplace(); }

static int64_t digest(const sinter_value &value) {
  if (value.kind == SINTER_STRING) return digest_bytes(value.data, value.size);
  return value.kind == SINTER_REAL ? static_cast<int64_t>(value.real) : value.kind == SINTER_NULL ? 0 : value.integer;
}

template <class... T>
static void add_tuples(answer &total, const sinter::DataFrame &frame, size_t columns) {
  if constexpr (sizeof...(T) < WIDEST_TUPLE) {
    if (sizeof...(T) < columns) return add_tuples<T..., sinter_value>(total, frame, columns);
  }
  for (const auto &row : frame.rows<T...>()) {
    total.rows++;
    total.checksum += std::apply([](const auto &...values) { return (digest(values) + ...); }, row);
  }
}

static void add_frame(answer &total, const sinter::DataFrame &frame) {
  ArrowSchema schema;
  sinter::detail::check(sinter_dataframe_schema(frame.get(), &schema));
  const size_t columns = schema.n_children;
  bool fits_tuple = columns > 0 && columns <= WIDEST_TUPLE;
  for (size_t n = 0; n < columns; n++) fits_tuple &= schema.children[n]->n_children == 0;
  schema.release(&schema);
  if (fits_tuple) return add_tuples<sinter_value>(total, frame, columns);
  ArrowArrayStream batches;
  frame.to_arrow(&batches);
  add_stream(&total, &batches);
}

static answer query(const char *sql) {
  answer total{};
  add_frame(total, session->sql(sql));
  return total;
}

static answer stream(const char *sql, const char *feed, const char *columns, const char *checkpoint) {
  answer total{};
  session->read_stream("parquet", feed, {{"maxFilesPerTrigger", "1"}}, columns).create_temp_view("feed");
  const auto add = [&](const sinter::DataFrame &rows, uint64_t) { add_frame(total, rows); };
  session->sql(sql).foreach_batch(add, "update", "available now", {{"checkpointLocation", checkpoint}}).await();
  return total;
}
