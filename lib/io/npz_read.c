/* Zip files of .npy arrays: SciPy's sparse matrices, and NumPy's own dense ones. */
#include "base/arrays.h"
#include "io/allowance.h"
#include "io/formats.h"
#include "io/npy.h"

#include <archive.h>
#include <archive_entry.h>

enum { FORMAT, SHAPE, DATA, INDICES, INDPTR, ROW, COL, COORDS, OFFSETS, PARTS };
static const char *const part_names[PARTS] = {"format", "shape", "data",   "indices", "indptr",
                                              "row",    "col",   "coords", "offsets"};

/* The heap holds its values, without the header. */
typedef struct {
    ms_npy npy;
    ms_heap heap;
    ms_dtype dtype;
    bool found;
} array;

static struct archive *open_zip(const ms_bytes_in *bytes) {
    struct archive *zip = archive_read_new();
    if (zip && (archive_read_support_format_zip_seekable(zip) != ARCHIVE_OK ||
                archive_read_open_memory(zip, bytes->data, (size_t)bytes->size) != ARCHIVE_OK)) {
        (void)archive_read_free(zip);
        return NULL;
    }
    return zip;
}

/* Steps to the next array, and gives its name without ".npy". */
static bool next_array(struct archive *zip, struct archive_entry **entry, ms_text *name) {
    for (int result = 0; zip && ((result = archive_read_next_header(zip, entry)) == ARCHIVE_OK ||
                                 result == ARCHIVE_WARN);) {
        const char *path = archive_entry_pathname(*entry);
        if (path && ms_path_ends_with(path, ".npy")) {
            *name = (ms_text){path, path + strlen(path) - strlen(".npy")};
            return true;
        }
    }
    return false;
}

/* What the zip file's directory claims. */
static int64_t size_of(struct archive_entry *entry) {
    return ms_clamp(archive_entry_size(entry), 0, MS_TOO_LARGE);
}

static ms_status inflate_entry(struct archive *zip, int64_t size, ms_heap *heap, ms_error *error) {
    if (!ms_heap_room(heap, size + 1))
        return ms_fail_no_memory(error);
    la_ssize_t got = 0; /* the read that finds the end also checks the CRC */
    while ((got = archive_read_data(zip, heap->data + heap->bytes,
                                    (size_t)(size + 1 - heap->bytes))) > 0)
        heap->bytes += got;
    return got == 0 && heap->bytes == size
               ? MS_OK
               : ms_fail(error, MS_ERROR_FORMAT, "its compressed data is damaged");
}

static ms_status unwrap(array *part, ms_error *error) {
    MS_TRY(ms_npy_parse((ms_text){part->heap.data, part->heap.data + part->heap.bytes}, &part->npy,
                        error));
    const ms_npy *npy = &part->npy;
    part->heap.bytes = npy->count * npy->item_bytes;
    memmove(part->heap.data, part->heap.data + npy->data_offset, (size_t)part->heap.bytes);
    if (npy->kind == 'S' || npy->kind == 'U')
        return MS_OK;
    MS_TRY(ms_type_holding(npy->kind, npy->item_bytes, &part->dtype, error));
    if (!ms_heap_resize(&part->heap, npy->count, ms_width(part->dtype)))
        return ms_fail_no_memory(error);
    return ms_npy_convert(npy, part->dtype, part->heap.data, npy->count, error);
}

/* Each call has its own reader, so that several arrays can be inflated at once. */
static ms_status extract(const ms_bytes_in *bytes, const char *wanted, array *part,
                         ms_error *error) {
    struct archive *zip = open_zip(bytes);
    struct archive_entry *entry = NULL;
    ms_text name;
    while (!part->found && next_array(zip, &entry, &name))
        part->found = ms_text_is(name, wanted) && memcmp(name.begin, wanted, strlen(wanted)) == 0;
    ms_status status =
        part->found ? ms_check_expansion("the file", bytes->stored_size, size_of(entry), error)
                    : MS_OK;
    if (status == MS_OK && part->found)
        status = inflate_entry(zip, size_of(entry), &part->heap, error);
    (void)archive_read_free(zip);
    if (status == MS_OK && part->found)
        status = unwrap(part, error);
    if (status != MS_OK)
        ms_error_prefix(error, "%s.npy: ", wanted);
    return status;
}

static ms_heap take(array *part) {
    const ms_heap heap = part->heap;
    part->heap = (ms_heap){0};
    return heap;
}

static int64_t index_at(const array *part, int64_t k) {
    return ms_index_load(part->heap.data, ms_width(part->dtype), k);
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
    ms_heap_add_index(&contents->major, 8, row);
    ms_heap_add_index(&contents->minor, 8, column);
    ms_heap_add(&contents->values, data->heap.data + k * ms_width(data->dtype),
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
            if (ms_value_load(data->heap.data, data->dtype, k) != 0)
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
    for (int64_t k = 0, count = 0; k < format->heap.bytes && count + 1 < (int64_t)sizeof letters;
         k++)
        if (format->heap.data[k])
            letters[count++] = format->heap.data[k];
    return strcmp(letters, name) == 0;
}

static ms_status assemble(array *parts, ms_contents *contents, ms_error *error) {
    MS_TRY(require_indices(parts, SHAPE, -1, error));
    if (parts[SHAPE].npy.count != 2)
        return ms_fail(error, MS_ERROR_SHAPE, "it has %" PRId64 " dimensions, and a matrix has two",
                       parts[SHAPE].npy.count);
    if (!parts[DATA].dtype)
        return ms_fail(error, MS_ERROR_FORMAT, "data.npy is missing, or holds no numbers");
    const array *format = &parts[FORMAT];
    MS_TRY(ms_shape_check(index_at(&parts[SHAPE], 0), index_at(&parts[SHAPE], 1), error));
    contents->turned = is_layout(format, "csc");
    contents->rows = index_at(&parts[SHAPE], contents->turned);
    contents->cols = index_at(&parts[SHAPE], !contents->turned);
    contents->dtype = parts[DATA].dtype;
    contents->boolean = parts[DATA].npy.kind == 'b';
    contents->holding = contents->turned || is_layout(format, "csr") ? MS_HELD_CSR : MS_HELD_COO;
    contents->major_type = contents->minor_type = MS_I64;
    if (contents->holding == MS_HELD_CSR)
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

static ms_status read_sparse(const ms_reading *reading, ms_contents *contents, ms_error *error) {
    array parts[PARTS] = {0};
    ms_status statuses[PARTS], status = MS_OK;
    ms_error errors[PARTS];
#pragma omp parallel for schedule(dynamic) if (reading->bytes.size > MS_MIB)
    for (int k = 0; k < PARTS; k++)
        statuses[k] = extract(&reading->bytes, part_names[k], &parts[k], &errors[k]);
    for (int k = 0; k < PARTS && status == MS_OK; k++)
        if (statuses[k] != MS_OK)
            status = ms_fail(error, statuses[k], "%s", errors[k].message);
    if (status == MS_OK)
        status = assemble(parts, contents, error);
    for (int k = 0; k < PARTS; k++)
        ms_heap_free(&parts[k].heap);
    return status;
}

/* Whether it is one of the arrays in which SciPy keeps a sparse matrix. */
static bool is_part(ms_text name) {
    bool found = ms_text_is(name, "_is_array");
    for (int k = 0; k < PARTS; k++)
        found |= ms_text_is(name, part_names[k]);
    return found;
}

ms_status ms_npz_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    struct archive *zip = open_zip(&reading->bytes);
    struct archive_entry *entry = NULL;
    int marks = 0;
    int64_t all_bytes = 0;
    for (ms_text name; next_array(zip, &entry, &name);) {
        ms_heap_add_name(&contents->members, name);
        all_bytes = ms_min(all_bytes + size_of(entry), MS_TOO_LARGE);
        marks += ms_text_is(name, "format") || ms_text_is(name, "shape");
        if (!is_part(name))
            ms_contents_note_unkept(contents, "the array %.*s", MS_SHOWN(name));
    }
    (void)archive_read_free(zip);
    if (contents->members.bytes == 0)
        return ms_fail(error, MS_ERROR_FORMAT, "it is not a whole zip file of .npy arrays");
    if (marks == 2) {
        ms_heap_free(&contents->members);
        MS_TRY(ms_check_expansion("it", reading->bytes.stored_size, all_bytes, error));
        return read_sparse(reading, contents, error);
    }
    MS_TRY(ms_contents_choose(contents, reading->member, NULL, error));
    ms_contents_note_unkept(contents, "the array %.40s", contents->members.data);
    array dense = {0};
    const ms_status status = extract(&reading->bytes, contents->members.data, &dense, error);
    contents->holding = MS_HELD_DENSE;
    contents->values = dense.heap;
    return status == MS_OK ? ms_npy_describe(&dense.npy, contents, error) : status;
}
