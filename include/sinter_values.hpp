// Part of sinter.hpp: errors, and C++ values as the C API takes and gives them.

#ifndef SINTER_VALUES_HPP
#define SINTER_VALUES_HPP

#include <sinter.h>

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace sinter {

// what() starts with Spark's error condition in brackets.
class Error : public std::runtime_error {
 public:
  Error(std::string condition, const std::string &message) : runtime_error(message), condition_(std::move(condition)) {}
  const std::string &condition() const noexcept { return condition_; }

 private:
  std::string condition_;
};

using Options = std::map<std::string, std::string>;

namespace detail {

[[noreturn]] inline void raise(const std::string &condition, const std::string &message) {
  throw Error(condition, "[" + condition + "] " + message);
}

inline void check(sinter_error *error) {
  if (!error) return;
  const std::unique_ptr<sinter_error, void (*)(sinter_error *)> owner(error, sinter_error_free);
  throw Error(sinter_error_condition(error), sinter_error_message(error));
}

// Calls a function of the C API whose last parameter takes a new handle.
template <class T, class Function, class... Args>
std::shared_ptr<T> make(void (*free)(T *), Function function, Args... args) {
  T *handle = nullptr;
  check(function(args..., &handle));
  return {handle, free};
}

// C would take a NUL for the text's end.
inline const char *text(const std::string &value) {
  if (value.find('\0') != std::string::npos) raise("INVALID_PARAMETER_VALUE", "A name or SQL text holds a NUL.");
  return value.c_str();
}

inline const char *text_or_null(const std::string &value) { return value.empty() ? nullptr : text(value); }

inline std::vector<const char *> texts(const std::vector<std::string> &values) {
  std::vector<const char *> list;
  for (const auto &value : values) list.push_back(text(value));
  list.push_back(nullptr);
  return list;
}

inline std::vector<const char *> pairs(const Options &options) {
  std::vector<const char *> list;
  for (const auto &[key, value] : options) list.insert(list.end(), {text(key), text(value)});
  list.push_back(nullptr);
  return list;
}

// Runs a callback, so that no exception reaches the engine.
template <class Body>
sinter_error *guard(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const std::exception &error) {
    return sinter_error_new(error.what());
  } catch (...) {
    return sinter_error_new("The callback threw something that is no std::exception.");
  }
}

template <class T>
void destroy(void *data) {
  delete static_cast<T *>(data);
}

template <class T>
struct Nullable : std::false_type {
  using Inner = T;
};

template <class T>
struct Nullable<std::optional<T>> : std::true_type {
  using Inner = T;
};

template <class T>
constexpr const char *sql_type() {
  using U = typename Nullable<std::decay_t<T>>::Inner;
  if constexpr (std::is_same_v<U, bool>) {
    return "boolean";
  } else if constexpr (std::is_integral_v<U>) {
    return std::numeric_limits<U>::digits <= 31 ? "int" : "bigint";
  } else if constexpr (std::is_floating_point_v<U>) {
    return std::is_same_v<U, float> ? "float" : "double";
  } else {
    static_assert(std::is_convertible_v<U, std::string_view>, "this type has no SQL type");
    return "string";
  }
}

// The result points into a string that it is given.
template <class T>
sinter_value to_value(const T &from) {
  sinter_value value{};
  if constexpr (std::is_same_v<T, sinter_value>) {
    value = from;
  } else if constexpr (Nullable<T>::value) {
    if (from) value = to_value(*from);
  } else if constexpr (std::is_integral_v<T>) {
    value.kind = std::is_same_v<T, bool> ? SINTER_BOOLEAN : SINTER_INTEGER;
    value.integer = static_cast<int64_t>(from);
    if (std::is_unsigned_v<T> && value.integer < 0) raise("CAST_OVERFLOW", "The value is too large for a BIGINT.");
  } else if constexpr (std::is_floating_point_v<T>) {
    value.kind = SINTER_REAL;
    value.real = static_cast<double>(from);
  } else if constexpr (!std::is_same_v<T, std::nullopt_t>) {
    const std::string_view bytes = from;
    value.kind = SINTER_STRING;
    value.data = bytes.data();
    value.size = bytes.size();
  }
  return value;
}

template <class T>
T from_value(const sinter_value &value) {
  if constexpr (std::is_same_v<T, sinter_value>) {
    return value;
  } else if constexpr (Nullable<T>::value) {
    return value.kind == SINTER_NULL ? T() : T(from_value<typename Nullable<T>::Inner>(value));
  } else {
    if constexpr (std::is_same_v<T, bool>) {
      if (value.kind == SINTER_BOOLEAN) return value.integer != 0;
    } else if constexpr (std::is_integral_v<T>) {
      const T number = static_cast<T>(value.integer);
      const bool fits = static_cast<int64_t>(number) == value.integer && (std::is_signed_v<T> || value.integer >= 0);
      if (value.kind == SINTER_INTEGER && fits) return number;
    } else if constexpr (std::is_floating_point_v<T>) {
      if (value.kind == SINTER_REAL) return static_cast<T>(value.real);
    } else {
      if (value.kind == SINTER_STRING || value.kind == SINTER_BINARY) return T(value.data, value.size);
    }
    if (value.kind == SINTER_NULL) raise("NOT_NULL_ASSERT_VIOLATION", "Only a std::optional can hold NULL.");
    raise("CANNOT_UP_CAST_DATATYPE", std::string("The value does not fit a C++ type for ") + sql_type<T>() + ".");
  }
}

template <class... T, size_t... I>
std::tuple<T...> from_values([[maybe_unused]] const sinter_value *values, std::index_sequence<I...>) {
  return {from_value<T>(values[I])...};
}

template <class T>
constexpr bool is_column_number = std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

// A row with a NULL argument gives NULL, without a call.
template <class R, class... A, class F, size_t... I>
void map_batch(const F &function, const ArrowArray &args, sinter_batch_result &result, std::index_sequence<I...>) {
  static_assert((is_column_number<R> && ... && is_column_number<A>), "use int32_t, int64_t, float or double");
  [[maybe_unused]] const std::tuple<const A *...> columns{static_cast<const A *>(args.children[I]->buffers[1])...};
  R *const out = static_cast<R *>(result.values);
  const int64_t rows = args.length;
  if ((... && (args.children[I]->null_count == 0))) {
    for (int64_t row = 0; row < rows; row++) out[row] = function(std::get<I>(columns)[row]...);
    return;
  }
  for (int64_t column = 0; column < args.n_children; column++) {
    const auto *present = static_cast<const uint8_t *>(args.children[column]->buffers[0]);
    for (int64_t byte = 0; present && byte < (rows + 7) / 8; byte++) result.validity[byte] &= present[byte];
  }
  for (int64_t row = 0; row < rows; row++) {
    if (result.validity[row / 8] >> row % 8 & 1) out[row] = function(std::get<I>(columns)[row]...);
  }
}

}  // namespace detail
}  // namespace sinter

#endif  // SINTER_VALUES_HPP
