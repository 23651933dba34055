/* What the system says about the machine. */
#include "cpu/cpu.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The first line of a file that starts with `prefix`, or an empty one. */
static void find_line(const char *path, const char *prefix, char *line, int size) {
    FILE *file = fopen(path, "re");
    bool found = false;
    while (file && !found && fgets(line, size, file))
        found = strncmp(line, prefix, strlen(prefix)) == 0;
    line[found ? strcspn(line, "\n") : 0] = '\0';
    if (file)
        (void)fclose(file);
}

static int64_t memory_limit(void) {
    static const char *const group_limits[] = {"/sys/fs/cgroup/memory.max",
                                               "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    int64_t limit = ms_times(sysconf(_SC_PHYS_PAGES), sysconf(_SC_PAGESIZE));
    for (size_t k = 0; k < sizeof group_limits / sizeof *group_limits; k++) {
        char line[32];
        find_line(group_limits[k], "", line, sizeof line);
        const int64_t bytes = strtoll(line, NULL, 10); /* 0 for "max" */
        if (bytes > 0)
            limit = ms_min(limit, bytes);
    }
    struct rlimit own[2] = {{RLIM_INFINITY, RLIM_INFINITY}, {RLIM_INFINITY, RLIM_INFINITY}};
    (void)getrlimit(RLIMIT_AS, &own[0]);
    (void)getrlimit(RLIMIT_DATA, &own[1]);
    for (size_t k = 0; k < sizeof own / sizeof *own; k++)
        if (own[k].rlim_cur < (rlim_t)limit)
            limit = (int64_t)own[k].rlim_cur;
    return limit;
}

ms_device_info ms_cpu_describe(void) {
    ms_device_info info = {.size = sizeof info,
                           .backend = MS_BACKEND_CPU,
                           .processors = omp_get_max_threads(),
                           .memory_bytes = memory_limit()};
    char line[sizeof info.name];
    find_line("/proc/cpuinfo", "model name", line, sizeof line);
    const char *colon = strstr(line, ": ");
    (void)snprintf(info.name, sizeof info.name, "%s", colon ? colon + 2 : "CPU");
    return info;
}
