/* Building lists of names. */
#pragma once

#include "axis/names.h"
#include "io/text/text.h"

/* Adds a name, and a zero to end it. A name ends at a zero of its own, if it has one. */
void ms_buffer_add_name(ms_buffer *buffer, ms_text name);

/* Takes over a buffer of such names, even if it fails. */
ms_status ms_names_adopt(ms_buffer *buffer, ms_names **names, ms_error *error);
