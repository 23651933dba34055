/* color.h. */
#include "core.h"

HANDLE(coloring, ms_coloring_destroy);

static FUNCTION(matrix_color) {
    ms_matrix *matrix;
    ms_color_options options = {.size = sizeof options};
    ms_coloring *coloring = NULL;
    PARSE("O&ii", to_matrix, &matrix, &options.algorithm, &options.conflicts);
    TRY(ms_matrix_color, matrix, &options, &coloring);
    return wrap_coloring(coloring, NULL);
}

static FUNCTION(coloring_describe) {
    ms_coloring *coloring;
    ms_coloring_info info = {.size = sizeof info};
    PARSE("O&", to_coloring, &coloring);
    TRY(ms_coloring_describe, coloring, &info);
    return Py_BuildValue("LLNN", info.color_count, info.rounds,
                         PyLong_FromVoidPtr(info.colors.data),
                         PyLong_FromVoidPtr((void *)info.offsets));
}

static FUNCTION(coloring_rows) {
    ms_coloring *coloring;
    int64_t color;
    ms_vector rows;
    PARSE("O&L", to_coloring, &coloring, &color);
    TRY(ms_coloring_rows, coloring, color, &rows);
    return Py_BuildValue("NL", PyLong_FromVoidPtr(rows.data), rows.count);
}

static FUNCTION(coloring_download) {
    ms_coloring *coloring;
    ms_vector colors, rows;
    PARSE("O&O&O&", to_coloring, &coloring, to_vector, &colors, to_vector, &rows);
    TRY(ms_coloring_download, coloring, colors.data, rows.data);
    Py_RETURN_NONE;
}

static FUNCTION(matrix_count_conflicts) {
    ms_matrix *matrix;
    ms_vector colors;
    int64_t conflicts = 0;
    PARSE("O&O&", to_matrix, &matrix, to_vector, &colors);
    TRY(ms_matrix_count_conflicts, matrix, &colors, &conflicts);
    return PyLong_FromLongLong(conflicts);
}

PyMethodDef color_functions[] = {
    ENTRY(matrix_color),      ENTRY(coloring_describe),      ENTRY(coloring_rows),
    ENTRY(coloring_download), ENTRY(matrix_count_conflicts), {0},
};
