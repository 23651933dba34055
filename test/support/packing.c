#include "support/packing.h"

#include "ops/pack.h"

ms_status pack_always(ms_matrix *matrix, ms_error *error) {
    ms_call call;
    MS_TRY(ms_call_begin_changing(&call, matrix, "pack", error));
    return ms_call_end(&call, ms_pack(&call, matrix, true));
}
