/* The public calls that turn statistics into text and files. */
#include "base/error.h"
#include "base/output.h"
#include "stats/dump.h"
#include "stats/views.h"

#include <stdlib.h>
#include <string.h>

enum { TABLE_OPERATIONS = 5 };

ms_status ms_stats_render(const ms_stats *stats, ms_stats_style style, char **text,
                          ms_error *error) {
    MS_REQUIRE(stats, error);
    MS_REQUIRE(text, error);
    if (style == MS_STATS_JSON)
        return ms_dump_render(stats, text, error);
    if (style != MS_STATS_TABLE)
        return ms_fail(error, MS_ERROR_ARGUMENT, "there is no style %d", (int)style);
    ms_text result = {0};
    ms_view_heading(&result, stats);
    ms_view_table(&result, stats, TABLE_OPERATIONS);
    return ms_text_finish(&result, text, error);
}

void ms_stats_text_destroy(char *text) {
    free(text);
}

static ms_status write_file(const char *path, const char *text, ms_error *error) {
    ms_output *output = NULL;
    MS_TRY(ms_output_open(path, &output, error));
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
