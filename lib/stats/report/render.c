/* The public calls that turn statistics into text and files. */
#include "base/error.h"
#include "io/store/output.h"
#include "stats/dump.h"
#include "stats/report/views.h"

#include <stdlib.h>
#include <string.h>

enum { TABLE_OPERATIONS = 5, REPORT_OPERATIONS = 10 };

ms_status ms_stats_render(const ms_stats *stats, ms_stats_style style, char **text,
                          ms_error *error) {
    MS_REQUIRE(stats, error);
    MS_REQUIRE(text, error);
    if (style == MS_STATS_JSON)
        return ms_dump_render(stats, text, error);
    if (style != MS_STATS_TABLE && style != MS_STATS_REPORT)
        return ms_fail(error, MS_ERROR_ARGUMENT, "there is no style %d", (int)style);
    ms_buffer result = {0};
    ms_view_heading(&result, stats);
    ms_view_table(&result, stats, style == MS_STATS_REPORT ? REPORT_OPERATIONS : TABLE_OPERATIONS);
    if (style == MS_STATS_REPORT)
        ms_view_report(&result, stats);
    return ms_report_finish(&result, text, error);
}

static ms_status add_dump(ms_buffer *result, const char *before, const ms_stats *stats,
                          ms_error *error) {
    char *dump = NULL;
    MS_TRY(ms_dump_render(stats, &dump, error));
    ms_buffer_printf(result, "%s\n%s", before, dump);
    free(dump);
    return MS_OK;
}

ms_status ms_stats_compare(const ms_stats *before, const ms_stats *after, ms_stats_style style,
                           char **text, ms_error *error) {
    MS_REQUIRE(before, error);
    MS_REQUIRE(after, error);
    MS_REQUIRE(text, error);
    ms_buffer result = {0};
    if (style != MS_STATS_JSON) {
        ms_view_comparison(&result, before, after);
        return ms_report_finish(&result, text, error);
    }
    ms_status status = add_dump(&result, "[", before, error);
    if (status == MS_OK)
        status = add_dump(&result, ",", after, error);
    ms_buffer_printf(&result, "]\n");
    if (status == MS_OK)
        return ms_report_finish(&result, text, error);
    free(result.data);
    return status;
}

void ms_stats_text_destroy(char *text) {
    free(text);
}

static ms_status write_file(const char *path, const char *text, ms_error *error) {
    ms_output *output = NULL;
    MS_TRY(ms_output_open(path, MS_CONTENT_STATISTICS, &output, error));
    return ms_output_close(output, ms_output_write(output, text, strlen(text), error), error);
}

ms_status ms_stats_write(const ms_stats *stats, const char *path, ms_error *error) {
    MS_REQUIRE(stats, error);
    MS_REQUIRE(path, error);
    char *text = NULL;
    MS_TRY(ms_dump_render(stats, &text, error));
    const ms_status status = write_file(path, text, error);
    free(text);
    return status;
}
