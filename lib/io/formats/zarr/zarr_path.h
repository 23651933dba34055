/* Where a folder lies in a Zarr store. This reads no metadata, so every build has it. */
#pragma once

#include <limits.h>
#include <stdbool.h>

bool ms_path_is_zarr_group(const char *folder);

/* If the folder is an element of an AnnData in Zarr, writes it as STORE:NAME and returns true. */
bool ms_path_as_zarr_member(const char *folder, char spelled[PATH_MAX]);
