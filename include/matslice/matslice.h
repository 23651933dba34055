/* matslice: dense and CSR matrices on a GPU, sliced at the speed of its memory. */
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
#include <matslice/update.h>
#include <matslice/vectors.h>

#endif
