#include <sinter.h>
#include <stdio.h>
#include <stdlib.h>

static void check(sinter_error *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", sinter_error_message(error));
  exit(EXIT_FAILURE);
}
