/* A picture of a matrix: white for zero, red for positive, blue for negative, and black for NaN. A
 * pixel that covers several cells shows the one furthest from zero, so no entry gets lost. */
#include "io/formats/formats.h"

#include <math.h>
#include <png.h>
#include <stdlib.h>

enum { LONGEST_SIDE = 1024, CHANNELS = 3 };

/* How much colour the smallest entry gets. */
#define FAINTEST 0.15

typedef struct {
    int64_t rows, cols, height, width;
    double *extremes;
} picture;

static ms_status add_band(const ms_band *band, void *state, ms_error *error) {
    (void)error;
    const picture *canvas = state;
    for (int64_t k = 0; k < band->rows; k++) {
        const ms_row row = ms_band_row(band, k);
        const int64_t y = (int64_t)((double)(band->first_row + k) * (double)canvas->height /
                                    (double)canvas->rows);
        for (int32_t entry = 0; entry < row.length; entry++) {
            const double value = ms_value_load(row.values, band->dtype, entry);
            double *extreme =
                &canvas->extremes[y * canvas->width +
                                  ms_row_column(&row, entry) * canvas->width / canvas->cols];
            if (isnan(value) || fabs(value) > fabs(*extreme))
                *extreme = value;
        }
    }
    return MS_OK;
}

static void paint(const picture *canvas, png_byte *pixels) {
    const int64_t count = canvas->height * canvas->width;
    double largest = 0;
    for (int64_t k = 0; k < count; k++)
        if (isfinite(canvas->extremes[k]))
            largest = fmax(largest, fabs(canvas->extremes[k]));
    for (int64_t k = 0; k < count; k++, pixels += CHANNELS) {
        const double value = canvas->extremes[k];
        const double depth =
            value == 0 ? 0 : FAINTEST + (1 - FAINTEST) * sqrt(fmin(fabs(value) / largest, 1));
        memset(pixels, isnan(value) ? 0 : (int)(255 * (1 - depth)), CHANNELS);
        if (!isnan(value))
            pixels[value > 0 ? 0 : 2] = (png_byte)(255 - 75 * depth);
    }
}

static ms_status encode(const ms_writing *writing, const picture *canvas, ms_error *error) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width,
                       .height = (png_uint_32)canvas->height,
                       .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    png_byte *pixels = malloc((size_t)(canvas->height * canvas->width * CHANNELS)),
             *file = malloc(size);
    if (pixels)
        paint(canvas, pixels);
    const ms_status status =
        pixels && file && png_image_write_to_memory(&image, file, &size, 0, pixels, 0, NULL)
            ? ms_sink_write(writing->sink, file, (int64_t)size, error)
            : ms_fail_no_memory(error);
    free(pixels);
    free(file);
    return status;
}

ms_status ms_png_write(const ms_writing *writing, ms_error *error) {
    const ms_matrix_info *info = &writing->info;
    if (info->rows == 0 || info->cols == 0)
        return ms_fail(error, MS_ERROR_SHAPE, "an empty matrix makes no picture");
    picture canvas = {info->rows, info->cols, ms_min(info->rows, LONGEST_SIDE),
                      ms_min(info->cols, LONGEST_SIDE), NULL};
    canvas.extremes = calloc((size_t)(canvas.height * canvas.width), sizeof *canvas.extremes);
    ms_status status =
        canvas.extremes ? ms_for_each_band(writing, MS_CSR, info->dtype, add_band, &canvas, error)
                        : ms_fail_no_memory(error);
    if (status == MS_OK)
        status = encode(writing, &canvas, error);
    free(canvas.extremes);
    return status;
}
