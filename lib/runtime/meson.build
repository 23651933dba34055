library_sources += files(
  'array_jobs.c',
  'call.c',
  'context.c',
  'context_calls.c',
  'plan.c',
)
