#include "base/sizes.h"

#include <stdio.h>

ms_bytes_text ms_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    ms_bytes_text result;
    (void)snprintf(result.text, sizeof result.text, "%s%.*f %s",
                   bytes >= MS_TOO_LARGE ? "over " : "", unit > 0, amount, units[unit]);
    return result;
}
