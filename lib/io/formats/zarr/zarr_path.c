#include "io/formats/zarr/zarr_path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has_entry(const char *folder, const char *name) {
    char path[PATH_MAX + NAME_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) > 0 && access(path, F_OK) == 0;
}

bool ms_path_is_zarr_group(const char *folder) {
    return has_entry(folder, "zarr.json") || has_entry(folder, ".zgroup");
}

bool ms_path_as_zarr_member(const char *folder, char spelled[PATH_MAX]) {
    char root[PATH_MAX];
    if (!(ms_path_is_zarr_group(folder) || has_entry(folder, ".zarray")) ||
        !realpath(folder, spelled))
        return false;
    memcpy(root, spelled, strlen(spelled) + 1);
    while (!has_entry(root, "obs") || !has_entry(root, "var")) {
        *strrchr(root, '/') = '\0';
        if (!root[0] || !ms_path_is_zarr_group(root))
            return false;
    }
    if (strcmp(root, spelled) == 0)
        return false;
    spelled[strlen(root)] = ':';
    return true;
}
