/* The handles of cuBLAS and cuSPARSE that a context uses. */
#pragma once

typedef struct ms_handles ms_handles;
typedef struct ms_cublas ms_cublas;
typedef struct ms_cusparse ms_cusparse;

/* Destroying these waits for the whole GPU, which spoils any capture in the process. So they pass
 * from a context that ends to the next that starts. */
struct ms_handles {
    ms_cublas *cublas; /* each made on first use */
    ms_cusparse *cusparse;
    unsigned long long context_id; /* of the CUDA context, which a reset replaces */
    ms_handles *next;              /* among those not in use */
};

/* NULL if memory ran out, which the second accepts. */
ms_handles *ms_handles_take(unsigned long long context_id);
void ms_handles_give_back(ms_handles *handles);
