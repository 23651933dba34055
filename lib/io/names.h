/* Building lists of names. */
#ifndef MS_IO_NAMES_H
#define MS_IO_NAMES_H

#include "base/names.h"
#include "io/text.h"

/* Adds a name, and a zero to end it. A name ends at a zero of its own, if it has one. */
void ms_heap_add_name(ms_heap *heap, ms_text name);

/* Takes over a heap of such names, even if it fails. */
ms_status ms_names_adopt(ms_heap *heap, ms_names **names, ms_error *error);

#endif
