/* A context's bounds on threads and memory, for work that is done for it outside its calls. */
#pragma once

#include <matslice/context.h>

/* ms_limit_threads with the context's number. */
int ms_limit_threads_for(const ms_context *context);

int64_t ms_context_host_budget(const ms_context *context);
