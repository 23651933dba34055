/* Edge lists, as SNAP, KONECT and GAP publish them: a line for each edge, with its two vertices and
 * perhaps a weight. */
#include "base/random.h"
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
    for (const char *candidate = ";,:"; *candidate; candidate++)
        if (ms_text_find(word, *candidate))
            return *candidate;
    return '\0';
}

static ms_text without_comment(ms_text line) {
    return ms_text_take_until(&line, '#');
}

typedef struct {
    int count;   /* up to the last that is not empty */
    int numbers; /* among them */
    ms_text first, last;
} line_fields;

static line_fields split(ms_text line, char separator) {
    enum { MOST_COUNTED = 1000 };
    line_fields found = {0};
    line = without_comment(line);
    for (int k = 0; k < MOST_COUNTED && !ms_text_is_empty(line); k++) {
        const ms_text field = ms_take_field(&line, separator);
        ms_number number;
        found.first = k == 0 ? field : found.first;
        if (ms_text_is_empty(field))
            continue;
        found.count = k + 1;
        found.last = field;
        found.numbers += ms_number_read(field, &number);
    }
    return found;
}

/* pandas puts an empty title above its row numbers, and R none, but it quotes them. A title may
 * also just be missing at the end. `rest` begins with the first entry. */
static ms_status find_row_numbers(ms_text title_line, ms_text rest, ms_triplet_rules *rules,
                                  ms_error *error) {
    const ms_text line = ms_text_take_until(&rest, '\n');
    const line_fields titles = split(title_line, rules->separator),
                      first = split(line, rules->separator),
                      second = split(first_entry(&rest), rules->separator);
    if (first.count < 3 || rules->attributes || ms_text_equals(first.first, second.first))
        return MS_OK;
    const bool short_header = titles.count + 1 == first.count;
    rules->numbered = short_header
                          ? *line.begin == '"' || (*title_line.begin == '\t' && *line.begin != '\t')
                          : ms_text_is_empty(titles.first);
    const int64_t start = ms_is_blank(*title_line.begin) ? 0 : 1; /* as pandas counts, or R */
    int64_t number = 0, next = 0, vertex = 0;
    const bool counts = ms_index_read(first.first, &number) && number == start &&
                        ms_index_read(second.first, &next) && next == number + 1 &&
                        ms_index_read(first.last, &vertex);
    const bool doubtful = short_header
                              ? titles.count > 2 || counts
                              : ms_text_is(titles.first, "id") || ms_text_is(titles.first, "index");
    if (rules->numbered || !doubtful)
        return MS_OK;
    return ms_fail(error, MS_ERROR_FORMAT,
                   "its first field may be a vertex, or may number the lines: say --row-names yes "
                   "to leave it out, or --row-names no");
}

/* What the remarks above the entries state. A number that they leave out is 0. */
typedef struct {
    bool undirected; /* each edge is listed once for both directions */
    bool bipartite, from_one;
    int64_t rows, cols, edges;
} statements;

/* SNAP begins a file with "# Undirected graph: name" and "# Nodes: 7115 Edges: 103689". */
static void read_snap_remark(ms_text line, statements *stated) {
    stated->undirected |= ms_text_begins_with(line, "# Undirected graph");
    while (!ms_text_is_empty(line)) {
        const ms_text word = ms_text_take_word(&line);
        int64_t *number = ms_text_is(word, "Nodes:")   ? &stated->rows
                          : ms_text_is(word, "Edges:") ? &stated->edges
                                                       : NULL;
        if (number && !ms_index_read(ms_text_take_word(&line), number))
            *number = 0;
    }
}

/* KONECT begins one with its kind and its weights, such as "% sym unweighted", and counts from 1.
 */
static bool read_konect_kind(ms_text line, statements *stated) {
    const ms_text mark = ms_text_take_word(&line), kind = ms_text_take_word(&line),
                  weights = ms_text_take_word(&line);
    static const char *const endings[] = {"weighted", "positive", "signed", "dynamic"};
    bool known = false;
    for (size_t k = 0; k < sizeof endings / sizeof *endings; k++) {
        const int64_t bytes = ms_min((int64_t)strlen(endings[k]), ms_text_length(weights));
        known |= ms_text_is((ms_text){weights.end - bytes, weights.end}, endings[k]);
    }
    if (!ms_text_is(mark, "%") || !known ||
        !(ms_text_is(kind, "sym") || ms_text_is(kind, "asym") || ms_text_is(kind, "bip")))
        return false;
    *stated = (statements){.undirected = ms_text_is(kind, "sym"),
                           .bipartite = ms_text_is(kind, "bip"),
                           .from_one = true};
    return true;
}

static statements read_remarks(ms_text remarks) {
    statements stated = {0};
    ms_text rest = remarks;
    if (read_konect_kind(ms_text_take_until(&rest, '\n'), &stated)) {
        /* The next line may be "% edges rows columns". */
        ms_text sizes = ms_text_take_until(&rest, '\n');
        int64_t edges = 0;
        (void)ms_text_take_word(&sizes);
        if (!ms_index_read(ms_text_take_word(&sizes), &edges) ||
            !ms_index_read(ms_text_take_word(&sizes), &stated.rows) ||
            !ms_index_read(ms_text_take_word(&sizes), &stated.cols))
            stated.rows = stated.cols = 0;
        return stated;
    }
    while (!ms_text_is_empty(remarks))
        read_snap_remark(ms_text_take_until(&remarks, '\n'), &stated);
    return stated;
}

static bool is_snap_header(ms_text line) {
    (void)ms_text_take_until(&line, '#');
    const ms_text topic = ms_text_take_word(&line);
    return ms_text_is(topic, "Nodes:") || ms_text_is(topic, "FromNodeId");
}

bool ms_edges_probe(const ms_store *store) {
    ms_text rest = ms_text_in(&store->bytes);
    return read_konect_kind(ms_text_take_until(&rest, '\n'), &(statements){0}) ||
           ms_lines_begin_like(&store->bytes, is_snap_header);
}

/* Takes the titles of the columns off `rest`, if there are any, and completes the rules. */
static ms_status find_fields(const ms_reading *reading, bool may_have_more, ms_text *rest,
                             ms_triplet_rules *rules, ms_error *error) {
    const ms_text top = first_entry(rest);
    const line_fields titles = split(top, separator_of(top));
    const bool titled = titles.count >= 2 && (titles.numbers == 0 ||
                                              (titles.count > 2 && ms_text_is_empty(titles.first)));
    if (titled)
        (void)ms_text_take_until(rest, '\n');
    const ms_text line = first_entry(rest);
    rules->separator = separator_of(line);
    rules->attributes = ms_text_find(without_comment(line), '{');
    if (titled && reading->options.row_names == MS_CHOICE_AUTO)
        MS_TRY(find_row_numbers(top, *rest, rules, error));
    const int fields = split(line, rules->separator).count - rules->numbered;
    rules->pattern = fields < 3;
    if (fields <= 3 || may_have_more || rules->attributes)
        return MS_OK;
    return ms_error_on_line(
        &reading->store.bytes, line.begin,
        ms_fail(error, MS_ERROR_FORMAT,
                "an edge has two vertices and perhaps a weight, not %d fields: "
                "--format edges ignores the rest, and --format csv reads a table",
                fields),
        error);
}

/* Whether each entry of a square matrix has its mirror image, by a sum of their hashes. */
static bool lists_both_directions(const ms_contents *contents, int64_t edges) {
    const int32_t *rows = (const int32_t *)contents->major.data,
                  *columns = (const int32_t *)contents->minor.data;
    uint64_t difference = 0;
    for (int64_t k = 0; k < edges; k++)
        difference +=
            ms_draw((uint64_t)rows[k], columns[k] + 1) - ms_draw((uint64_t)columns[k], rows[k] + 1);
    return difference == 0;
}

/* Vertices that no edge touches count too, unless the caller gave their number. */
static ms_status obey(const statements *stated, const ms_triplet_rules *rules,
                      ms_contents *contents, ms_error *error) {
    const int64_t edges = contents->minor.bytes / (int64_t)sizeof(int32_t);
    if (edges < stated->edges)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it has %" PRId64 " edges, but its header says %" PRId64
                       ": some are missing, or the header needs correcting",
                       edges, stated->edges);
    if (rules->rows < 0 && rules->square != stated->bipartite)
        contents->rows = ms_max(contents->rows, stated->rows);
    if (rules->cols < 0)
        contents->cols = rules->square ? contents->rows : ms_max(contents->cols, stated->cols);
    if (stated->undirected && rules->square && !lists_both_directions(contents, edges))
        ms_triplets_mirror(contents, false);
    return MS_OK;
}

ms_status ms_edges_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    const ms_read_options *options = &reading->options;
    if (options->cols > MS_MAX_COLS)
        return ms_fail(error, MS_ERROR_SHAPE, "a graph has fewer than 2^31 vertices");
    ms_text rest = ms_text_in(&reading->store.bytes);
    (void)first_entry(&rest);
    const statements stated = read_remarks((ms_text){reading->store.bytes.data, rest.begin});
    const bool bipartite = options->bipartite || stated.bipartite;
    const int64_t vertices = options->cols > 0 ? options->cols : -1;
    ms_triplet_rules rules = {.rows = bipartite ? -1 : vertices,
                              .cols = vertices,
                              .square = !bipartite,
                              .from_zero =
                                  options->base ? options->base != MS_BASE_ONE : !stated.from_one,
                              .numbered = options->row_names == MS_CHOICE_YES,
                              .inferred = true};
    MS_TRY(find_fields(reading, options->format == MS_FORMAT_EDGES || bipartite || stated.from_one,
                       &rest, &rules, error));
    MS_TRY(ms_triplets_read(reading, rest.begin, &rules, contents, error));
    MS_TRY(obey(&stated, &rules, contents, error));
    if (contents->minor.bytes == 0)
        ms_warn(&reading->observer, "it lists no edges");
    (void)snprintf(contents->read_as, sizeof contents->read_as,
                   "vertices count from %d, %s weights%s%s", !rules.from_zero,
                   rules.pattern ? "no" : "with",
                   stated.undirected && rules.square ? ", each edge in both directions" : "",
                   rules.numbered ? ", after row numbers" : "");
    return MS_OK;
}
