#include "io/formats/hdf5/h5_items.h"

#include "io/store/limits.h"

#include <stdlib.h>

ms_item_type ms_h5_item_type(hid_t type) {
    const int bytes = (int)ms_min((int64_t)H5Tget_size(type), INT32_MAX);
    if (H5Tget_class(type) == H5T_STRING)
        return (ms_item_type){.kind = MS_STRINGS};
    char kind = ms_h5_kind(type);
    if (kind == 'b' && bytes == 1 && H5Tget_nmembers(type) == 2)
        return (ms_item_type){.kind = kind, .bytes = 1};
    if (kind == 'b') /* another enumeration */
        kind = H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i';
    const hid_t usual = kind == 'f' && bytes == 1 ? -1 : ms_h5_usual_type(kind, bytes);
    ms_h5_close(usual);
    return (ms_item_type){.kind = (char)(usual >= 0 ? kind : MS_OPAQUE), .bytes = bytes};
}

/* The strings that HDF5 has asked room for. Many items may refer to one long string, so each copy
 * counts against the limit on expansion. */
typedef struct {
    int64_t file_bytes, taken_bytes;
    ms_buffer pointers;
    ms_status status;
    ms_error *error;
} string_heap;

static void *allocate_string(size_t bytes, void *state) {
    string_heap *heap = state;
    heap->taken_bytes += (int64_t)bytes;
    if (heap->status == MS_OK)
        heap->status =
            ms_check_expansion("its names", heap->file_bytes, heap->taken_bytes, heap->error);
    void *string = heap->status == MS_OK && ms_buffer_room(&heap->pointers, sizeof string)
                       ? malloc(bytes)
                       : NULL;
    if (string)
        ms_buffer_add(&heap->pointers, &string, sizeof string);
    else if (heap->status == MS_OK)
        heap->status = ms_fail_no_memory(heap->error);
    return string;
}

static void leave_string(void *string, void *state) {
    (void)string, (void)state;
}

static void free_heap(string_heap *heap) {
    for (size_t k = 0; k < (size_t)heap->pointers.bytes / sizeof(void *); k++)
        free(((void **)heap->pointers.data)[k]);
    ms_buffer_free(&heap->pointers);
}

/* The type in which one item is to arrive. */
static hid_t item_type_in_memory(hid_t holder, const ms_array_part *part, ms_item_type type) {
    if (type.kind != MS_STRINGS)
        return ms_h5_usual_type((char)(type.kind == 'b' ? 'i' : type.kind), type.bytes);
    const hid_t stored = part ? H5Dget_type(holder) : H5Aget_type(holder);
    const hid_t string = part && part->node->records
                             ? H5Tget_member_type(stored, (unsigned)part->field)
                             : H5Tcopy(stored);
    ms_h5_close(stored);
    return string;
}

static bool read_part(hid_t dataset, const ms_array_part *part, hid_t item, string_heap *heap,
                      void *to) {
    const ms_node *node = part->node;
    const hid_t wanted = node->records ? H5Tcreate(H5T_COMPOUND, H5Tget_size(item)) : H5Tcopy(item);
    const hid_t properties = H5Pcreate(H5P_DATASET_XFER);
    hid_t in_memory = -1;
    const hid_t on_disk = ms_h5_select_rows(dataset, part->first, part->count, &in_memory);
    const bool done =
        (!node->records ||
         H5Tinsert(wanted, ms_node_field(node, part->field)->name, 0, item) >= 0) &&
        H5Pset_vlen_mem_manager(properties, allocate_string, heap, leave_string, NULL) >= 0 &&
        H5Dread(dataset, wanted, in_memory, on_disk, properties, to) >= 0;
    ms_h5_close(on_disk);
    ms_h5_close(in_memory);
    ms_h5_close(properties);
    ms_h5_close(wanted);
    return done;
}

/* `raw` has pointers, or else strings of a fixed size. */
static void add_strings(const ms_buffer *raw, int64_t size, bool varying, ms_buffer *names) {
    for (const char *at = raw->data; at < raw->data + raw->bytes; at += size) {
        const char *own = NULL;
        if (varying)
            memcpy((void *)&own, at, sizeof own);
        ms_buffer_add_name(names, varying ? ms_text_of(own ? own : "") : (ms_text){at, at + size});
    }
}

static ms_status read_raw(hid_t holder, const ms_array_part *part, hid_t item, int64_t count,
                          string_heap *heap, ms_buffer *raw) {
    if (!ms_buffer_resize(raw, count, ms_max((int64_t)H5Tget_size(item), 1)))
        return ms_fail_no_memory(heap->error);
    memset(raw->data, 0, (size_t)raw->bytes);
    if (count == 0 || (part ? read_part(holder, part, item, heap, raw->data)
                            : H5Aread(holder, item, raw->data) >= 0))
        return MS_OK;
    return heap->status != MS_OK ? heap->status : ms_h5_refuse_read(holder, heap->error);
}

ms_status ms_h5_read_items(hid_t holder, const ms_array_part *part, ms_item_list *items,
                           ms_error *error) {
    const bool strings = items->type.kind == MS_STRINGS;
    const hid_t item = item_type_in_memory(holder, part, items->type);
    const bool varying = H5Tis_variable_str(item) > 0;
    string_heap heap = {.file_bytes = part ? ms_h5_file_bytes(holder) : 0, .error = error};
    ms_buffer raw = {0}, names = {0};
    ms_status status =
        read_raw(holder, part, item, items->count, &heap, strings ? &raw : &items->numbers);
    if (status == MS_OK && strings) {
        add_strings(&raw, ms_max((int64_t)H5Tget_size(item), 1), varying, &names);
        for (int64_t k = 0; !part && varying && k < items->count; k++)
            (void)H5free_memory(((void **)raw.data)[k]);
        status = ms_names_adopt(&names, &items->strings, error);
    }
    free_heap(&heap);
    ms_buffer_free(&raw);
    ms_h5_close(item);
    return status;
}
