// A host's Arrow arrays, whole and malformed.

#include "expect.h"

// A struct array of one string column, whose parts a test may spoil.
typedef struct {
  struct ArrowSchema schema, field, *fields[1];
  struct ArrowArray batch, column, *columns[1];
  const void *no_buffers[1], *buffers[3];
  int32_t offsets[3];
  char text[4];
  int given, released, status;
} source;

static void release_schema(struct ArrowSchema *schema) { schema->release = NULL; }
static void release_stream(struct ArrowArrayStream *stream) { stream->release = NULL; }
static const char *get_last_error(struct ArrowArrayStream *stream) { return (void)stream, "the host failed"; }

static void release_array(struct ArrowArray *array) {
  ((source *)array->private_data)->released++;
  array->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
  *out = ((source *)stream->private_data)->schema;
  return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
  source *own = stream->private_data;
  *out = own->batch;
  if (own->status || own->given++) out->release = NULL;
  return own->status;
}

static void reset(source *own) {
  *own = (source){.fields = {&own->field}, .columns = {&own->column}, .offsets = {0, 2, 3}, .text = "éa"};
  own->schema = (struct ArrowSchema){"+s", "", NULL, 0, 1, own->fields, NULL, release_schema, NULL};
  own->field = (struct ArrowSchema){"u", "text", NULL, ARROW_FLAG_NULLABLE, 0, NULL, NULL, release_schema, NULL};
  own->batch = (struct ArrowArray){2, 0, 0, 1, 1, own->no_buffers, own->columns, NULL, release_array, own};
  own->column = (struct ArrowArray){2, 0, 0, 3, 0, own->buffers, NULL, NULL, release_array, own};
  own->buffers[1] = own->offsets;
  own->buffers[2] = own->text;
}

static sinter_error *import(const sinter_session *session, source *own, sinter_dataframe **out) {
  struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream, own};
  return sinter_dataframe_from_arrow(session, &stream, out);
}

#define REFUSES(change)                                       \
  reset(&own), change;                                        \
  FAILS(import(session, &own, &frame), "INVALID_ARROW_DATA"); \
  EXPECT(own.released == (own.given > 0))

int main(void) {
  sinter_session *session;
  sinter_dataframe *frame;
  source own;
  char *table;
  SUCCEEDS(sinter_session_new(NULL, &session));

  REFUSES(own.status = 5);
  REFUSES(own.field.format = "?");
  REFUSES(own.field.format = NULL);
  REFUSES(own.schema.format = "i");
  REFUSES(own.schema.children = NULL);
  REFUSES(own.batch.n_children = 0);
  REFUSES(own.batch.children = NULL);
  REFUSES(own.columns[0] = NULL);
  REFUSES(own.batch.length = 3);
  REFUSES(own.batch.length = -1);
  REFUSES(own.column.length = -1);
  REFUSES(own.column.offset = -1);
  REFUSES(own.column.n_buffers = 2);
  REFUSES(own.column.buffers = NULL);
  REFUSES(own.buffers[1] = NULL);
  REFUSES(own.buffers[2] = NULL);
  REFUSES(own.offsets[0] = -1);
  REFUSES(own.offsets[2] = -1);
  REFUSES(own.offsets[1] = 4);
  REFUSES(own.offsets[1] = 1);
  REFUSES(own.text[2] = '\xff');

  reset(&own);
  SUCCEEDS(import(session, &own, &frame));
  SUCCEEDS(sinter_dataframe_show(frame, 2, 0, &table));
  EXPECT(strstr(table, "|é   |\n|a   |") && own.released == 0);
  sinter_text_free(table);
  sinter_dataframe_free(frame);
  EXPECT(own.released == 1);
  sinter_session_free(session);
  return EXIT_SUCCESS;
}
