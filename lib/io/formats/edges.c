/* Edge lists, as SNAP and GAP publish them: a line for each edge, with its two vertices and perhaps
 * a weight. */
#include "io/formats/formats.h"
#include "io/formats/triplets.h"

#include <stdio.h>

static bool is_comment(ms_text line) {
    line = ms_text_trim(line);
    return ms_text_is_empty(line) || *line.begin == '#' || *line.begin == '%';
}

/* Takes lines off `rest` until one is no remark, which it leaves there and returns. */
static ms_text first_entry(ms_text *rest) {
    for (ms_text ahead = *rest; !ms_text_is_empty(ahead); *rest = ahead) {
        const ms_text line = ms_text_take_until(&ahead, '\n');
        if (!is_comment(line))
            return line;
    }
    return *rest;
}

/* What ends the first field, if it is not a blank. */
static char separator_of(ms_text line) {
    const ms_text word = ms_text_take_word(&line);
    return (char)(ms_text_find(word, ';') ? ';' : ms_text_find(word, ',') ? ',' : '\0');
}

/* Counts the fields before any comment, and how many of them are numbers. */
static int count_fields(ms_text line, char separator, int *numbers) {
    int count = 0;
    ms_number number;
    *numbers = 0;
    line = ms_text_take_until(&line, '#');
    for (ms_text field; count < 1000 && !ms_text_is_empty(field = ms_take_field(&line, separator));
         count++)
        *numbers += ms_number_read(field, &number);
    return count;
}

/* SNAP begins a file with "# Nodes: 7115 Edges: 103689". 0 if it does not. */
static int64_t stated_edges(ms_text remarks) {
    int64_t count = 0;
    while (!ms_text_is_empty(remarks)) {
        ms_text line = ms_text_take_until(&remarks, '\n');
        while (!ms_text_is_empty(line))
            if (ms_text_is(ms_text_take_word(&line), "Edges:") &&
                ms_index_read(ms_text_take_word(&line), &count))
                return count;
    }
    return 0;
}

static bool is_snap_header(ms_text line) {
    (void)ms_text_take_until(&line, '#');
    const ms_text topic = ms_text_take_word(&line);
    return ms_text_is(topic, "Nodes:") || ms_text_is(topic, "FromNodeId");
}

bool ms_edges_probe(const ms_store *store) {
    return ms_lines_begin_like(&store->bytes, is_snap_header);
}

ms_status ms_edges_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    const ms_read_options *options = &reading->options;
    ms_text rest = ms_text_in(&reading->store.bytes), line = first_entry(&rest);
    int numbers = 0;
    if (count_fields(line, separator_of(line), &numbers) >= 2 && numbers == 0) {
        (void)ms_text_take_until(&rest, '\n'); /* the titles of the columns */
        line = first_entry(&rest);
    }
    const int fields = count_fields(line, separator_of(line), &numbers);
    if (fields > 3 && options->format != MS_FORMAT_EDGES && !options->bipartite)
        return ms_error_on_line(
            &reading->store.bytes, line.begin,
            ms_fail(error, MS_ERROR_FORMAT,
                    "an edge has two vertices and perhaps a weight, not %d fields: "
                    "--format edges ignores the rest, and --format csv reads a table",
                    fields),
            error);
    if (options->cols > MS_MAX_COLS)
        return ms_fail(error, MS_ERROR_SHAPE, "a graph has fewer than 2^31 vertices");
    const int64_t vertices = options->cols > 0 ? options->cols : -1;
    const ms_triplet_rules rules = {.rows = options->bipartite ? -1 : vertices,
                                    .cols = vertices,
                                    .square = !options->bipartite,
                                    .pattern = fields < 3,
                                    .from_zero = options->base != MS_BASE_ONE,
                                    .separator = separator_of(line)};
    MS_TRY(ms_triplets_read(reading, rest.begin, &rules, contents, error));
    const int64_t edges = contents->minor.bytes / (int64_t)sizeof(int32_t),
                  stated = stated_edges((ms_text){reading->store.bytes.data, rest.begin});
    if (edges < stated)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it has %" PRId64 " edges, but its header says %" PRId64
                       ": some are missing, or the header needs correcting",
                       edges, stated);
    if (edges == 0)
        ms_warn(&reading->observer, "it lists no edges");
    (void)snprintf(contents->read_as, sizeof contents->read_as,
                   "vertices count from %d, %s weights", !rules.from_zero,
                   rules.pattern ? "no" : "with");
    return MS_OK;
}
