#include "io/formats/numpy/npy_header.h"

#include "io/formats/contents.h"
#include "io/text/numbers.h"

enum { MAGIC_BYTES = 6, HEADER_ALIGNMENT = 64 };

/* What follows `key` and its colon in the header, which is a Python dictionary. */
static ms_text value_of(ms_text header, const char *key) {
    const char *found = memmem(header.begin, (size_t)ms_text_length(header), key, strlen(key));
    ms_text rest = {found ? found : header.end, header.end};
    (void)ms_text_take_until(&rest, ':');
    return ms_text_trim(rest);
}

static bool parse_descr(ms_text value, ms_npy *npy) {
    if (!ms_text_is_empty(value) && *value.begin == '[') {
        npy->kind = 'V'; /* records */
        return true;
    }
    if (ms_text_length(value) < 4 || !strchr("'\"", *value.begin))
        return false;
    const char quote = *value.begin++;
    npy->swapped = *value.begin == '>';
    value.begin += strchr("<>|=", *value.begin) != NULL;
    npy->kind = *value.begin++;
    int64_t size = 0;
    if (ms_index_read(ms_text_take_until(&value, quote), &size) && size > 0 && size < INT32_MAX / 4)
        npy->item_bytes = (int)(npy->kind == 'U' ? 4 * size : size);
    return true;
}

static bool parse_shape(ms_text value, ms_npy *npy) {
    if (ms_text_is_empty(value) || *value.begin++ != '(')
        return false;
    npy->count = 1;
    for (ms_text list = ms_text_trim(ms_text_take_until(&value, ')')); !ms_text_is_empty(list);
         npy->axes++) {
        ms_text item = ms_text_take_until(&list, ',');
        int64_t length = 0;
        if (!ms_index_read(ms_text_trim(ms_text_take_until(&item, 'L')), &length) || length < 0)
            return false;
        npy->shape[ms_min(npy->axes, MS_NPY_MOST_AXES - 1)] = length;
        npy->count = ms_times(npy->count, length);
    }
    return true;
}

ms_status ms_npy_parse(ms_text file, ms_npy *npy, ms_error *error) {
    *npy = (ms_npy){0};
    const int64_t size = ms_text_length(file);
    if (size < MAGIC_BYTES + 6 || memcmp(file.begin, "\x93NUMPY", MAGIC_BYTES) != 0)
        return ms_fail(error, MS_ERROR_FORMAT, "it does not begin as a .npy file does");
    const int length_bytes = file.begin[MAGIC_BYTES] == 1 ? 2 : 4;
    uint32_t length = 0;
    memcpy(&length, file.begin + MAGIC_BYTES + 2, (size_t)length_bytes);
    npy->data_offset = MAGIC_BYTES + 2 + length_bytes + (int64_t)length;
    const ms_text header = {file.begin + MAGIC_BYTES + 2 + length_bytes,
                            file.begin + ms_min(npy->data_offset, size)};
    const ms_text order = value_of(header, "fortran_order");
    if (npy->data_offset > size || ms_text_is_empty(order) ||
        !parse_descr(value_of(header, "descr"), npy) ||
        !parse_shape(value_of(header, "shape"), npy))
        return ms_fail(error, MS_ERROR_FORMAT, "its .npy header is damaged");
    npy->fortran = *order.begin == 'T';
    const int64_t needed = ms_times(npy->count, npy->item_bytes);
    if (needed > size - npy->data_offset)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it is cut short: its header calls for %" PRId64
                       " bytes of data, and it has %" PRId64,
                       needed, size - npy->data_offset);
    return MS_OK;
}

ms_status ms_type_holding(char kind, int item_bytes, ms_dtype *dtype, ms_error *error) {
    static const struct {
        char kind;
        int item_bytes;
        ms_dtype dtype;
    } types[] = {{'f', 8, MS_F64}, {'f', 4, MS_F32}, {'f', 2, MS_F16}, {'i', 8, MS_I64},
                 {'i', 4, MS_I32}, {'i', 2, MS_I32}, {'i', 1, MS_I32}, {'u', 8, MS_I64},
                 {'u', 4, MS_I64}, {'u', 2, MS_U16}, {'u', 1, MS_U8},  {'b', 1, MS_U8}};
    for (size_t k = 0; k < sizeof types / sizeof *types; k++) {
        if (types[k].kind == kind && types[k].item_bytes == item_bytes) {
            *dtype = types[k].dtype;
            return MS_OK;
        }
    }
    if (kind == 'c')
        return ms_refuse_complex(error);
    if (kind == 'O' || kind == 'V')
        return ms_fail(error, MS_ERROR_TYPE, "its values are %s: save them as an array of numbers",
                       kind == 'O' ? "Python objects" : "records");
    return ms_fail(error, MS_ERROR_TYPE,
                   "its values, of type %c%d, are not numbers that matslice can hold", kind,
                   item_bytes);
}

ms_status ms_npy_convert(const ms_npy *npy, ms_dtype dtype, void *values, int64_t count,
                         ms_error *error) {
    const int from = npy->item_bytes, to = ms_width(dtype), spare_bits = 64 - 8 * from;
    if (from == to && !npy->swapped && !(npy->kind == 'u' && from == 8))
        return MS_OK;
    for (int64_t k = count - 1; k >= 0; k--) { /* from the end, since values may widen */
        uint64_t bits = ms_bits_load(values, from, k);
        if (npy->swapped)
            bits = __builtin_bswap64(bits) >> spare_bits;
        if (npy->kind == 'u' && bits > INT64_MAX)
            return ms_fail(error, MS_ERROR_TYPE, "the value %" PRIu64 " does not fit i64", bits);
        ms_bits_store(values, to, k,
                      npy->kind == 'i' ? (uint64_t)((int64_t)(bits << spare_bits) >> spare_bits)
                                       : bits);
    }
    return MS_OK;
}

const char *ms_npy_descr(ms_dtype dtype) {
    static const char *const descrs[] = {
        [MS_F64] = "<f8", [MS_F32] = "<f4", [MS_F16] = "<f2", [MS_I64] = "<i8",
        [MS_I32] = "<i4", [MS_U16] = "<u2", [MS_U8] = "|u1"};
    return descrs[dtype];
}

void ms_npy_add_header(ms_buffer *buffer, const char *descr, int axes, const int64_t *shape) {
    ms_buffer_add(buffer, "\x93NUMPY\1\0\0\0", MAGIC_BYTES + 4);
    ms_buffer_add_text(buffer, "{'descr': '");
    ms_buffer_add_text(buffer, descr);
    ms_buffer_add_text(buffer, "', 'fortran_order': False, 'shape': (");
    for (int k = 0; k < axes; k++) {
        ms_buffer_add_integer(buffer, shape[k]);
        ms_buffer_add_text(buffer, k + 1 < axes ? ", " : axes == 1 ? "," : "");
    }
    ms_buffer_add_text(buffer, "), }");
    while (!buffer->failed && (buffer->bytes + 1) % HEADER_ALIGNMENT != 0)
        ms_buffer_add_char(buffer, ' ');
    ms_buffer_add_char(buffer, '\n');
    if (!buffer->failed)
        ms_index_store(buffer->data + MAGIC_BYTES + 2, 2, 0, buffer->bytes - MAGIC_BYTES - 4);
}
