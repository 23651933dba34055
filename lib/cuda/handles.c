#include "cuda/handles.h"

#include <pthread.h>
#include <stdlib.h>

static struct {
    pthread_mutex_t lock;
    ms_handles *first;
} spare = {.lock = PTHREAD_MUTEX_INITIALIZER};

ms_handles *ms_handles_take(unsigned long long context_id) {
    (void)pthread_mutex_lock(&spare.lock);
    ms_handles **link = &spare.first;
    while (*link && (*link)->context_id != context_id)
        link = &(*link)->next;
    ms_handles *handles = *link;
    if (handles)
        *link = handles->next;
    (void)pthread_mutex_unlock(&spare.lock);
    if (!handles && (handles = calloc(1, sizeof *handles)))
        handles->context_id = context_id;
    return handles;
}

void ms_handles_give_back(ms_handles *handles) {
    if (!handles)
        return;
    (void)pthread_mutex_lock(&spare.lock);
    handles->next = spare.first;
    spare.first = handles;
    (void)pthread_mutex_unlock(&spare.lock);
}
