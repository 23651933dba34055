/* Statistics in a file of text. */
#include "io/text/text.h"
#include "stats/dump.h"

/* Our dump is an object whose first key is its format. In a log the last one counts. */
static ms_status parse(const char *text, ms_stats *stats, ms_error *error) {
    const char *mark = NULL;
    for (const char *at = text; (at = strstr(at, "\"" MS_DUMP_FORMAT "\"")); at++)
        stats->dumps_skipped += mark != NULL, mark = at;
    if (!mark)
        return ms_systemds_parse(text, stats, error);
    const char *start = text + strspn(text, " \t\r\n"),
               *brace = memrchr(text, '{', (size_t)(mark - text));
    return ms_dump_parse((*start == '{' && stats->dumps_skipped == 0) || !brace ? start : brace,
                         stats, error);
}

ms_status ms_stats_parse(const char *text, ms_stats **stats, ms_error *error) {
    MS_REQUIRE(text, error);
    MS_REQUIRE(stats, error);
    ms_stats *found = ms_stats_create();
    const ms_status status = found ? parse(text, found, error) : ms_fail_no_memory(error);
    if (status != MS_OK) {
        ms_stats_destroy(found);
        return status;
    }
    ms_stats_sort_operations(found);
    *stats = found;
    return MS_OK;
}

ms_status ms_stats_read(const char *path, ms_stats **stats, ms_error *error) {
    MS_REQUIRE(path, error);
    MS_REQUIRE(stats, error);
    ms_file_bytes bytes;
    ms_buffer text = {0};
    ms_status status = ms_text_load(path, MS_CONTENT_STATISTICS, &bytes, error);
    if (status == MS_OK)
        ms_buffer_add(&text, bytes.data, bytes.size);
    status = ms_bytes_close(&bytes, status, error);
    for (int64_t k = 0; k < text.bytes; k++) {
        const bool hard_space =
            text.data[k] == '\xc2' && k + 1 < text.bytes && text.data[k + 1] == '\xa0';
        if (hard_space ||
            text.data[k] == '\0') /* a web page puts in the first, a crash the second */
            memset(text.data + k, ' ', hard_space ? 2 : 1);
    }
    ms_buffer_add_char(&text, '\0');
    if (status == MS_OK)
        status = text.failed ? ms_fail_no_memory(error) : ms_stats_parse(text.data, stats, error);
    ms_buffer_free(&text);

    return ms_error_in_file(path, status, error);
}
