// Sinter's C++17 API, in headers alone, over sinter.h. Link with -lsinter.
//
// A call that fails throws sinter::Error. Sessions, frames and columns are cheap to copy, and any thread may use them.

#ifndef SINTER_HPP
#define SINTER_HPP

#include <cstdio>
#include <functional>
#include <iterator>

#include "sinter_values.hpp"

namespace sinter {

// An expression. Text names a column where one is wanted, as in select({"age"}), and is a literal as an operand.
class Column {
 public:
  Column(const std::string &name) : Column(make(sinter_column_named, nullptr, detail::text(name))) {}
  Column(const char *name) : Column(std::string(name)) {}

  Column alias(const std::string &name) const { return make(sinter_column_alias, get(), detail::text(name)); }
  Column cast(const std::string &type) const { return make(sinter_column_cast, get(), detail::text(type)); }
  Column asc(bool nulls_first = true) const { return make(sinter_column_order, get(), false, nulls_first); }
  Column desc(bool nulls_first = false) const { return make(sinter_column_order, get(), true, nulls_first); }
  Column over(const std::vector<Column> &partition_by, const std::vector<Column> &order_by = {}) const {
    return make(sinter_column_over, get(), list(partition_by).data(), list(order_by).data());
  }

  const sinter_column *get() const { return handle_.get(); }

  // Wraps a call of the C API that makes a column.
  template <class Function, class... Args>
  static Column make(Function function, Args... args) {
    return Column(detail::make(sinter_column_free, function, args...));
  }

  // The columns as the C API takes them.
  static std::vector<const sinter_column *> list(const std::vector<Column> &columns) {
    std::vector<const sinter_column *> list;
    for (const auto &column : columns) list.push_back(column.get());
    list.push_back(nullptr);
    return list;
  }

 private:
  explicit Column(std::shared_ptr<sinter_column> handle) : handle_(std::move(handle)) {}
  std::shared_ptr<sinter_column> handle_;
};

inline Column col(const std::string &name) { return name; }
inline Column expr(const std::string &sql) { return Column::make(sinter_column_sql, detail::text(sql)); }
inline Column lit(const Column &column) { return column; }

template <class T>
Column lit(const T &value) {
  const sinter_value raw = detail::to_value(value);
  return Column::make(sinter_column_literal, &raw);
}

// Any built-in function by its name in SQL.
inline Column call(const std::string &function, const std::vector<Column> &args, bool distinct = false) {
  return Column::make(sinter_column_call, detail::text(function), Column::list(args).data(), distinct);
}

inline Column count(const Column &column) { return call("count", {column}); }
inline Column sum(const Column &column) { return call("sum", {column}); }
inline Column avg(const Column &column) { return call("avg", {column}); }
inline Column min(const Column &column) { return call("min", {column}); }
inline Column max(const Column &column) { return call("max", {column}); }
inline Column operator!(const Column &column) { return call("not", {column}); }
inline Column operator-(const Column &column) { return call("negative", {column}); }

#define SINTER_OPERATOR(symbol, function)                                                                       \
  template <class A, class B, class = std::enable_if_t<std::is_same_v<A, Column> || std::is_same_v<B, Column>>> \
  Column operator symbol(const A &left, const B &right) {                                                       \
    return call(function, {lit(left), lit(right)});                                                             \
  }
SINTER_OPERATOR(+, "+")
SINTER_OPERATOR(-, "-")
SINTER_OPERATOR(*, "*")
SINTER_OPERATOR(/, "/")
SINTER_OPERATOR(%, "%")
SINTER_OPERATOR(==, "=")
SINTER_OPERATOR(!=, "!=")
SINTER_OPERATOR(<, "<")
SINTER_OPERATOR(<=, "<=")
SINTER_OPERATOR(>, ">")
SINTER_OPERATOR(>=, ">=")
SINTER_OPERATOR(&&, "and")
SINTER_OPERATOR(||, "or")
#undef SINTER_OPERATOR

// A running query's rows as tuples, for one pass on one thread. T is bool, an integer, float, double, std::string, a
// std::optional of one, or for any type a sinter_value. That, and a std::string_view, last until the next row.
template <class... T>
class Rows {
 public:
  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = std::tuple<T...>;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = value_type;

    explicit iterator(sinter_rows *rows = nullptr) : rows_(rows) {}
    value_type operator*() const { return detail::from_values<T...>(values_, std::index_sequence_for<T...>()); }
    iterator &operator++() {
      detail::check(sinter_rows_next(rows_, &values_));
      return *this;
    }
    bool operator==(const iterator &other) const { return values_ == other.values_; }
    bool operator!=(const iterator &other) const { return values_ != other.values_; }

   private:
    sinter_rows *rows_;
    const sinter_value *values_ = nullptr;
  };

  explicit Rows(const sinter_dataframe *frame) : handle_(detail::make(sinter_rows_free, sinter_dataframe_rows, frame)) {
    if (sinter_rows_columns(handle_.get()) != sizeof...(T)) {
      detail::raise("UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH", "There must be a C++ type for each column.");
    }
  }

  iterator begin() { return ++iterator(handle_.get()); }
  iterator end() { return iterator(); }

 private:
  std::shared_ptr<sinter_rows> handle_;
};

// A streaming query, which stops when its last copy is destroyed. Its methods are those of sinter_query.
class [[nodiscard]] Query {
 public:
  explicit Query(std::shared_ptr<sinter_query> handle) : handle_(std::move(handle)) {}

  void process_all() const { detail::check(sinter_query_process_all(handle_.get())); }
  bool await(int64_t milliseconds = -1) const {
    bool has_ended;
    detail::check(sinter_query_await(handle_.get(), milliseconds, &has_ended));
    return has_ended;
  }
  std::string progress() const { return detail::make(sinter_text_free, sinter_query_progress, handle_.get()).get(); }
  void stop() const { detail::check(sinter_query_stop(handle_.get())); }

 private:
  std::shared_ptr<sinter_query> handle_;
};

// An analysed query. Its methods are those of sinter_dataframe.
class [[nodiscard]] DataFrame {
 public:
  class Grouped;

  Column operator[](const std::string &name) const {
    return Column::make(sinter_column_named, get(), detail::text(name));
  }

  DataFrame select(const std::vector<Column> &columns) const {
    return make(sinter_dataframe_select, get(), Column::list(columns).data());
  }
  DataFrame filter(const Column &condition) const { return make(sinter_dataframe_filter, get(), condition.get()); }
  DataFrame filter(const std::string &sql) const { return filter(expr(sql)); }
  DataFrame filter(const char *sql) const { return filter(expr(sql)); }
  DataFrame with_column(const std::string &name, const Column &column) const {
    return make(sinter_dataframe_with_column, get(), detail::text(name), column.get());
  }
  DataFrame drop(const std::vector<Column> &columns) const {
    return make(sinter_dataframe_drop, get(), Column::list(columns).data());
  }
  DataFrame alias(const std::string &name) const { return make(sinter_dataframe_alias, get(), detail::text(name)); }
  DataFrame join(const DataFrame &right, const Column &on, const std::string &kind = "inner") const {
    return make(sinter_dataframe_join, get(), right.get(), detail::text(kind), on.get(), nullptr);
  }
  DataFrame join_using(const DataFrame &right, const std::vector<std::string> &on,
                       const std::string &kind = "inner") const {
    return make(sinter_dataframe_join, get(), right.get(), detail::text(kind), nullptr, detail::texts(on).data());
  }
  Grouped group_by(std::vector<Column> keys) const;
  DataFrame agg(const std::vector<Column> &aggregates) const;
  DataFrame sort(const std::vector<Column> &keys) const {
    return make(sinter_dataframe_sort, get(), Column::list(keys).data());
  }
  DataFrame limit(size_t rows) const { return make(sinter_dataframe_limit, get(), rows); }
  DataFrame distinct(const std::vector<std::string> &columns = {}) const {
    return make(sinter_dataframe_distinct, get(), detail::texts(columns).data());
  }
  DataFrame combine(const std::string &operation, const DataFrame &other) const {
    return make(sinter_dataframe_combine, get(), detail::text(operation), other.get());
  }
  DataFrame cache() const { return make(sinter_dataframe_cache, get()); }

  // function(size_t partition, ArrowArrayStream &input, ArrowArrayStream &output) runs on several threads at once.
  // Rows with equal keys are in one partition.
  template <class F>
  DataFrame map_partitions(size_t partitions, const std::string &schema, F function,
                           const std::vector<Column> &keys = {}) const {
    const sinter_partition_function call = [](void *data, size_t partition, ArrowArrayStream *in,
                                              ArrowArrayStream *out) {
      return detail::guard([&] { (*static_cast<const F *>(data))(partition, *in, *out); });
    };
    const char *columns = detail::text(schema);
    const auto list = Column::list(keys);
    return make(sinter_dataframe_map_partitions, get(), partitions, list.data(), columns, call,
                new F(std::move(function)), detail::destroy<F>);
  }

  template <class... T>
  Rows<T...> rows() const {
    return Rows<T...>(get());
  }
  int64_t count() const { return std::get<0>(*agg({expr("count(*)")}).rows<int64_t>().begin()); }
  void to_arrow(ArrowArrayStream *out) const { detail::check(sinter_dataframe_to_arrow(get(), out)); }
  std::string explain(const std::string &mode = "simple") const {
    return describe(sinter_dataframe_explain, detail::text(mode));
  }
  std::string show_string(size_t rows = 20, size_t truncate = 20) const {
    return describe(sinter_dataframe_show, rows, truncate);
  }
  void show(size_t rows = 20, size_t truncate = 20) const { std::puts(show_string(rows, truncate).c_str()); }
  void create_temp_view(const std::string &name) const {
    detail::check(sinter_dataframe_create_temp_view(get(), detail::text(name)));
  }
  void write(const std::string &format, const std::string &path, const std::string &mode = "error",
             const Options &options = {}, const std::vector<std::string> &partition_by = {}) const {
    detail::check(sinter_dataframe_write(get(), detail::text(format), detail::text(path), detail::text(mode),
                                         detail::pairs(options).data(), detail::texts(partition_by).data()));
  }

  DataFrame with_watermark(const std::string &column, const std::string &delay) const {
    return make(sinter_dataframe_with_watermark, get(), detail::text(column), detail::text(delay));
  }
  Query write_stream(const std::string &format, const std::string &mode = "append", const std::string &trigger = "",
                     const Options &options = {}) const {
    return Query(detail::make(sinter_query_free, sinter_query_start, get(), detail::text(mode),
                              detail::text_or_null(trigger), detail::pairs(options).data(), detail::text(format),
                              nullptr, nullptr, nullptr));
  }

  // function(const DataFrame &rows, uint64_t batch) runs on the query's thread.
  template <class F>
  Query foreach_batch(F function, const std::string &mode = "append", const std::string &trigger = "",
                      const Options &options = {}) const {
    const sinter_sink_function call = [](void *data, const sinter_dataframe *rows, uint64_t batch) {
      return detail::guard([&] { (*static_cast<F *>(data))(make(sinter_dataframe_clone, rows), batch); });
    };
    const char *own_mode = detail::text(mode), *own_trigger = detail::text_or_null(trigger);
    const auto pairs = detail::pairs(options);
    return Query(detail::make(sinter_query_free, sinter_query_start, get(), own_mode, own_trigger, pairs.data(),
                              nullptr, call, new F(std::move(function)), detail::destroy<F>));
  }

  const sinter_dataframe *get() const { return handle_.get(); }

  // Wraps a call of the C API that makes a frame.
  template <class Function, class... Args>
  static DataFrame make(Function function, Args... args) {
    return DataFrame(detail::make(sinter_dataframe_free, function, args...));
  }

 private:
  explicit DataFrame(std::shared_ptr<sinter_dataframe> handle) : handle_(std::move(handle)) {}

  template <class Function, class... Args>
  std::string describe(Function function, Args... args) const {
    return detail::make(sinter_text_free, function, get(), args...).get();
  }

  std::shared_ptr<sinter_dataframe> handle_;
};

class DataFrame::Grouped {
 public:
  Grouped(DataFrame frame, std::vector<Column> keys) : frame_(std::move(frame)), keys_(std::move(keys)) {}

  DataFrame agg(const std::vector<Column> &aggregates) const {
    return make(sinter_dataframe_aggregate, frame_.get(), Column::list(keys_).data(), Column::list(aggregates).data());
  }
  DataFrame count() const { return agg({expr("count(*) AS count")}); }

 private:
  DataFrame frame_;
  std::vector<Column> keys_;
};

inline DataFrame::Grouped DataFrame::group_by(std::vector<Column> keys) const { return {*this, std::move(keys)}; }
inline DataFrame DataFrame::agg(const std::vector<Column> &aggregates) const { return group_by({}).agg(aggregates); }

// A stream of the rows that the host pushes. Its methods are those of sinter_input.
class Input {
 public:
  explicit Input(std::shared_ptr<sinter_input> handle) : handle_(std::move(handle)) {}

  DataFrame frame() const { return DataFrame::make(sinter_input_frame, handle_.get()); }
  void push(ArrowArrayStream *rows) const { detail::check(sinter_input_push(handle_.get(), rows)); }
  uint64_t acknowledged() const {
    uint64_t rows;
    detail::check(sinter_input_acknowledged(handle_.get(), &rows));
    return rows;
  }

 private:
  std::shared_ptr<sinter_input> handle_;
};

class Session {
 public:
  explicit Session(const Options &settings = {}) {
    const auto config = detail::make(sinter_config_free, sinter_config_new);
    for (const auto &[key, value] : settings) {
      detail::check(sinter_config_set(config.get(), detail::text(key), detail::text(value)));
    }
    handle_ = detail::make(sinter_session_free, sinter_session_new, config.get());
  }

  // Runs a command at once, or analyses a query. The values fill its `?` markers.
  template <class... T>
  DataFrame sql(const std::string &sql, const T &...values) const {
    const sinter_value list[] = {detail::to_value(values)..., sinter_value{}};
    return DataFrame::make(sinter_sql_with, get(), detail::text(sql), list, sizeof...(T), nullptr);
  }

  // As sql, for a command.
  template <class... T>
  void execute(const std::string &command, const T &...values) const {
    static_cast<void>(sql(command, values...));
  }

  DataFrame read(const std::string &format, const std::string &path, const Options &options = {},
                 const std::string &schema = "") const {
    const char *columns = detail::text_or_null(schema);
    return DataFrame::make(sinter_read, get(), detail::text(format), detail::text(path), columns,
                           detail::pairs(options).data());
  }
  DataFrame read_stream(const std::string &format, const std::string &path = "", const Options &options = {},
                        const std::string &schema = "") const {
    return DataFrame::make(sinter_read_stream, get(), detail::text(format), detail::text_or_null(path),
                           detail::text_or_null(schema), detail::pairs(options).data());
  }
  Input stream_input(const std::string &schema) const {
    return Input(detail::make(sinter_input_free, sinter_input_new, get(), detail::text(schema)));
  }
  DataFrame from_arrow(ArrowArrayStream *stream) const {
    return DataFrame::make(sinter_dataframe_from_arrow, get(), stream);
  }
  void set(const std::string &key, const std::string &value) const {
    detail::check(sinter_session_set(get(), detail::text(key), detail::text(value)));
  }
  sinter_progress progress() const {
    sinter_progress progress;
    detail::check(sinter_session_progress(get(), &progress));
    return progress;
  }
  void interrupt() const { detail::check(sinter_session_interrupt(get())); }

  // Lets SQL call a lambda, on several threads at once. Its parameters and result have the types that Rows takes. The
  // result is NULL, without a call, if an argument is NULL whose parameter is no std::optional.
  template <class F>
  void register_function(const std::string &name, F function, bool deterministic = true) const {
    add_function<F>(name, function, static_cast<decltype(std::function(function)) *>(nullptr), deterministic);
  }

  // As register_function, for a lambda of int32_t, int64_t, float or double, which is compiled into a loop over each
  // batch. It is many times faster, but it may be called on rows whose result is not used.
  template <class F>
  void register_batched(const std::string &name, F function, bool deterministic = true) const {
    add_batched<F>(name, function, static_cast<decltype(std::function(function)) *>(nullptr), deterministic);
  }

  // As register_function, for a lambda that takes a std::vector of a group's values.
  template <class T, class F>
  void register_aggregate(const std::string &name, F function) const {
    const sinter_function call = [](void *data, const sinter_value *args, size_t rows, sinter_result *result) {
      return detail::guard([&] {
        std::vector<T> values;
        for (size_t row = 0; row < rows; row++) {
          if (accepts<T>(args[row])) values.push_back(detail::from_value<T>(args[row]));
        }
        give(result, (*static_cast<const F *>(data))(std::move(values)));
      });
    };
    add<std::invoke_result_t<F, std::vector<T>>, T>(sinter_session_register, name, SINTER_AGGREGATE, call, function);
  }

  const sinter_session *get() const { return handle_.get(); }

 private:
  template <class T>
  static bool accepts(const sinter_value &value) {
    return detail::Nullable<T>::value || value.kind != SINTER_NULL;
  }

  template <class T>
  static void give(sinter_result *result, const T &value) {
    const sinter_value raw = detail::to_value(value);
    detail::check(sinter_return(result, &raw));
  }

  template <class F, class R, class... A>
  void add_function(const std::string &name, F &function, std::function<R(A...)> *, bool deterministic) const {
    const sinter_function call = [](void *data, const sinter_value *args, size_t, sinter_result *result) {
      return detail::guard([&] {
        [[maybe_unused]] const sinter_value *next = args;
        if (!(accepts<std::decay_t<A>>(*next++) && ...)) return;
        auto values = detail::from_values<std::decay_t<A>...>(args, std::index_sequence_for<A...>());
        give(result, std::apply(*static_cast<const F *>(data), std::move(values)));
      });
    };
    add<R, A...>(sinter_session_register, name, deterministic ? 0 : SINTER_NONDETERMINISTIC, call, function);
  }

  template <class F, class R, class... A>
  void add_batched(const std::string &name, F &function, std::function<R(A...)> *, bool deterministic) const {
    const sinter_batch_function call = [](void *data, const ArrowArray *args, sinter_batch_result *result) {
      const F &body = *static_cast<const F *>(data);
      return detail::guard(
          [&] { detail::map_batch<R, std::decay_t<A>...>(body, *args, *result, std::index_sequence_for<A...>()); });
    };
    add<R, A...>(sinter_session_register_batched, name, deterministic ? 0 : SINTER_NONDETERMINISTIC, call, function);
  }

  template <class R, class... A, class Register, class Call, class F>
  void add(Register enter, const std::string &name, uint32_t flags, Call call, F &function) const {
    const char *own_name = detail::text(name), *parameters[] = {detail::sql_type<A>()..., nullptr};
    detail::check(enter(get(), own_name, parameters, detail::sql_type<R>(), flags, call, new F(std::move(function)),
                        detail::destroy<F>));
  }

  std::shared_ptr<sinter_session> handle_;
};

}  // namespace sinter

#endif  // SINTER_HPP
