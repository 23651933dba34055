/* matslice stats: where a job's time and bytes went. */
#include "cli/arguments.h"

#include <matslice/stats.h>

#include <stdio.h>

static const option stats_options[] = {
    {"json", NULL, "print the figures as JSON", parse_flag, 0, 0},
    {0},
};

static ms_status run_stats(const void *json, char *const *operands, ms_error *error) {
    const ms_stats_style style = *(const bool *)json ? MS_STATS_JSON : MS_STATS_REPORT;
    ms_stats *first = NULL, *second = NULL;
    char *text = NULL;
    ms_status status = ms_stats_read(operands[0], &first, error);
    if (status == MS_OK && operands[1])
        status = ms_stats_read(operands[1], &second, error);
    if (status == MS_OK)
        status = second ? ms_stats_compare(first, second, style, &text, error)
                        : ms_stats_render(first, style, &text, error);
    if (text)
        (void)fputs(text, stdout);
    ms_stats_text_destroy(text);
    ms_stats_destroy(first);
    ms_stats_destroy(second);
    return status;
}

const command stats_command = {
    .name = "stats",
    .summary = "explain a statistics dump, or compare two",
    .usage = "DUMP [OTHER] [--json]",
    .description =
        "DUMP is what --stats=FILE or MATSLICE_STATS wrote, or a log with the statistics\n"
        "of SystemML or SystemDS in it.\n",
    .examples = "  matslice stats run.json\n"
                "  matslice stats before.json after.json\n"
                "  matslice stats systemds.log --json\n",
    .least_operands = 1,
    .most_operands = 2,
    .groups = (const option_group[]){{"Output", stats_options, 0}, {0}},
    .settings_size = sizeof(bool),
    .run = run_stats,
};
