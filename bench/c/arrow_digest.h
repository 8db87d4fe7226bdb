// Reads every value of an Arrow stream.

#include <sinter.h>

#include "driver.h"

static int64_t digest_array(const struct ArrowSchema *type, const struct ArrowArray *array, int64_t start,
                            int64_t end) {
  start += array->offset, end += array->offset;
  if (strcmp(type->format, "+s") == 0) {
    int64_t sum = 0;
    for (int64_t n = 0; n < type->n_children; n++)
      sum += digest_array(type->children[n], array->children[n], start, end);
    return sum;
  }
  const uint8_t *present = (const uint8_t *)array->buffers[0];
  const int32_t *ints = (const int32_t *)array->buffers[1];
  const int64_t *longs = (const int64_t *)array->buffers[1];
  switch (type->format[0]) {
    case '+':
      return digest_array(type->children[0], array->children[0], ints[start], ints[end]);
    case 'u':
      RETURN_SUM(digest_bytes((const char *)array->buffers[2] + ints[row], ints[row + 1] - ints[row]));
    case 'g':
      RETURN_SUM((int64_t)((const double *)array->buffers[1])[row]);
    case 'd':
      RETURN_SUM(longs[2 * row]);
    default:
      if (type->format[0] == 'i' || strcmp(type->format, "tdD") == 0) RETURN_SUM(ints[row]);
      RETURN_SUM(longs[row]);
  }
}

// Releases the stream.
static void add_stream(answer *total, struct ArrowArrayStream *batches) {
  struct ArrowSchema schema;
  struct ArrowArray batch;
  int status = batches->get_schema(batches, &schema);
  while (status == 0 && (status = batches->get_next(batches, &batch)) == 0 && batch.release) {
    total->rows += batch.length;
    total->checksum += digest_array(&schema, &batch, 0, batch.length);
    batch.release(&batch);
  }
  if (status != 0) {
    fprintf(stderr, "%s\n", batches->get_last_error(batches));
    exit(EXIT_FAILURE);
  }
  schema.release(&schema);
  batches->release(batches);
}
