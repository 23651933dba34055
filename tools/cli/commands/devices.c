/* matslice devices: what --device can name. */
#include "cli/command.h"
#include "cli/terminal.h"
#include "failure.h"

#include <matslice/context.h>

#define ROW_FORMAT "%-7s %10s %10s %9s %14s  "

static ms_status print_device(ms_backend_kind backend, int ordinal, ms_error *error) {
    ms_device_info info = {.size = sizeof info};
    TRY(ms_device_describe(backend, ordinal, &info, error));
    short_text device = {"cpu"}, bus = {"-"}, bandwidth = {"-"};
    if (backend == MS_BACKEND_CUDA)
        (void)snprintf(device.text, sizeof device.text, "cuda:%d", ordinal);
    if (info.bus_width_bits)
        (void)snprintf(bus.text, sizeof bus.text, "%d bits", info.bus_width_bits);
    if (info.peak_bytes_per_second > 0)
        (void)snprintf(bandwidth.text, sizeof bandwidth.text, "%.0f GB/s",
                       info.peak_bytes_per_second / 1e9);
    printf(ROW_FORMAT "%s\n", device.text, format_count(info.processors).text,
           format_bytes(info.memory_bytes).text, bus.text, bandwidth.text, info.name);
    return MS_OK;
}

static ms_status run_devices(const void *settings, char *const *operands, ms_error *error) {
    (void)settings, (void)operands;
    printf(ROW_FORMAT "%s\n", "device", "processors", "memory", "bus width", "peak bandwidth",
           "name");
    const int gpus = ms_device_count();
    for (int ordinal = 0; ordinal < gpus; ordinal++)
        TRY(print_device(MS_BACKEND_CUDA, ordinal, error));
    TRY(print_device(MS_BACKEND_CPU, 0, error));
    ms_error reason;
    if (ms_device_check(&reason) != MS_OK)
        printf("\nThe GPU cannot be used, because %s.\n", reason.message);
    return MS_OK;
}

const command devices_command = {
    .name = "devices",
    .summary = "list the GPUs and the CPU",
    .usage = "",
    .description = "Lists what --device can name. The first is the one that 'auto' takes.\n",
    .examples = "  matslice devices\n",
    .run = run_devices,
};
