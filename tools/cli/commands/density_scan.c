#include "cli/commands/density_scan.h"

#include "cli/progress.h"
#include "cli/values.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    density_scan *found;
    int64_t rows;
    progress bar;
} scan_state;

static ms_status count_band(const ms_csr *band, int64_t first_row, void *state, ms_error *error) {
    (void)error;
    scan_state *scan = state;
    density_scan *found = scan->found;
    const int64_t *offsets = band->offsets, rows = scan->rows;
    for (int64_t k = 0; k < band->rows; k++) {
        const int64_t length = offsets[k + 1] - offsets[k];
        int64_t *line = found->map[(int)((double)(first_row + k) * found->lines / (double)rows)];
        found->entries += length;
        found->shortest_row = length < found->shortest_row ? length : found->shortest_row;
        found->longest_row = length > found->longest_row ? length : found->longest_row;
        for (int64_t entry = offsets[k]; entry < offsets[k + 1]; entry++)
            line[(int64_t)((const int32_t *)band->columns)[entry] * found->columns / band->cols]++;
    }
    progress_update(&scan->bar, first_row, rows);
    return MS_OK;
}

ms_status density_scan_run(const input *source, density_scan *found, ms_error *error) {
    const ms_matrix_info info = info_of(source->matrix);
    *found = (density_scan){.shortest_row = info.rows > 0 ? info.cols : 0,
                            .lines = info.rows < MAP_LINES ? (int)info.rows : MAP_LINES,
                            .columns = info.cols < MAP_COLUMNS ? (int)info.cols : MAP_COLUMNS};
    scan_state scan = {.found = found, .rows = info.rows};
    progress_begin(&scan.bar, "reading", source->name);
    return progress_end(&scan.bar, for_each_band(source->matrix, count_band, &scan, error));
}

void density_scan_print_map(const density_scan *found, bool unicode) {
    static const char *const shades[][5] = {{" ", ".", ":", "*", "#"}, {" ", "░", "▒", "▓", "█"}};
    int64_t most = 1;
    for (int y = 0; y < found->lines; y++)
        for (int x = 0; x < found->columns; x++)
            most = found->map[y][x] > most ? found->map[y][x] : most;
    for (int y = 0; y < found->lines; y++) {
        printf("%s  |", y == 0 ? "\n" : "");
        for (int x = 0; x < found->columns; x++)
            printf("%s",
                   shades[unicode][(int)ceil(4 * sqrt((double)found->map[y][x] / (double)most))]);
        puts("|");
    }
}
