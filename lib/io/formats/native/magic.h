/* What a .matslice file begins and ends with. */
#pragma once

#define MS_NATIVE_MAGIC "\x89SLICE\r\n"
