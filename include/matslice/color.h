/* Colouring the graph of a square matrix, so that rows of one colour can be updated at once.
 *
 * Every stored entry off the diagonal is an edge, whatever its value and whether or not its mirror
 * image is stored. Of dense rows, the nonzero cells are. */
#ifndef MATSLICE_COLOR_H
#define MATSLICE_COLOR_H

#include <matslice/matrix.h>

typedef enum {
    /* Greedy, largest degree first, in one round: the fewest colours, mostly the fastest, and the
     * same on every run and backend. If `conflicts` is given, it means MS_COLOR_VERTEX. */
    MS_COLOR_AUTO = 0,
    /* These two speculate: they colour, find the conflicts, and colour those again. Their colours
     * may differ from run to run. */
    MS_COLOR_VERTEX,
    MS_COLOR_EDGE, /* for fewer than 2^32 entries, mirror images included */
} ms_color_algorithm;

/* How speculation carries what is unsettled into the next round. */
typedef enum {
    MS_CONFLICTS_DEFAULT = 0, /* MS_CONFLICTS_ATOMIC, the fastest */
    MS_CONFLICTS_RESCAN,      /* no worklist: every round looks at everything */
    MS_CONFLICTS_ATOMIC,      /* a worklist, appended to through a counter */
    MS_CONFLICTS_PREFIX_SUM,  /* a worklist that keeps its order, written by one scan */
} ms_color_conflicts;

typedef struct {
    size_t size;
    ms_color_algorithm algorithm;
    ms_color_conflicts conflicts;
} ms_color_options;

/* The result. It keeps 8 bytes a row on the device, within the budget, and never changes. */
typedef struct ms_coloring ms_coloring;

/* No two neighbours get the same colour, and every colour from 0 to the last is used. The matrix's
 * pattern and the scratch must fit the budget. The caller owns the colouring. Waits. Fails with
 * MS_ERROR_SHAPE if the matrix is not square. */
MS_API ms_status ms_matrix_color(ms_matrix *matrix, const ms_color_options *options,
                                 ms_coloring **coloring, ms_error *error);

/* Work that is already enqueued with its lists still completes. */
MS_API void ms_coloring_destroy(ms_coloring *coloring);

/* The vectors are MS_I32 on the device, and like `offsets` valid as long as the colouring. */
typedef struct {
    size_t size; /* set by the caller */
    int64_t color_count, rounds;
    ms_vector colors;       /* of each row */
    ms_vector rows;         /* by colour, and rising within a colour */
    const int64_t *offsets; /* on the host: where each colour starts in `rows`, and their end */
} ms_coloring_info;

/* The counts, and where the arrays are. */
MS_API ms_status ms_coloring_describe(const ms_coloring *coloring, ms_coloring_info *info,
                                      ms_error *error);

/* The part of `rows` that has one colour, as ms_select_list and ms_matrix_scatter take it. It is
 * valid as long as the colouring. Fails with MS_ERROR_INDEX if there is no such colour. */
MS_API ms_status ms_coloring_rows(const ms_coloring *coloring, int64_t color, ms_vector *rows,
                                  ms_error *error);

/* Copies `colors` and `rows` to host arrays of one value a row. Either may be NULL. Waits. */
MS_API ms_status ms_coloring_download(const ms_coloring *coloring, int32_t *colors, int32_t *rows,
                                      ms_error *error);

/* Checks any colours, one MS_I32 a row, on the device: counts the stored entries off the diagonal
 * whose row and column have the same one. Waits. Colours that do not match give MS_ERROR_SHAPE or
 * MS_ERROR_TYPE. */
MS_API ms_status ms_matrix_count_conflicts(ms_matrix *matrix, const ms_vector *colors,
                                           int64_t *conflicts, ms_error *error);

#endif
