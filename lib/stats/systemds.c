/* The statistics that SystemML and SystemDS print. Their GPU lines have changed from year to year,
 * but each names its figures, as in `(alloc/dealloc/toDev): 1/2/3`, so the names are paired with
 * the figures whatever the layout. A line may have a log's prefix. */
#include "base/error.h"
#include "stats/dump.h"

#include <ctype.h>
#include <string.h>

enum { MOST_WORDS = 24, LINE_BYTES = 1024, MOST_DIGITS = 17 };

typedef struct {
    const char *words[MOST_WORDS];
    int count;
} word_list;

/* Java prints a decimal comma in some locales. Returns the end of the number, or NULL. */
static const char *read_figure(const char *at, double *figure) {
    const char *begin = at;
    double whole = 0, scale = 1;
    for (; isdigit((unsigned char)*at); at++)
        whole = 10 * whole + (*at - '0');
    if (at > begin && (*at == '.' || *at == ',') && isdigit((unsigned char)at[1]))
        for (at++; isdigit((unsigned char)*at); at++) {
            whole = 10 * whole + (*at - '0');
            scale *= 10;
        }
    if (at == begin || at - begin > MOST_DIGITS)
        return NULL;
    *figure = whole / scale;
    return at;
}

static word_list split(char *text, const char *separators) {
    word_list list = {0};
    char *rest = NULL;
    for (char *word = strtok_r(text, separators, &rest); word && list.count < MOST_WORDS;
         word = strtok_r(NULL, separators, &rest))
        list.words[list.count++] = word;
    return list;
}

static void set_figure(ms_stats *stats, const char *label, bool seconds, double figure) {
    static const struct {
        const char *label;
        ms_counter counter;
    } meanings[] = {{"alloc", MS_COUNTER_ALLOCATIONS}, {"reuse", MS_COUNTER_REUSES},
                    {"dealloc", MS_COUNTER_FREES},     {"set0", MS_COUNTER_ZERO_FILLS},
                    {"toDev", MS_COUNTER_TO_DEVICE},   {"fromDev", MS_COUNTER_FROM_DEVICE},
                    {"evict", MS_COUNTER_EVICTIONS},   {"sparseConv", MS_COUNTER_SPARSE_TO_SPARSE},
                    {"sp2dense", MS_COUNTER_TO_DENSE}, {"dense2sp", MS_COUNTER_TO_SPARSE}};
    for (size_t k = 0; k < sizeof meanings / sizeof *meanings; k++) {
        ms_counter_value *value = &stats->counters[meanings[k].counter];
        if (strcmp(label, meanings[k].label) == 0 && seconds)
            value->seconds = figure;
        else if (strcmp(label, meanings[k].label) == 0)
            value->count = (int64_t)figure;
    }
}

/* In 2017 the count of transfers had one figure more than names: sparseConv, before toDev. A line
 * of that time that is cut short therefore says nothing certain from there on. */
static void read_gpu_line(char *line, char *colon, ms_stats *stats) {
    const bool seconds = strstr(line, " time") != NULL;
    size_t length = strlen(colon);
    while (isspace((unsigned char)colon[length - 1]))
        length--;
    const bool whole = colon[length - 1] == '.';
    const bool ambiguous = strstr(line, "tx count") && strstr(line, "dealloc");
    *colon = '\0';
    const word_list labels = split(strchr(line, '('), "()/ \t");
    word_list figures = split(colon + 1, "()/ \t\r");
    figures.count -=
        !whole && figures.count > 0 && !strstr(figures.words[figures.count - 1], "sec");
    bool extra = ambiguous && figures.count == labels.count + 1;
    for (int k = 0, next = 0; next < labels.count && k < figures.count; k++) {
        const char *label = labels.words[next];
        const bool at_doubt = ambiguous && strcmp(label, "toDev") == 0;
        double figure = 0;
        if ((at_doubt && !whole) || !read_figure(figures.words[k], &figure))
            return;
        set_figure(stats, at_doubt && extra ? "sparseConv" : label, seconds, figure);
        next += !(at_doubt && extra);
        extra &= !at_doubt;
    }
}

/* The figures after `label` and its colon, added up, if the line has them and their full stop. */
static double total_after(const char *line, const char *label, double otherwise) {
    const char *at = strstr(line, label);
    double total = 0, figure = 0;
    at = at ? strchr(at, ':') : NULL;
    while (at && (*at == ':' || *at == '/')) {
        at = read_figure(at + 1 + strspn(at + 1, " \t"), &figure);
        total += figure;
    }
    return at && (*at == '.' || strstr(at, "sec")) && !(*at == '.' && strstr(label, "time"))
               ? total
               : otherwise;
}

/* `-- 1) name 0.5 sec 8` or `1 name 0.5 8`, after any prefix and before any further timers. */
static ms_status read_heavy_hitter(char *line, ms_stats *stats, ms_error *error) {
    const word_list list = split(line, " \t\r");
    for (int k = 0; k + 3 < list.count; k++) {
        double rank = 0, seconds = 0, count = 0;
        const char *end = read_figure(list.words[k], &rank);
        if (!end || (*end && *end != ')') || rank != (double)stats->operation_count + 1)
            continue;
        int at = k + 2; /* a name may have a place in the script behind it */
        while (at + 1 < list.count &&
               !((end = read_figure(list.words[at], &seconds)) && strpbrk(list.words[at], ".,")))
            at++;
        if (at + 1 == list.count)
            continue;
        if (*end == '.' || *end == ',') { /* what was read as a fraction were thousands */
            double fraction = 0;
            const char *after = read_figure(end + 1, &fraction);
            for (const char *digit = end + 1; digit < after; digit++)
                fraction /= 10;
            seconds = (double)(int64_t)(1000 * seconds + 0.5) + fraction;
        }
        at += 1 + (strcmp(list.words[at + 1], "sec") == 0);
        if (at == list.count || !read_figure(list.words[at], &count))
            continue;
        ms_operation_stats *operation = NULL;
        MS_TRY(ms_stats_read_operation(stats, &operation, error));
        ms_name_set(&operation->name, list.words[k + 1]);
        operation->value.seconds = seconds;
        operation->value.count = (int64_t)count;
        break;
    }
    return MS_OK;
}

static void read_line(char *line, ms_stats *stats) {
    ms_counter_value *counters = stats->counters,
                     *collection = &counters[MS_COUNTER_GARBAGE_COLLECTION];
    stats->elapsed_seconds = total_after(line, "Total elapsed time", stats->elapsed_seconds);
    stats->startup_seconds = total_after(line, "CuLibraries init time", stats->startup_seconds);
    counters[MS_COUNTER_COMPILATION].seconds =
        total_after(line, "Total compilation time", counters[MS_COUNTER_COMPILATION].seconds);
    counters[MS_COUNTER_KERNELS].count =
        (int64_t)total_after(line, "executed GPU inst", (double)counters[MS_COUNTER_KERNELS].count);
    collection->count = (int64_t)total_after(line, "JVM GC count", (double)collection->count);
    collection->seconds = total_after(line, "JVM GC time", collection->seconds);
    char *gpu =
        strstr(line, "GPU mem ") ? strstr(line, "GPU mem ") : strstr(line, "GPU conversion ");
    char *colon = gpu ? strstr(gpu, "):") : NULL;
    if (colon && memchr(gpu, '(', (size_t)(colon - gpu)) && !strstr(gpu, "mem size"))
        read_gpu_line(gpu, colon + 1, stats);
}

static bool knows_anything(const ms_stats *stats) {
    bool known = ms_known(stats->elapsed_seconds) || ms_known(stats->startup_seconds) ||
                 stats->operation_count > 0;
    for (int counter = 0; counter < MS_COUNTERS; counter++)
        known |= stats->counters[counter].count >= 0 || ms_known(stats->counters[counter].seconds);
    return known;
}

ms_status ms_systemds_parse(const char *text, ms_stats *stats, ms_error *error) {
    const char *start = NULL;
    for (const char *at = text; (at = strstr(at, "System")); at++) {
        if (strncmp(at, "SystemML Statistics", 19) == 0 ||
            strncmp(at, "SystemDS Statistics", 19) == 0) {
            stats->dumps_skipped += start != NULL;
            start = at;
        }
    }
    if (start)
        ms_name_append(&stats->producer, start, strlen("SystemDS"));
    bool hitters = false;
    for (const char *at = start ? start : text; *at;) {
        const size_t length = strcspn(at, "\n"), kept = length < LINE_BYTES ? length : 0;
        char line[LINE_BYTES];
        memcpy(line, at, kept);
        line[kept] = '\0';
        at += length + (at[length] == '\n');
        if (hitters)
            MS_TRY(read_heavy_hitter(line, stats, error));
        else if (!(hitters = strstr(line, "Heavy hitter") != NULL))
            read_line(line, stats);
    }
    if (!knows_anything(stats))
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it holds no statistics of matslice's, SystemML's or SystemDS's");
    return MS_OK;
}
