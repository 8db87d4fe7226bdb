// Checks that end the program at the first failure.

#include <sinter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, __LINE__, #condition)
#define SUCCEEDS(call) expect_error(call, "", __LINE__)
#define FAILS(call, condition) expect_error(call, condition, __LINE__)

static inline void expect(int holds, int line, const char *what) {
  if (!holds) {
    fprintf(stderr, "line %d: %s\n", line, what);
    exit(EXIT_FAILURE);
  }
}

static inline int names_condition(const char *message, const char *condition) {
  return message[0] == '[' && strncmp(message + 1, condition, strlen(condition)) == 0;
}

static inline void expect_error(sinter_error *error, const char *condition, int line) {
  const char *message = error ? sinter_error_message(error) : "the call succeeded";
  expect(strcmp(sinter_error_condition(error), condition) == 0, line, message);
  expect(!error || names_condition(message, condition), line, message);
  sinter_error_free(error);
}

#ifdef SINTER_HPP
#define THROWS(call, condition) expect_throw([&] { static_cast<void>(call); }, condition, __LINE__)

inline void expect_throw(const std::function<void()> &call, const std::string &condition, int line) {
  try {
    call();
  } catch (const sinter::Error &error) {
    return expect(error.condition() == condition, line, error.what());
  }
  expect(false, line, "nothing was thrown");
}
#endif
