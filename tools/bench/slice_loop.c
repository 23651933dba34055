/* What m[a:b, c:d] does, as a C program would do it. overhead.py loads this beside the extension,
 * so that both sides run the same code on the same matrix. */
#include <matslice/matslice.h>

MS_API ms_status slice_repeatedly(ms_matrix *matrix, const int64_t bounds[4], int count);

ms_status slice_repeatedly(ms_matrix *matrix, const int64_t bounds[4], int count) {
    const ms_selection selection = {ms_select_range(bounds[0], bounds[1], 1),
                                    ms_select_range(bounds[2], bounds[3], 1)};
    ms_status status = MS_OK;
    for (int k = 0; k < count && status == MS_OK; k++) {
        ms_matrix *result = NULL;
        status = ms_matrix_slice(matrix, &selection, NULL, &result, NULL);
        ms_matrix_destroy(result);
    }
    return status;
}
