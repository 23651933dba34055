/* The inside of a matrix. */
#pragma once

#include "axis/names.h"
#include "layout/csr.h"
#include "runtime/call.h"
#include "table/table.h"

/* A source is cut into runs, which are the same on every machine, and those into blocks. */
typedef enum {
    MS_SLOT_FROM_MEMORY = 0,
    MS_SLOT_STARTS_RUN,
    MS_SLOT_STARTS_SHORT_RUN, /* one of a source that has runs of its own */
    MS_SLOT_CONTINUES_RUN,
} ms_slot_origin;

/* A block has at least one row, and may stand in several slots. */
typedef struct {
    ms_block *block;
    int64_t first_row;
    ms_slot_origin origin;
    int32_t guide; /* of slot k: where the search for the rows from k << guide_shift on begins */
} ms_slot;

struct ms_matrix {
    ms_context *context;
    int64_t rows, cols;
    ms_dtype dtype;
    ms_layout layout;

    ms_slot *slots;
    int64_t slot_count, slot_capacity;
    int64_t bytes; /* of its blocks, on the device */
    int guide_shift;
    int64_t guide_span; /* how many slots a guided search looks at; 0 while there are no guides */

    /* Of a matrix that is stored by column: see ops/transpose/by_column.h. */
    ms_matrix *transpose; /* lazy, and never written; or NULL */
    double wasted_passes; /* how much of that was read for rows that were not wanted */

    ms_names *names[MS_NAMES_KINDS]; /* each may be NULL, or not read yet */
    ms_table *tables[MS_AXES];       /* each may be NULL */
    uint64_t serial;                 /* no other matrix of the context has it */
    uint64_t sliced_from;            /* the serial of the matrix that it is a slice of, or 0 */
    uint64_t version;                /* counts the writes */
    bool exposed;                    /* it has borrowed or lent arrays at some time */

    int64_t references; /* the caller, and scopes */
    int64_t pin_count;  /* while there are any, each slot has one pin on its block */
    int64_t plans;
    bool writes_through;  /* it is the one that borrowed its blocks */
    uint64_t last_access; /* the manager's clock when it was last read */
    void *fence;          /* the backend's, or NULL */
    uint64_t fence_clock; /* the manager's clock when that was set */
};

/* ms_call_begin_on, for a call that only reads one matrix, and for one that may change one. */
static inline ms_status ms_call_begin_reading(ms_call *call, const ms_matrix *matrix,
                                              const char *operation, ms_error *error) {
    return ms_call_begin_on(call, matrix->context, (ms_operands){.read = {matrix}}, operation,
                            error);
}

static inline ms_status ms_call_begin_changing(ms_call *call, const ms_matrix *matrix,
                                               const char *operation, ms_error *error) {
    return ms_call_begin_on(call, matrix->context, (ms_operands){.changed = matrix}, operation,
                            error);
}

/* A matrix with no rows yet. It ends with the call's scope unless it is handed over. */
ms_status ms_matrix_begin(ms_call *call, int64_t cols, ms_dtype dtype, ms_layout layout,
                          ms_matrix **matrix);

/* Adds a block's rows, taking over one ownership of it even if that fails. */
ms_status ms_matrix_append(ms_call *call, ms_matrix *matrix, ms_block *block);

/* The same for a block that the scope keeps. */
ms_status ms_matrix_append_shared(ms_call *call, ms_matrix *matrix, ms_block *block);

/* Adds the rows of another matrix, whose blocks it then shares. */
ms_status ms_matrix_append_all(ms_call *call, ms_matrix *matrix, const ms_matrix *other);

/* Whether it is stored by column, and has no blocks for its rows yet. */
static inline bool ms_matrix_is_unturned(const ms_matrix *matrix) {
    return matrix->transpose && matrix->slot_count == 0;
}

/* Gives an unturned matrix the blocks of another of its shape, which is left with none. */
void ms_matrix_take_blocks(ms_matrix *matrix, ms_matrix *other);

void ms_matrix_drop_transpose(ms_memory *memory, ms_matrix *matrix);

/* Makes the caller an owner. Returns MS_OK, so that it can end an operation. */
ms_status ms_matrix_hand_over(ms_matrix *matrix, ms_matrix **result);

/* Keeps the matrix alive as long as the call's scope. */
ms_status ms_matrix_hold(ms_call *call, ms_matrix *matrix);

/* The same for the scope of a plan, whose jobs rely on the matrix keeping its blocks. */
ms_status ms_matrix_hold_for_plan(ms_call *call, ms_matrix *matrix);

/* Puts a block that the scope keeps in place of a slot's. */
void ms_matrix_replace(ms_matrix *matrix, int64_t slot, ms_block *block);

/* The same in place of all its slots'. */
void ms_matrix_collapse(ms_matrix *matrix, ms_block *block);

/* Puts the blocks of another matrix, which has the rows of a slot, in place of that. */
ms_status ms_matrix_split(ms_call *call, ms_matrix *matrix, int64_t slot, const ms_matrix *pieces);

/* The values that it stores. A block that is still in its source may turn out to have fewer. */
int64_t ms_matrix_entries(const ms_matrix *matrix);

/* Of one block that would hold its transpose. */
ms_block_shape ms_matrix_transposed_shape(const ms_matrix *matrix);

/* The slot that holds a row, or is nearest to it. Every search takes the same steps, so that those
 * for a list of rows overlap in the processor. */
static inline int64_t ms_matrix_slot(const ms_matrix *matrix, int64_t row) {
    const ms_slot *slots = matrix->slots;
    const bool guided = matrix->guide_span > 0;
    int64_t low =
        guided ? slots[ms_clamp(row, 0, matrix->rows - 1) >> matrix->guide_shift].guide : 0;
    for (int64_t left = guided ? matrix->guide_span : matrix->slot_count; left > 1;
         left -= left / 2)
        low += (slots[low + left / 2].first_row <= row) * (left / 2);
    return low;
}

/* Whether every block has one of these layouts. */
bool ms_matrix_is_stored_as(const ms_matrix *matrix, ms_layout_set layouts);

ms_status ms_matrix_check_context(const ms_call *call, const ms_matrix *matrix);

/* Whether the span of a checked array meets that of the matrix's values. */
bool ms_matrix_overlaps(const ms_matrix *matrix, const ms_dense *array);

/* Whether its values can change with no call on it: through borrowed or lent arrays, or a plan. */
bool ms_matrix_changes_unseen(const ms_matrix *matrix);
