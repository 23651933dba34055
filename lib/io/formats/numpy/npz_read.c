/* Zip files of .npy arrays: SciPy's sparse matrices, and NumPy's own dense ones. */
#include "base/arrays.h"
#include "base/threads.h"
#include "io/formats/formats.h"
#include "io/formats/numpy/npy.h"
#include "io/store/limits.h"

enum { FORMAT, SHAPE, DATA, INDICES, INDPTR, ROW, COL, COORDS, OFFSETS, PARTS };
static const char *const part_names[PARTS] = {"format", "shape", "data",   "indices", "indptr",
                                              "row",    "col",   "coords", "offsets"};

/* The buffer holds its values, without the header. */
typedef struct {
    ms_npy npy;
    ms_buffer buffer;
    ms_dtype dtype;
    bool found;
} array;

static ms_status unwrap(array *part, ms_error *error) {
    MS_TRY(ms_npy_parse((ms_text){part->buffer.data, part->buffer.data + part->buffer.bytes},
                        &part->npy, error));
    const ms_npy *npy = &part->npy;
    part->buffer.bytes = npy->count * npy->item_bytes;
    memmove(part->buffer.data, part->buffer.data + npy->data_offset, (size_t)part->buffer.bytes);
    if (npy->kind == 'S' || npy->kind == 'U')
        return MS_OK;
    MS_TRY(ms_type_holding(npy->kind, npy->item_bytes, &part->dtype, error));
    if (!ms_buffer_resize(&part->buffer, npy->count, ms_width(part->dtype)))
        return ms_fail_no_memory(error);
    return ms_npy_convert(npy, part->dtype, part->buffer.data, npy->count, error);
}

static ms_status extract(const ms_store *store, const char *name, array *part, ms_error *error) {
    ms_buffer entry = {0};
    ms_file_bytes bytes = {0};
    ms_buffer_printf(&entry, "%s.npy", name);
    ms_status status =
        entry.failed ? ms_fail_no_memory(error) : ms_store_read(store, entry.data, &bytes, error);
    ms_buffer_free(&entry);
    part->buffer = bytes.own; /* which is all that the bytes of a zip file's entry hold */
    if (status == MS_OK)
        status = unwrap(part, error);
    if (status != MS_OK)
        ms_error_prefix(error, "%s.npy: ", name);
    return status;
}

static ms_buffer take(array *part) {
    const ms_buffer buffer = part->buffer;
    part->buffer = (ms_buffer){0};
    return buffer;
}

static int64_t index_at(const array *part, int64_t k) {
    return ms_index_load(part->buffer.data, ms_width(part->dtype), k);
}

static ms_status require_indices(const array *parts, int which, int64_t count, ms_error *error) {
    const array *part = &parts[which];
    if ((part->dtype != MS_I32 && part->dtype != MS_I64) ||
        (count >= 0 && part->npy.count != count))
        return ms_fail(error, MS_ERROR_FORMAT,
                       "%s.npy is missing, or does not fit the other arrays", part_names[which]);
    return MS_OK;
}

static ms_status take_indices(array *parts, int major, int64_t major_count, int minor,
                              ms_contents *contents, ms_error *error) {
    MS_TRY(require_indices(parts, major, major_count, error));
    MS_TRY(require_indices(parts, minor, parts[DATA].npy.count, error));
    contents->major_type = parts[major].dtype;
    contents->minor_type = parts[minor].dtype;
    contents->major = take(&parts[major]);
    contents->minor = take(&parts[minor]);
    contents->values = take(&parts[DATA]);
    return MS_OK;
}

/* For the layouts that have no arrays like ours. `k` is the value's place in `data`. */
static void add_entry(ms_contents *contents, int64_t row, int64_t column, const array *data,
                      int64_t k) {
    ms_buffer_add_index(&contents->major, 8, row);
    ms_buffer_add_index(&contents->minor, 8, column);
    ms_buffer_add(&contents->values, data->buffer.data + k * ms_width(data->dtype),
                  ms_width(data->dtype));
}

/* The place of an element of an array of two or three axes. */
static int64_t place_of(const ms_npy *npy, int64_t a, int64_t b, int64_t c) {
    const int64_t depth = npy->axes == 3 ? npy->shape[2] : 1;
    return npy->fortran ? a + npy->shape[0] * (b + npy->shape[1] * c)
                        : (a * npy->shape[1] + b) * depth + c;
}

static ms_status spread_coords(const array *parts, ms_contents *contents, ms_error *error) {
    const int64_t count = parts[DATA].npy.count;
    const array *coords = &parts[COORDS];
    MS_TRY(require_indices(parts, COORDS, 2 * count, error));
    for (int64_t k = 0; k < count; k++)
        add_entry(contents, index_at(coords, coords->npy.fortran ? 2 * k : k),
                  index_at(coords, coords->npy.fortran ? 2 * k + 1 : count + k), &parts[DATA], k);
    return MS_OK;
}

static ms_status spread_diagonals(const array *parts, ms_contents *contents, ms_error *error) {
    const array *data = &parts[DATA];
    MS_TRY(require_indices(parts, OFFSETS, data->npy.axes == 2 ? data->npy.shape[0] : INT64_MAX,
                           error));
    for (int64_t diagonal = 0; diagonal < data->npy.shape[0]; diagonal++) {
        const int64_t offset =
            ms_clamp(index_at(&parts[OFFSETS], diagonal), -MS_TOO_LARGE, MS_TOO_LARGE);
        for (int64_t column = ms_max(offset, 0);
             column < ms_min(ms_min(data->npy.shape[1], contents->cols), contents->rows + offset);
             column++) {
            const int64_t k = place_of(&data->npy, diagonal, column, 0);
            if (ms_value_load(data->buffer.data, data->dtype, k) != 0)
                add_entry(contents, column - offset, column, data, k);
        }
    }
    return MS_OK;
}

static ms_status spread_blocks(const array *parts, ms_contents *contents, ms_error *error) {
    const array *data = &parts[DATA];
    const int64_t blocks = data->npy.shape[0], height = data->npy.shape[1],
                  width = data->npy.shape[2];
    MS_TRY(require_indices(
        parts, INDPTR, data->npy.axes == 3 && height > 0 ? contents->rows / height + 1 : INT64_MAX,
        error));
    MS_TRY(require_indices(parts, INDICES, blocks, error));
    for (int64_t band = 0, block = 0; band < contents->rows / height; band++) {
        if (index_at(&parts[INDPTR], band) != block || index_at(&parts[INDPTR], band + 1) > blocks)
            return ms_fail(error, MS_ERROR_FORMAT,
                           "the offsets in indptr.npy do not rise to the number of blocks");
        for (; block < index_at(&parts[INDPTR], band + 1); block++)
            for (int64_t cell = 0; cell < height * width; cell++)
                add_entry(
                    contents, band * height + cell / width,
                    ms_times(ms_clamp(index_at(&parts[INDICES], block), -1, MS_MAX_COLS), width) +
                        cell % width,
                    data, place_of(&data->npy, block, cell / width, cell % width));
    }
    return MS_OK;
}

static bool is_layout(const array *format, const char *name) {
    char letters[8] = "";
    for (int64_t k = 0, count = 0; k < format->buffer.bytes && count + 1 < (int64_t)sizeof letters;
         k++)
        if (format->buffer.data[k])
            letters[count++] = format->buffer.data[k];
    return strcmp(letters, name) == 0;
}

/* A sparse vector is a column, as a dense one is. SciPy saves it as COO, or as one row of CSR. */
static ms_status assemble_vector(array *parts, ms_contents *contents, ms_error *error) {
    const int which = parts[COORDS].found ? COORDS : parts[INDICES].found ? INDICES : COL;
    const int64_t count = parts[DATA].npy.count;
    MS_TRY(require_indices(parts, which, count, error));
    contents->kind = MS_READ_AS_COO;
    for (int64_t k = 0; k < count; k++)
        add_entry(contents, index_at(&parts[which], k), 0, &parts[DATA], k);
    return MS_OK;
}

static ms_status assemble(array *parts, ms_contents *contents, ms_error *error) {
    MS_TRY(require_indices(parts, SHAPE, -1, error));
    const bool vector = parts[SHAPE].npy.count == 1;
    if (!vector && parts[SHAPE].npy.count != 2)
        return ms_fail(error, MS_ERROR_SHAPE, "it has %" PRId64 " dimensions, and a matrix has two",
                       parts[SHAPE].npy.count);
    if (!parts[DATA].dtype)
        return ms_fail(error, MS_ERROR_FORMAT, "data.npy is missing, or holds no numbers");
    const array *format = &parts[FORMAT];
    const int64_t shape[] = {index_at(&parts[SHAPE], 0), vector ? 1 : index_at(&parts[SHAPE], 1)};
    MS_TRY(ms_shape_check(shape[0], shape[1], error));
    contents->transposed = !vector && is_layout(format, "csc");
    contents->rows = shape[contents->transposed];
    contents->cols = shape[!contents->transposed];
    contents->dtype = parts[DATA].dtype;
    contents->boolean = parts[DATA].npy.kind == 'b';
    contents->kind =
        contents->transposed || is_layout(format, "csr") ? MS_READ_AS_CSR : MS_READ_AS_COO;
    contents->major_type = contents->minor_type = MS_I64;
    if (vector)
        return assemble_vector(parts, contents, error);
    if (contents->kind == MS_READ_AS_CSR)
        return take_indices(parts, INDPTR, contents->rows + 1, INDICES, contents, error);
    if (is_layout(format, "coo"))
        return parts[COORDS].found
                   ? spread_coords(parts, contents, error)
                   : take_indices(parts, ROW, parts[DATA].npy.count, COL, contents, error);
    if (is_layout(format, "dia"))
        return spread_diagonals(parts, contents, error);
    if (is_layout(format, "bsr"))
        return spread_blocks(parts, contents, error);
    return ms_fail(error, MS_ERROR_FORMAT, "format.npy names no sparse layout of SciPy's");
}

typedef struct {
    const ms_store *store;
    array *parts;
    ms_status *statuses;
    ms_error *errors;
} extraction;

static void extract_parts(const void *state, ms_share share) {
    const extraction *self = state;
    for (int64_t k = share.first; k < share.end; k++)
        if (self->parts[k].found)
            self->statuses[k] =
                extract(self->store, part_names[k], &self->parts[k], &self->errors[k]);
}

static ms_status read_sparse(const ms_reading *reading, array parts[PARTS], ms_contents *contents,
                             ms_error *error) {
    ms_status statuses[PARTS] = {MS_OK}, status = MS_OK;
    ms_error errors[PARTS];
    ms_parallel_for(PARTS, reading->store.bytes.size > MS_MIB ? 1 : PARTS, extract_parts,
                    &(extraction){&reading->store, parts, statuses, errors});
    for (int k = 0; k < PARTS && status == MS_OK; k++)
        if (statuses[k] != MS_OK)
            status = ms_fail(error, statuses[k], "%s", errors[k].message);
    if (status == MS_OK)
        status = assemble(parts, contents, error);
    for (int k = 0; k < PARTS; k++)
        ms_buffer_free(&parts[k].buffer);
    return status;
}

typedef struct {
    ms_contents *contents;
    array parts[PARTS];
    int64_t bytes;
    bool has_others, is_workbook; /* from the entries that are no arrays */
} listing;

static ms_status note_array(const char *entry, int64_t bytes, void *state, ms_error *error) {
    (void)error;
    listing *all = state;
    if (!ms_path_ends_with(entry, ".npy")) {
        all->has_others = true;
        ms_contents_note_unwritable(all->contents, "its %.80s", entry);
        all->is_workbook |= strcmp(entry, "xl/workbook.xml") == 0;
        return MS_OK;
    }
    const ms_text name = {entry, entry + strlen(entry) - strlen(".npy")};
    ms_buffer_add_name(&all->contents->members, name);
    all->bytes = ms_min(all->bytes + bytes, MS_TOO_LARGE);
    int k = 0;
    while (k < PARTS && !ms_text_is(name, part_names[k]))
        k++;
    if (k < PARTS)
        all->parts[k].found = true;
    else if (!ms_text_is(name, "_is_array")) /* which SciPy adds to its parts */
        ms_contents_note_unwritable(all->contents, "the array %.*s", MS_SHOWN(name));
    return MS_OK;
}

ms_status ms_npz_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    listing all = {.contents = contents};
    MS_TRY(ms_store_for_each(&reading->store, note_array, &all, error));
    if (contents->members.bytes == 0)
        return ms_fail(error, MS_ERROR_FORMAT, "%s",
                       all.is_workbook  ? "it is an Excel workbook: save the sheet as CSV"
                       : all.has_others ? "it is a zip file with no .npy arrays: unpack it, and "
                                          "open the file or the folder that it holds"
                                        : "it is not a whole zip file of .npy arrays");
    if (all.parts[FORMAT].found && all.parts[SHAPE].found) {
        ms_buffer_free(&contents->members);
        MS_TRY(ms_check_expansion("it", reading->store.bytes.stored_size, all.bytes, error));
        return read_sparse(reading, all.parts, contents, error);
    }
    MS_TRY(ms_contents_choose(contents, reading->member, NULL, error));
    ms_contents_note_unwritable(contents, "the array %.40s", contents->members.data);
    array dense = {0};
    const ms_status status = extract(&reading->store, contents->members.data, &dense, error);
    contents->kind = MS_READ_AS_DENSE;
    contents->values = dense.buffer;
    return status == MS_OK ? ms_npy_describe(&dense.npy, contents, error) : status;
}
