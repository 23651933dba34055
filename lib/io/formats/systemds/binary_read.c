#include "base/text/word_table.h"
#include "io/arrays/codecs.h"
#include "io/formats/systemds/binary.h"
#include "io/formats/systemds/parts.h"
#include "io/store/limits.h"

/* SystemDS itself keeps a matrix dense from this share of cells on. */
#define DENSE_SHARE 0.4

/* Bytes that are yet to be taken. Taking too many gives zeros, and is noted. */
typedef struct {
    const char *at, *end;
    bool overrun;
} cursor;

static ms_text take_bytes(cursor *from, int64_t bytes) {
    from->overrun |= bytes < 0 || bytes > from->end - from->at;
    const char *begin = from->at;
    from->at += from->overrun ? 0 : bytes;
    return (ms_text){begin, from->at};
}

/* Signed, of 1, 4 or 8 bytes. */
static int64_t take_number(cursor *from, int bytes) {
    const ms_text taken = take_bytes(from, bytes);
    uint64_t bits = 0;
    if (!from->overrun)
        memcpy(&bits, taken.begin, (size_t)bytes);
    return (int64_t)__builtin_bswap64(bits) >> (64 - 8 * bytes);
}

/* The last part of a class's name. Those that matter are short enough for a length of one byte. */
static ms_text take_class(cursor *from) {
    const ms_text whole = take_bytes(from, take_number(from, 1));
    const char *dot = memrchr(whole.begin, '.', (size_t)ms_text_length(whole));
    return (ms_text){dot ? dot + 1 : whole.begin, whole.end};
}

typedef struct {
    const ms_observer *observer;
    ms_blocked_shape shape;
    ms_contents *contents;
    ms_word_table seen; /* the keys so far */
    ms_decoder decoder;
    int64_t entries, stored_bytes, decoded_bytes;
} reading_blocks;

typedef struct {
    reading_blocks *matrix;
    int64_t top, left, rows, cols;
    cursor bytes;
    bool outside; /* an entry was */
} block;

static void take_entry(block *self, int64_t row, int64_t col) {
    ms_contents *contents = self->matrix->contents;
    const int64_t bits = take_number(&self->bytes, sizeof bits);
    self->outside |= row < 0 || row >= self->rows || col < 0 || col >= self->cols;
    if (bits == 0 || self->outside)
        return;
    self->matrix->entries++;
    if (contents->kind == MS_READ_AS_DENSE) {
        ((int64_t *)contents->values.data)[(self->top + row) * contents->cols + self->left + col] =
            bits;
        return;
    }
    ms_buffer_add_index(&contents->major, sizeof(int64_t), self->top + row);
    ms_buffer_add_index(&contents->minor, sizeof(int32_t), self->left + col);
    ms_buffer_add(&contents->values, &bits, sizeof bits);
}

static void take_triplets(block *self) {
    cursor *from = &self->bytes;
    for (int64_t left = take_number(from, 4); left > 0 && !from->overrun; left--) {
        const int64_t row = take_number(from, 4);
        take_entry(self, row, self->cols == 1 ? 0 : take_number(from, 4));
    }
}

static void take_rows(block *self) {
    cursor *from = &self->bytes;
    (void)take_number(from, self->rows * self->cols > INT32_MAX ? 8 : 4);
    for (int64_t row = 0; row < self->rows && !from->overrun; row++)
        for (int64_t left = take_number(from, 4); left > 0 && !from->overrun; left--)
            take_entry(self, row, take_number(from, 4));
}

static void take_cells(block *self) {
    for (int64_t row = 0; row < self->rows && !self->bytes.overrun; row++)
        for (int64_t col = 0; col < self->cols && !self->bytes.overrun; col++)
            take_entry(self, row, col);
}

static ms_status read_block(reading_blocks *self, int64_t row, int64_t col, cursor value,
                            ms_error *error) {
    const ms_blocked_shape *shape = &self->shape;
    block found = {self, ms_times(ms_max(row, 1) - 1, shape->block_rows),
                   ms_times(ms_max(col, 1) - 1, shape->block_cols), .bytes = value};
    found.rows = take_number(&found.bytes, 4);
    found.cols = take_number(&found.bytes, 4);
    if (row < 1 || col < 1 || found.rows < 0 || found.cols < 0 ||
        found.rows != ms_min(shape->rows - found.top, shape->block_rows) ||
        found.cols != ms_min(shape->cols - found.left, shape->block_cols))
        return ms_fail(error, MS_ERROR_FORMAT, "it does not fit the shape in the .mtd file");
    const int64_t encoding = take_number(&found.bytes, 1);
    if (encoding == MS_BLOCK_TRIPLETS)
        take_triplets(&found);
    else if (encoding == MS_BLOCK_ROWS)
        take_rows(&found);
    else if (encoding == MS_BLOCK_CELLS && found.cols > 0)
        take_cells(&found);
    else if (encoding != MS_BLOCK_EMPTY && encoding != MS_BLOCK_CELLS)
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "it is of type %" PRId64 ", and matslice reads only the types 0 to 3",
                       encoding);
    return found.outside || found.bytes.overrun || found.bytes.at != found.bytes.end
               ? ms_fail(error, MS_ERROR_FORMAT, "it is damaged")
               : MS_OK;
}

static ms_status read_value(reading_blocks *self, int64_t row, int64_t col, ms_encoded value,
                            ms_error *error) {
    const int64_t key[] = {row, col};
    const int32_t earlier = self->seen.words;
    const int32_t number =
        ms_word_table_add(&self->seen, (ms_text){(const char *)key, (const char *)(key + 2)}, 1);
    if (number != earlier)
        return number < 0 ? ms_fail_no_memory(error)
                          : ms_fail(error, MS_ERROR_FORMAT, "it occurs twice");
    ms_byte_span decoded;
    MS_TRY(ms_decode_any(&self->decoder, value, &decoded, error));
    self->stored_bytes += value.span.bytes;
    self->decoded_bytes += decoded.bytes;
    MS_TRY(ms_check_expansion("the file", self->stored_bytes, self->decoded_bytes, error));
    return read_block(self, row, col, (cursor){decoded.data, decoded.data + decoded.bytes, false},
                      error);
}

static ms_status read_header(cursor *from, ms_codec_chain *codecs, ms_text *marker,
                             ms_error *error) {
    (void)take_bytes(from, strlen(MS_SEQUENCE_MAGIC));
    const ms_text keys = take_class(from), values = take_class(from);
    const bool compressed = take_number(from, 1), grouped = take_number(from, 1);
    const ms_text codec = compressed ? take_class(from) : ms_text_of("");
    const bool gzip = ms_text_is(codec, "GzipCodec");
    for (int64_t texts = 2 * take_number(from, 4); texts > 0 && !from->overrun; texts--)
        (void)take_class(from);
    *marker = take_bytes(from, MS_MARKER_BYTES);
    *codecs = (ms_codec_chain){compressed, {{.codec = gzip ? MS_CODEC_GZIP : MS_CODEC_ZLIB}}};
    if (from->overrun)
        return ms_fail(error, MS_ERROR_FORMAT, "its header is damaged or cut short");
    if (!ms_text_is(keys, "MatrixIndexes") || !ms_text_is(values, "MatrixBlock"))
        return ms_fail(error, MS_ERROR_UNSUPPORTED, "it holds %.*s, and not the blocks of a matrix",
                       MS_SHOWN(values));
    if (grouped || (compressed && !gzip && !ms_text_is(codec, "DeflateCodec") &&
                    !ms_text_is(codec, "DefaultCodec")))
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "it is compressed with %.*s%s; matslice reads deflate and gzip, by record",
                       MS_SHOWN(codec), grouped ? " in groups of records" : "");
    return MS_OK;
}

static bool take_marker(cursor *from, ms_text marker) {
    const ms_text found = take_bytes(from, MS_MARKER_BYTES);
    return !from->overrun && memcmp(found.begin, marker.begin, MS_MARKER_BYTES) == 0;
}

static ms_status read_part(ms_file_bytes *part, void *state, ms_error *error) {
    reading_blocks *self = state;
    if (!ms_bytes_begin_with(part, MS_SEQUENCE_MAGIC))
        return ms_fail(error, MS_ERROR_FORMAT, "it is not in SystemDS's binary format");
    cursor from = {part->data, part->data + part->size, false};
    ms_codec_chain codecs;
    ms_text marker;
    MS_TRY(read_header(&from, &codecs, &marker, error));
    while (from.at < from.end) {
        const int64_t offset = from.at - part->data, bytes = take_number(&from, 4);
        MS_TRY(ms_report_progress(self->observer, offset, part->size, error));
        if (bytes == -1 && take_marker(&from, marker))
            continue;
        const int64_t key_bytes = take_number(&from, 4), row = take_number(&from, 8),
                      col = take_number(&from, 8);
        const ms_text value = take_bytes(&from, bytes - MS_KEY_BYTES);
        if (from.overrun || key_bytes != MS_KEY_BYTES)
            return ms_fail(error, MS_ERROR_FORMAT,
                           "it is damaged or cut short, in the record at byte %" PRId64, offset);
        const ms_encoded encoded = {{value.begin, ms_text_length(value)}, &codecs, 0};
        const ms_status status = read_value(self, row, col, encoded, error);
        if (status != MS_OK) {
            ms_error_prefix(error, "block (%" PRId64 ", %" PRId64 "): ", row, col);
            return status;
        }
    }
    return MS_OK;
}

static ms_status add_size(ms_file_bytes *part, void *bytes, ms_error *error) {
    (void)error;
    *(int64_t *)bytes += part->size;
    return MS_OK;
}

static ms_status begin_dense(ms_store *store, int64_t cells, ms_contents *contents,
                             ms_error *error) {
    int64_t stored_bytes = 0;
    MS_TRY(ms_for_each_file_part(store, add_size, &stored_bytes, error));
    MS_TRY(ms_check_expansion("it", stored_bytes, ms_times(cells, sizeof(double)), error));
    if (!ms_buffer_resize(&contents->values, cells, sizeof(double)))
        return ms_fail_no_memory(error);
    memset(contents->values.data, 0, (size_t)contents->values.bytes);
    contents->kind = MS_READ_AS_DENSE;
    return MS_OK;
}

ms_status ms_blocks_read(ms_reading *reading, ms_blocked_shape shape, ms_contents *contents,
                         ms_error *error) {
    if (shape.rows < 0 || shape.cols < 0 || shape.block_rows < 1 || shape.block_cols < 1)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "its .mtd file must state rows, cols, rows_in_block and cols_in_block");
    const int64_t cells = ms_times(shape.rows, shape.cols);
    contents->kind = MS_READ_AS_COO;
    contents->rows = shape.rows;
    contents->cols = shape.cols;
    contents->dtype = MS_F64;
    contents->major_type = MS_I64;
    contents->minor_type = MS_I32;
    if ((double)shape.nnz >= DENSE_SHARE * (double)cells)
        MS_TRY(begin_dense(&reading->store, cells, contents, error));
    reading_blocks self = {.observer = &reading->observer, .shape = shape, .contents = contents};
    const ms_status status = ms_for_each_file_part(&reading->store, read_part, &self, error);
    ms_word_table_free(&self.seen);
    ms_decoder_free(&self.decoder);
    MS_TRY(status);
    return ms_check_stated_entries(self.entries, shape.nnz, error);
}

ms_status ms_blocks_refuse(ms_reading *reading, ms_contents *contents, ms_error *error) {
    (void)reading, (void)contents;
    return ms_fail(
        error, MS_ERROR_FORMAT,
        "it is in SystemDS's binary format, and the .mtd file with its shape is missing");
}
