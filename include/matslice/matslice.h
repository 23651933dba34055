/* matslice: dense and CSR matrices on a GPU, sliced at the speed of its memory.
 *
 * These rules hold for every function, whose own comment adds what is particular to it.
 *
 * Arguments. The object comes first, then the inputs, the options, the results and the error.
 *
 * Owning. Arguments stay the caller's. Those on the host are done with on return, and those on the
 * device once the work has run. An object that comes back through a `**` is the caller's to
 * destroy, in any order. Destructors accept NULL.
 *
 * Waiting. A function waits for the device only if it says so. Any that uses a matrix may first
 * have to read its rows from a file, upload them, or make room by writing others back. Without
 * an explicit budget, any may also wait to give memory back to the device.
 *
 * Failing. status.h says what a failure leaves behind. A NULL or malformed argument gives
 * MS_ERROR_ARGUMENT, and a lack of memory MS_ERROR_MEMORY. A function that uses a context can also
 * give MS_ERROR_DEVICE, the error of a matrix's row source, or MS_ERROR_STATE while the stream is
 * capturing. One that takes a selector gives MS_ERROR_INDEX for an index outside its axis. If that
 * index is on a GPU, a later call gives the error instead: see ms_select_list.
 *
 * Growing. A struct that begins with `size` may gain fields in a later version. Set `size` to its
 * sizeof, and leave zero the options that you do not need; NULL options are all defaults. An enum
 * may gain values.
 *
 * Names. `rows` and `cols` count or select; `columns` are the indices of CSR entries. */
#ifndef MATSLICE_MATSLICE_H
#define MATSLICE_MATSLICE_H

#include <matslice/algebra.h>
#include <matslice/arrays.h>
#include <matslice/batches.h>
#include <matslice/cbow.h>
#include <matslice/color.h>
#include <matslice/context.h>
#include <matslice/corpus.h>
#include <matslice/dlpack.h>
#include <matslice/file.h>
#include <matslice/matrix.h>
#include <matslice/memory.h>
#include <matslice/names.h>
#include <matslice/plan.h>
#include <matslice/selection.h>
#include <matslice/slice.h>
#include <matslice/stats.h>
#include <matslice/status.h>
#include <matslice/table.h>
#include <matslice/update.h>
#include <matslice/word_vectors.h>

#endif
