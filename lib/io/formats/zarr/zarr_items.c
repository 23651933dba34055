/* Each chunk that holds wanted rows is decoded whole, and its items are put in their places. */
#include "io/formats/zarr/zarr_items.h"

#include "io/formats/zarr/zarr_array.h"
#include "io/text/names.h"

typedef struct {
    const ms_zarr_layout *layout;
    ms_zarr_field field;
    const char *fill_text;
    int64_t begin[MS_MOST_AXES], end[MS_MOST_AXES]; /* the items that are wanted */
    int64_t corner[MS_MOST_AXES];                   /* the first of the chunk at hand */
    char *to; /* numbers, or for each string its offset in `text` */
    int to_width;
    ms_buffer text;  /* the strings as they were met, each with its zero */
    ms_buffer spans; /* an ms_text for each item of a chunk of strings that vary in size */
} assembly;

/* Steps a place on to the next in a box, the last axis fastest. Returns false after the last. */
static bool advance(int64_t *place, const int64_t *begin, const int64_t *end, int axes) {
    for (int axis = axes - 1; axis >= 0; axis--) {
        if (++place[axis] < end[axis])
            return true;
        place[axis] = begin[axis];
    }
    return false;
}

static bool take_number(ms_byte_span *rest, uint32_t *number) {
    if (rest->bytes < (int64_t)sizeof *number)
        return false;
    memcpy(number, rest->data, sizeof *number);
    *rest = (ms_byte_span){rest->data + sizeof *number, rest->bytes - (int64_t)sizeof *number};
    return true;
}

/* The codec vlen-utf8: the number of strings, and each behind its length. */
static ms_status find_strings(ms_byte_span rest, int64_t items, ms_buffer *spans, ms_error *error) {
    uint32_t count = 0, bytes = 0;
    bool whole = take_number(&rest, &count) && count == items;
    spans->bytes = 0;
    for (int64_t k = 0; whole && k < items; k++) {
        whole = take_number(&rest, &bytes) && bytes <= rest.bytes;
        if (!whole)
            break;
        ms_buffer_add(spans, &(ms_text){rest.data, rest.data + bytes}, sizeof(ms_text));
        rest = (ms_byte_span){rest.data + bytes, rest.bytes - bytes};
    }
    if (spans->failed)
        return ms_fail_no_memory(error);
    return whole ? MS_OK : ms_fail(error, MS_ERROR_FORMAT, "its strings are damaged or cut short");
}

/* Item k of a chunk, which is NULL if it is not stored. */
static void add_string(assembly *self, const char *chunk, int64_t k) {
    const ms_item_type type = self->field.type;
    if (!chunk || type.kind == MS_STRINGS) {
        ms_buffer_add_name(&self->text, chunk ? ((const ms_text *)self->spans.data)[k]
                                              : ms_text_of(self->fill_text));
        return;
    }
    const char *item = chunk + k * self->layout->item_bytes + self->field.offset;
    ms_text text = {item, item + type.bytes};
    if (type.kind == MS_ZARR_BYTES) {
        ms_buffer_add_name(&self->text, text);
        return;
    }
    text.end = item;
    while (text.end + 4 <= item + type.bytes && memcmp(text.end, "\0\0\0", 4) != 0)
        text.end += 4;
    (void)ms_buffer_add_recoded(&self->text, text, type.swapped ? "UTF-32BE" : "UTF-32LE", "UTF-8");
    ms_buffer_add_char(&self->text, '\0');
}

/* So many items of a chunk, from item `from` on and `step` apart, go to `to` and on. */
static void place_run(assembly *self, const char *chunk, int64_t from, int64_t step, int64_t count,
                      char *to) {
    const ms_zarr_layout *layout = self->layout;
    const int width = self->to_width;
    if (ms_zarr_is_text(self->field.type)) {
        for (int64_t k = 0; k < count; k++) {
            ((int64_t *)to)[k] = self->text.bytes;
            add_string(self, chunk, from + k * step);
        }
        return;
    }
    if (chunk && step * layout->item_bytes == width)
        memcpy(to, chunk + from * width, (size_t)(count * width));
    else
        for (int64_t k = 0; k < count; k++)
            memcpy(to + k * width,
                   chunk ? chunk + (from + k * step) * layout->item_bytes + self->field.offset
                         : layout->array.fill,
                   (size_t)width);
    if (chunk)
        ms_items_swap(self->field.type, to, count);
}

static ms_status place_chunk(ms_byte_span decoded, void *state, ms_error *error) {
    assembly *self = state;
    const ms_zarr_layout *layout = self->layout;
    const int axes = layout->axes, last = axes - 1;
    int64_t begin[MS_MOST_AXES], end[MS_MOST_AXES], place[MS_MOST_AXES], strides[MS_MOST_AXES];
    int64_t items = 1;
    for (int k = 0; k < axes; k++) {
        const int axis = layout->by_column ? k : last - k;
        strides[axis] = items;
        items = ms_times(items, layout->chunk[axis]);
        place[axis] = begin[axis] = ms_max(self->corner[axis], self->begin[axis]);
        end[axis] = ms_min(self->corner[axis] + layout->chunk[axis], self->end[axis]);
    }
    if (decoded.data && self->field.type.kind == MS_STRINGS)
        MS_TRY(find_strings(decoded, items, &self->spans, error));
    else if (decoded.data && decoded.bytes != ms_times(items, layout->item_bytes))
        return ms_fail_chunk_size(decoded.bytes, ms_times(items, layout->item_bytes), error);
    do {
        int64_t from = 0, to = 0;
        for (int axis = 0; axis < axes; axis++) {
            from += (place[axis] - self->corner[axis]) * strides[axis];
            to = to * (self->end[axis] - self->begin[axis]) + place[axis] - self->begin[axis];
        }
        place_run(self, decoded.data, from, strides[last], end[last] - begin[last],
                  self->to + to * self->to_width);
    } while (advance(place, begin, end, last));
    return MS_OK;
}

static ms_status place_chunks(assembly *self, ms_array *array, ms_error *error) {
    const ms_zarr_layout *layout = self->layout;
    int64_t begin[MS_MOST_AXES] = {0}, end[MS_MOST_AXES] = {0}, place[MS_MOST_AXES] = {0};
    for (int axis = 0; axis < layout->axes; axis++) {
        place[axis] = begin[axis] = self->begin[axis] / layout->chunk[axis];
        end[axis] = ms_divide_up(self->end[axis], layout->chunk[axis]);
    }
    do {
        for (int axis = 0; axis < layout->axes; axis++)
            self->corner[axis] = place[axis] * layout->chunk[axis];
        MS_TRY(ms_array_parse_chunk(array, ms_zarr_chunk_number(layout, place), place_chunk, self,
                                    error));
    } while (advance(place, begin, end, layout->axes));
    return MS_OK;
}

/* With one axis the strings were met in their order. */
static ms_status take_strings(assembly *self, ms_item_list *items, ms_error *error) {
    if (self->layout->axes == 1 || self->text.failed)
        return ms_names_adopt(&self->text, &items->strings, error);
    ms_buffer ordered = {0};
    for (int64_t k = 0; k < items->count; k++)
        ms_buffer_add_name(&ordered, ms_text_of(self->text.data + ((const int64_t *)self->to)[k]));
    return ms_names_adopt(&ordered, &items->strings, error);
}

static ms_status assemble(assembly *self, ms_array *array, ms_item_list *items, ms_error *error) {
    const bool strings = items->type.kind == MS_STRINGS;
    self->to_width = strings ? (int)sizeof(int64_t) : items->type.bytes;
    if (!(self->to = ms_buffer_resize(&items->numbers, items->count, self->to_width)))
        return ms_fail_no_memory(error);
    MS_TRY(items->count > 0 ? place_chunks(self, array, error) : MS_OK);
    MS_TRY(strings ? take_strings(self, items, error) : MS_OK);
    if (strings)
        ms_buffer_free(&items->numbers);
    return MS_OK;
}

ms_status ms_zarr_read_items(const ms_zarr_node *node, const ms_array_part *part,
                             ms_item_list *items, ms_error *error) {
    ms_zarr_layout layout;
    ms_array *array = NULL;
    MS_TRY(ms_zarr_chunks_open(node, &layout, &array, error));
    assembly self = {.layout = &layout,
                     .field = ms_zarr_field_at(node, part->field),
                     .fill_text = layout.records
                                      ? ""
                                      : ms_json_text(ms_json_member(node->metadata, "fill_value"))};
    self.field.type.swapped |= layout.big_endian && self.field.type.bytes > 1;
    memcpy(self.end, layout.shape, sizeof self.end);
    self.begin[0] = part->first;
    self.end[0] = part->first + part->count;
    const ms_status status = assemble(&self, array, items, error);
    ms_buffer_free(&self.text);
    ms_buffer_free(&self.spans);
    ms_array_close(array);
    return status;
}
