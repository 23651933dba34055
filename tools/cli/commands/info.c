/* matslice info: what a file holds. */
#include "cli/arguments.h"
#include "cli/commands/density_scan.h"
#include "cli/task.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <limits.h>
#include <string.h>

typedef struct {
    task_settings task;
    bool json;
} info_settings;

static const option info_options[] = {
    {"json", NULL, "print the figures as JSON", parse_flag, offsetof(info_settings, json), 0},
    {0},
};

static const char *format_of(const ms_file_info *info) {
    return info->format ? ms_format_name(info->format) : "mixed";
}

static double density_of(const ms_file_info *info, const density_scan *found) {
    return found->entries > 0 ? (double)found->entries / (double)info->rows / (double)info->cols
                              : 0;
}

/* Names are UTF-8 already. JSON would allow the controls from U+007F on, but a terminal obeys
 * them. */
static void print_json_string(const char *text) {
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        const bool high_control = at[0] == 0xC2 && at[1] < 0xA0;
        at += high_control;
        printf(high_control || *at < ' ' || strchr("\"\\\x7f", *at) ? "\\u%04x" : "%c", *at);
    }
    putchar('"');
}

static const ms_names *titles_of(const input *source, ms_names_kind kind) {
    const ms_table *table = NULL;
    (void)ms_file_table(source->file, kind, &table, NULL);
    return ms_table_titles(table);
}

static void print_json_titles(const char *key, const ms_names *titles) {
    printf(", \"%s\": [", key);
    for (int64_t k = 0; k < ms_names_count(titles); k++) {
        printf("%s", k > 0 ? ", " : "");
        print_json_string(ms_names_get(titles, k));
    }
    putchar(']');
}

static void print_titles(const char *heading, const ms_names *titles, const terminal *screen) {
    for (int64_t k = 0; k < ms_names_count(titles); k++) {
        printf("%-15s", k == 0 ? heading : "");
        show_text(stdout, ms_names_get(titles, k), screen->columns);
        putchar('\n');
    }
}

static void print_json(const input *source, const density_scan *found) {
    const ms_file_info *info = &source->info;
    printf("{\"format\": \"%s\", \"rows\": %" PRId64 ", \"cols\": %" PRId64 ", \"nnz\": %" PRId64
           ", \"layout\": \"%s\", \"dtype\": \"%s\", \"density\": %.9g, \"shortest_row\": %" PRId64
           ", \"longest_row\": %" PRId64 ", \"device_bytes\": %" PRId64 ", \"member\": ",
           format_of(info), info->rows, info->cols, found->entries,
           info->layout == MS_CSR ? "csr" : "dense", ms_dtype_name(info->dtype),
           density_of(info, found), found->shortest_row, found->longest_row,
           info_of(source->matrix).bytes);
    if (info->member)
        print_json_string(info->member);
    printf("%s, \"others\": [", info->member ? "" : "null");
    for (int64_t k = 0; k < info->other_count; k++) {
        printf("%s", k > 0 ? ", " : "");
        print_json_string(info->others[k]);
    }
    printf("], \"files\": %" PRId64, info->file_count);
    print_json_titles("row_table", titles_of(source, MS_ROW_NAMES));
    print_json_titles("column_table", titles_of(source, MS_COLUMN_NAMES));
    printf(", \"read_as\": %s", info->read_as ? "" : "null");
    if (info->read_as)
        print_json_string(info->read_as);
    printf("}\n");
}

static void print_text(const input *source, const density_scan *found) {
    const ms_file_info *info = &source->info;
    const terminal screen = terminal_of(stdout);
    printf("format         %s%s", format_of(info), info->member ? ", " : "");
    show_text(stdout, info->member ? info->member : "", screen.columns);
    if (info->read_as) {
        printf("\nread as        ");
        show_text(stdout, info->read_as, INT_MAX);
    }
    if (info->file_count > 1)
        printf("\nfiles          %s", format_count(info->file_count).text);
    printf("\nshape          %s x %s\n", format_count(info->rows).text,
           format_count(info->cols).text);
    printf("type           %s, %s\n", ms_dtype_name(info->dtype),
           info->layout == MS_CSR ? "sparse" : "dense");
    printf("entries        %s\n", format_count(found->entries).text);
    printf("density        %.3g%%\n", 100 * density_of(info, found));
    printf("row lengths    %s to %s\n", format_count(found->shortest_row).text,
           format_count(found->longest_row).text);
    printf("on the device  %s\n", format_bytes(info_of(source->matrix).bytes).text);
    print_titles("row table", titles_of(source, MS_ROW_NAMES), &screen);
    print_titles("column table", titles_of(source, MS_COLUMN_NAMES), &screen);
    for (int64_t k = 0; k < info->other_count; k++) {
        printf("%-15s", k == 0 ? "also holds" : "");
        show_text(stdout, info->others[k], screen.columns);
        putchar('\n');
    }
    if (screen.attached)
        density_scan_print_map(found, screen.unicode);
}

static ms_status describe(task *work, char *const *operands, ms_error *error) {
    density_scan found;
    TRY(task_load_first(work, operands, count_operands(operands), &work->settings->read, error));
    TRY(density_scan_run(&work->inputs[0], &found, error));
    (((const info_settings *)work->settings)->json ? print_json : print_text)(&work->inputs[0],
                                                                              &found);
    return MS_OK;
}

static ms_status run_info(const void *settings, char *const *operands, ms_error *error) {
    return task_run(settings, false, describe, operands, error);
}

const command info_command = {
    .name = "info",
    .summary = "describe a matrix",
    .usage = "FILE... [OPTIONS]",
    .description =
        "Shows the shape, the type, how many entries there are and where, and the other\n"
        "matrices in the file. The entries of a dense matrix are its nonzero cells.\n"
        "Several files are one matrix, whose rows follow each other.\n",
    .examples = "  matslice info ratings.mtx\n"
                "  matslice info cells.h5ad:layers/counts --json\n"
                "  matslice info cells*.h5ad --join inner\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .groups = (const option_group[]){{"Output", info_options, 0}, READ_GROUP, ENGINE_GROUP, {0}},
    .settings_size = sizeof(info_settings),
    .run = run_info,
};
