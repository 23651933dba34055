/* The inside of lists of names. A list never changes, so it is shared by counting its owners.
 *
 * There are three sorts. A stored list holds its strings. An unread list holds only a way to read
 * them. A selection holds one of those and some places in it, so selecting again makes no chain.
 * Unread lists and their selections stay inside matrices and files, and all that can be done with
 * them is to take from them.
 */
#pragma once

#include "axis/axis.h"
#include "base/error.h"

#include <matslice/names.h>

enum { MS_NAMES_KINDS = MS_QUERY_IDS + 1 };

ms_status ms_names_kind_check(ms_names_kind kind, ms_error *error);

/* Fails unless `names` is NULL or as long as an axis. */
ms_status ms_names_check_count(const ms_names *names, int64_t length, ms_error *error);

/* Takes over `bytes` of strings from malloc, each ended by a zero, even if it fails. */
ms_status ms_names_of_text(char *text, int64_t bytes, ms_names **names, ms_error *error);

typedef struct {
    /* Makes a stored list of `count` names, from `first` on. Calls never overlap. */
    ms_status (*read)(void *state, int64_t first, int64_t count, ms_names **names, ms_error *error);
    void (*close)(void *state);
    void *state;
} ms_names_reader;

/* An unread list. It closes the reader once it has no more use for it, even if this fails. */
ms_status ms_names_of_reader(ms_names_reader reader, int64_t count, ms_names **names,
                             ms_error *error);

/* One more owner for the list, which may be NULL. */
ms_names *ms_names_share(const ms_names *names);

/* The names at some valid places on the host, or all of them if `places` is NULL. The result is
 * never unread. NULL names give NULL. */
ms_status ms_names_take(const ms_names *names, const ms_axis *places, ms_names **taken,
                        ms_error *error);

/* The same, except that a long list stays unread, and so the result depends on its file. */
ms_status ms_names_take_later(const ms_names *names, const ms_axis *places, ms_names **taken,
                              ms_error *error);

/* Some lists of any sort, one after another. */
ms_status ms_names_join(ms_names *const *lists, int64_t count, ms_names **joined, ms_error *error);

enum { MS_NAME_MISSING = -1, MS_NAME_REPEATED = -2 };

/* Sets `place` to that of a name, or to one of those two. */
ms_status ms_names_place(const ms_names *names, const char *name, int64_t *place, ms_error *error);

/* Whether they are "0", "1", ..., which AnnData and pandas write for an axis without names. */
bool ms_names_are_numbering(const ms_names *names);

/* LIBSVM's labels remember that their file counted its features from 0. That goes wherever they go,
 * so the features keep their numbers when they are written again. */
void ms_labels_mark_zero_based(ms_names *labels);
bool ms_labels_are_zero_based(const ms_names *labels);
