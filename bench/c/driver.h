// What the drivers in C and C++ share. bench/src/interfaces/driver.rs says what a driver reads and prints.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"

typedef struct {
  int64_t rows, checksum;
} answer;

// Each driver defines these. `feed` and `checkpoint` are folders.
static void open_engine(void);
static answer query(const char *sql);
static answer stream(const char *sql, const char *feed, const char *columns, const char *checkpoint);

static inline int64_t digest_bytes(const char *bytes, size_t size) {
  uint32_t sum = 0;
  for (size_t at = 0; at < size; at++) sum += (uint8_t)bytes[at];
  return sum;
}

// Adds up `digest` over those rows from `start` to `end` whose bit is set in `present`, which may be NULL for all.
#define RETURN_SUM(digest)                                              \
  do {                                                                  \
    int64_t sum = 0;                                                    \
    for (int64_t row = start; row < end; row++) {                       \
      if (!present || present[row / 8] >> row % 8 & 1) sum += (digest); \
    }                                                                   \
    return sum;                                                         \
  } while (0)

int main(void) {
  char *line = NULL;
  size_t capacity = 0;
  open_engine();
  while (getline(&line, &capacity, stdin) > 0) {
    const char *words[5] = {strtok(line, "\t\n")};
    for (int n = 1; n < 5; n++) words[n] = strtok(NULL, "\t\n");
    const double start = milliseconds();
    const answer given = strcmp(words[0], "stream") ? query(words[1]) : stream(words[1], words[2], words[3], words[4]);
    printf("%f\t%lld\t%lld\n", milliseconds() - start, (long long)given.rows, (long long)given.checksum);
    fflush(stdout);
  }
  free(line);
  return EXIT_SUCCESS;
}
