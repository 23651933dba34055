/* Keeping the blocks of a window's rows in memory, and reading them ahead of their use.
 *
 * What finds no room or fails to be read is left to the slice that needs it, which reports the
 * error. Each of these makes a call of its own, and all but the first accept NULL. */
#pragma once

#include "batches/packer.h"

typedef struct ms_loader ms_loader;

/* The rows are valid, and there is at least one. The matrix, `loads` and `packer` outlive the
 * loader, which leaves the packer's `batches_bytes` of the device's budget free. */
ms_status ms_loader_open(ms_matrix *matrix, ms_loads *loads, const int64_t *rows, int64_t count,
                         ms_packer *packer, ms_loader **loader, ms_error *error);

/* Takes in what has been read, and starts to read what there is room for. Returns whether that was
 * all. The window `before`, which may be NULL, has the first claim on the device. If `patient`,
 * blocks wait for the room that it will leave there, and are not read to the host meanwhile. */
bool ms_loader_advance(ms_loader *loader, const ms_loader *before, bool patient);

/* Whether any block is still to come. */
bool ms_loader_is_busy(const ms_loader *loader);

/* Waits for the reading that has been started. It starts more only in the room that packing frees,
 * and then for the `upcoming` loader too. An interrupt makes it fail. */
ms_status ms_loader_finish(ms_loader *loader, ms_loader *upcoming, ms_error *error);

/* Stops reading. Blocks are dropped from wherever the matrix is too large to stay. */
void ms_loader_close(ms_loader *loader);
