/* How calls fail.
 *
 * A call that can fail returns a status and takes an `ms_error *` last, which may be NULL. On
 * failure the error holds one line of printable UTF-8 that says what to fix, the operands are as
 * they were, and no result is handed out. The library never exits or aborts, and prints only
 * what no call is left to report: see ms_context_destroy and ms_device_check. */
#ifndef MATSLICE_STATUS_H
#define MATSLICE_STATUS_H

#if defined(__GNUC__)
#define MS_VISIBLE __attribute__((visibility("default")))
#else
#define MS_VISIBLE
#endif

#ifdef __cplusplus
#define MS_API extern "C" MS_VISIBLE
#else
#define MS_API extern MS_VISIBLE
#endif

typedef enum {
    MS_OK = 0,
    MS_ERROR_ARGUMENT,    /* a missing, malformed or contradictory argument */
    MS_ERROR_INDEX,       /* an index outside its axis */
    MS_ERROR_SHAPE,       /* shapes that do not match, or a shape past the limits */
    MS_ERROR_TYPE,        /* a value type that the call does not take */
    MS_ERROR_MEMORY,      /* the budget, the device or the host has no room */
    MS_ERROR_DEVICE,      /* no such device, or it failed */
    MS_ERROR_STATE,       /* not now: the stream is capturing, or the data is leased */
    MS_ERROR_FORMAT,      /* a malformed file */
    MS_ERROR_IO,          /* the system could not read or write a file */
    MS_ERROR_UNSUPPORTED, /* left out of this build, or not something matslice does */
    MS_ERROR_DIVERGED,    /* training ran away */
    MS_ERROR_RANGE,       /* a value that does not fit the type that has to hold it */
} ms_status;

typedef struct {
    char message[512];
} ms_error;

/* The library's version, such as "0.2.0". The string is static. */
MS_API const char *ms_version(void);

#endif
