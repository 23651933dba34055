/* matslice color: a colour for each vertex of a graph, so that no neighbours share one. */
#include "cli/arguments.h"
#include "cli/task.h"
#include "cli/terminal.h"

#include <matslice/color.h>

typedef struct {
    task_settings task;
    ms_color_algorithm algorithm;
    ms_color_conflicts conflicts;
    bool verify;
} color_settings;

static ms_status parse_algorithm(const char *text, void *field, ms_error *error) {
    int position = 0;
    TRY(parse_choice(text, (const char *const[]){"auto", "vertex", "edge", NULL}, &position,
                     error));
    *(ms_color_algorithm *)field = (ms_color_algorithm)position;
    return MS_OK;
}

static ms_status parse_conflicts(const char *text, void *field, ms_error *error) {
    int position = 0;
    TRY(parse_choice(text, (const char *const[]){"rescan", "atomic", "prefix-sum", NULL}, &position,
                     error));
    *(ms_color_conflicts *)field = (ms_color_conflicts)(MS_CONFLICTS_RESCAN + position);
    return MS_OK;
}

#define FIELD(name) offsetof(color_settings, name)

static const option color_options[] = {
    {"algorithm", "A", "auto, or to speculate, vertex or edge", parse_algorithm, FIELD(algorithm),
     0},
    {"conflicts", "S", "how to carry them on: rescan, atomic or prefix-sum", parse_conflicts,
     FIELD(conflicts), 0},
    {"verify", NULL, "check every edge afterwards, on the device", parse_flag, FIELD(verify), 0},
    {0},
};

static ms_status check_square(const input *graph, ms_error *error) {
    const ms_file_info *info = &graph->info;
    if (info->rows == info->cols)
        return MS_OK;
    const bool table = info->format == MS_FORMAT_CSV || info->format == MS_FORMAT_TSV;
    return fail(error, MS_ERROR_SHAPE,
                "%s: a graph's matrix is square, but this one is %" PRId64 " x %" PRId64 "%s",
                graph->name, info->rows, info->cols,
                table ? "; for a list of edges, add --format edges" : "");
}

static ms_status verify(ms_matrix *graph, const ms_vector *colors, ms_error *error) {
    int64_t conflicts = 0;
    TRY(ms_matrix_count_conflicts(graph, colors, &conflicts, error));
    if (conflicts > 0)
        return fail(error, MS_ERROR_DEVICE, "%" PRId64 " entries join vertices of one colour",
                    conflicts);
    return MS_OK;
}

static ms_status copy_names(ms_matrix *from, ms_matrix *to, ms_names_kind kind, ms_error *error) {
    ms_names *names = NULL;
    TRY(ms_matrix_names(from, kind, &names, error));
    const ms_status status = ms_matrix_set_names(to, kind, names, error);
    ms_names_destroy(names);
    return status;
}

static ms_status report(task *work, const ms_coloring *coloring, ms_error *error) {
    const color_settings *settings = (const color_settings *)work->settings;
    const input *graph = &work->inputs[0];
    ms_coloring_info info = {.size = sizeof info};
    TRY(ms_coloring_describe(coloring, &info, error));
    if (settings->verify)
        TRY(verify(graph->matrix, &info.colors, error));
    const ms_dense column = {info.colors.count, 1, MS_I32, MS_DEVICE, info.colors.data, 0};
    TRY(ms_matrix_from_dense(work->run.context, &column, &work->made, error));
    TRY(copy_names(graph->matrix, work->made, MS_ROW_NAMES, error));
    TRY(copy_names(graph->matrix, work->made, MS_LABELS, error));
    TRY(copy_names(graph->matrix, work->made, MS_QUERY_IDS, error));
    TRY(output_write(&settings->task.output, work->made, NULL, NULL, error));
    say("%s colour%s in %s round%s%s", format_count(info.color_count).text,
        info.color_count == 1 ? "" : "s", format_count(info.rounds).text,
        info.rounds == 1 ? "" : "s", settings->verify ? ", verified" : "");
    return MS_OK;
}

static ms_status color(task *work, char *const *operands, ms_error *error) {
    const color_settings *settings = (const color_settings *)work->settings;
    ms_read_options reading = settings->task.read;
    reading.fallback = MS_FORMAT_EDGES;
    TRY(task_load_first(work, operands, 1, &reading, error));
    TRY(check_square(&work->inputs[0], error));
    const ms_color_options options = {sizeof options, settings->algorithm, settings->conflicts};
    ms_coloring *coloring = NULL;
    TRY(ms_matrix_color(work->inputs[0].matrix, &options, &coloring, error));
    const ms_status status = report(work, coloring, error);
    ms_coloring_destroy(coloring);
    return status;
}

static ms_status run_color(const void *settings, char *const *operands, ms_error *error) {
    return task_run(settings, true, color, operands, error);
}

const command color_command = {
    .name = "color",
    .summary = "colour a graph, so that no two neighbours are alike",
    .usage = "GRAPH [OPTIONS]",
    .description =
        "GRAPH is a square matrix or a list of edges. Every stored entry off the diagonal\n"
        "is an edge, in both directions. The result has one colour to a line, from 0.\n"
        "auto needs the fewest colours, and gives the same ones each time.\n",
    .examples = "  matslice color mesh.mtx --verify -o colors.txt\n"
                "  matslice color roadNet-CA.txt.gz --algorithm edge --conflicts atomic -o c.npy\n",
    .least_operands = 1,
    .most_operands = 1,
    .groups = (const option_group[]){{"Colouring", color_options, 0}, TASK_GROUPS, {0}},
    .settings_size = sizeof(color_settings),
    .run = run_color,
};
