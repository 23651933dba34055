/* The types of the items of Zarr's arrays. */
#pragma once

#include "io/formats/hierarchy/node.h"
#include "io/formats/zarr/zarr_node.h"

/* Beside MS_STRINGS, which vary in size, there are two kinds of a fixed size. */
enum { MS_ZARR_BYTES = 'S', MS_ZARR_UTF32 = 'U' };

static inline bool ms_zarr_is_text(ms_item_type type) {
    return type.kind == MS_STRINGS || type.kind == MS_ZARR_BYTES || type.kind == MS_ZARR_UTF32;
}

/* Items that are no records have one field, with no name. */
typedef struct {
    const char *name; /* valid as long as the node */
    ms_item_type type;
    int64_t offset; /* in an item */
} ms_zarr_field;

/* How many fields an array's records have, or 0. */
int ms_zarr_count_fields(const ms_zarr_node *array);

/* Its kind is MS_OPAQUE if we cannot read it, or cannot tell where it lies. */
ms_zarr_field ms_zarr_field_at(const ms_zarr_node *array, int k);

/* The error for an array of a type that a matrix cannot have. */
ms_status ms_zarr_refuse_type(const ms_zarr_node *array, ms_error *error);
