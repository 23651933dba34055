/* Copying an element of one AnnData into another, cut to some of its rows and columns. */
#pragma once

#include "io/formats/anndata/elements.h"

/* An axis of the origin, and what is kept of it. */
typedef struct {
    ms_selector selector;
    ms_axis places;            /* the same, on the host */
    bool whole;                /* all of it is kept, in its order */
    const ms_names *new_names; /* of what is kept, if the axis was named anew */
} ms_cut;

typedef struct {
    const ms_element_writer *out;
    ms_hierarchy *from;
    int64_t *nodes; /* counts those that were copied */
    /* Of the element's first two axes. Each is NULL if it is no axis of the matrix. */
    const ms_cut *rows, *cols;
    bool transpose; /* after cutting */
} ms_element_copier;

/* What cannot be copied is left out, as by ms_element_leave_out. */
ms_status ms_element_copy(const ms_element_copier *copier, const char *path, const char *new_path,
                          ms_error *error);

/* The same for each child of a group, which has been written. */
ms_status ms_elements_copy(const ms_element_copier *copier, const char *path, const char *new_path,
                           ms_error *error);
