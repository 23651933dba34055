#include "cli/table.h"

#include "cli/terminal.h"
#include "cli/values.h"
#include "failure.h"

#include <matslice/slice.h>

enum { MOST_ROWS = 20, MOST_COLS = 40, WIDEST_NAME = 20, GAP = 2, DOTS_WIDTH = GAP + 3 };

/* The positions that are shown: as many from the start as from the end. */
typedef struct {
    int64_t places[MOST_COLS];
    int count, head; /* dots follow the first `head`, if that is not all */
    const index_set *origin;
    const ms_names *names;
} edge;

static edge edge_of(const index_set *origin, const ms_names *names, int most) {
    edge shown = {.count = origin->count < most ? (int)origin->count : most,
                  .origin = origin,
                  .names = names};
    shown.head = shown.count < origin->count ? (shown.count + 1) / 2 : shown.count;
    for (int k = 0; k < shown.count; k++)
        shown.places[k] = k < shown.head ? k : origin->count - shown.count + k;
    return shown;
}

static const char *label_of(const edge *shown, int k, short_text *room) {
    const index_set *origin = shown->origin;
    const int64_t place = shown->places[k];
    if (shown->names)
        return ms_names_get(shown->names, place);
    (void)snprintf(room->text, sizeof room->text, "%" PRId64,
                   origin->counts_from +
                       (origin->list ? origin->list[place] : origin->start + place * origin->step));
    return room->text;
}

static int label_width(const edge *shown, int k) {
    short_text room;
    const int width = text_width(label_of(shown, k, &room));
    return width < WIDEST_NAME ? width : WIDEST_NAME;
}

typedef struct {
    edge rows, cols;
    short_text cells[MOST_ROWS][MOST_COLS];
    int widths[MOST_COLS], label_width;
} table;

static ms_status fill(table *shown, ms_matrix *matrix, ms_error *error) {
    const ms_dtype dtype = info_of(matrix).dtype;
    const int rows = shown->rows.count, cols = shown->cols.count;
    uint64_t values[MOST_ROWS * MOST_COLS];
    const ms_selection corners = {
        ms_select_list((ms_vector){shown->rows.places, rows, MS_I64, MS_HOST}),
        ms_select_list((ms_vector){shown->cols.places, cols, MS_I64, MS_HOST})};
    TRY(ms_matrix_slice_into(matrix, &corners, NULL,
                             &(ms_dense){rows, cols, dtype, MS_HOST, values, 0}, error));
    double reals[MOST_ROWS * MOST_COLS];
    TRY(ms_vector_cast(&(ms_vector){values, (int64_t)rows * cols, dtype, MS_HOST},
                       &(ms_vector){reals, (int64_t)rows * cols, MS_F64, MS_HOST}, error));
    shown->label_width = 0;
    for (int i = 0; i < rows; i++)
        if (label_width(&shown->rows, i) > shown->label_width)
            shown->label_width = label_width(&shown->rows, i);
    for (int j = 0; j < cols; j++) {
        shown->widths[j] = label_width(&shown->cols, j);
        for (int i = 0; i < rows; i++) {
            char *text = shown->cells[i][j].text;
            const int width = is_floating(dtype)
                                  ? snprintf(text, sizeof(short_text), "%.6g", reals[i * cols + j])
                                  : (int)ms_value_format(values, dtype, i * cols + j, text);
            shown->widths[j] = width > shown->widths[j] ? width : shown->widths[j];
        }
    }
    return MS_OK;
}

/* Hides columns from the middle, by giving them no width, until the rest fit. */
static void fit(table *shown, int screen_width) {
    int left = (shown->cols.count + 1) / 2, right = left, total = shown->label_width;
    for (int j = 0; j < shown->cols.count; j++)
        total += GAP + shown->widths[j];
    if (shown->cols.head == shown->cols.count && total <= screen_width)
        return;
    while (total + DOTS_WIDTH > screen_width && left + shown->cols.count - right > 2) {
        const int j = left > shown->cols.count - right ? --left : right++;
        total -= GAP + shown->widths[j];
        shown->widths[j] = 0;
        shown->cols.head = left;
    }
}

static void print_right(const char *text, int width, int gap) {
    const int own = text_width(text);
    printf("%*s", gap + (own < width ? width - own : 0), "");
    show_text(stdout, text, width);
}

/* Row -1 is the heading. */
static void print_line(const table *shown, int i) {
    short_text room;
    print_right(i < 0 ? "" : label_of(&shown->rows, i, &room), shown->label_width, 0);
    for (int j = 0; j < shown->cols.count; j++) {
        if (j == shown->cols.head)
            printf("%*s", DOTS_WIDTH, "...");
        if (shown->widths[j] > 0)
            print_right(i < 0 ? label_of(&shown->cols, j, &room) : shown->cells[i][j].text,
                        shown->widths[j], GAP);
    }
    putchar('\n');
}

ms_status table_print(ms_matrix *matrix, const region *origin, const ms_names *row_names,
                      const ms_names *column_names, ms_error *error) {
    const ms_matrix_info info = info_of(matrix);
    table shown = {.rows = edge_of(&origin->rows, row_names, MOST_ROWS),
                   .cols = edge_of(&origin->cols, column_names, MOST_COLS)};
    TRY(fill(&shown, matrix, error));
    fit(&shown, terminal_of(stdout).columns);
    for (int i = -1; i < shown.rows.count && info.rows > 0 && info.cols > 0; i++) {
        if (i == shown.rows.head)
            puts("...");
        print_line(&shown, i);
    }
    printf("%s x %s %s\n", format_count(info.rows).text, format_count(info.cols).text,
           ms_dtype_name(info.dtype));
    return MS_OK;
}
