#include "stats/meter.h"

#include "base/sizes.h"

#include <math.h>

static ms_size_class *class_of(ms_meter *meter, int64_t bytes) {
    return &meter->classes[ms_min(ms_bit_width(bytes), MS_SIZE_CLASSES - 1)];
}

void ms_meter_add(ms_meter *meter, int64_t bytes, double seconds) {
    meter->total.count++;
    meter->total.bytes += bytes;
    meter->total.seconds += seconds;
}

void ms_meter_add_untimed(ms_meter *meter, int64_t bytes) {
    ms_meter_add(meter, bytes, 0);
    ms_size_class *sizes = class_of(meter, bytes);
    sizes->untimed_weight += bytes + 1;
    sizes->unsettled_weight += bytes + 1;
}

ms_sample ms_meter_add_sample(ms_meter *meter, int64_t bytes) {
    ms_meter_add(meter, bytes, 0);
    ms_size_class *sizes = class_of(meter, bytes);
    const ms_sample sample = {meter, bytes, sizes->untimed_weight};
    sizes->untimed_weight = 0;
    sizes->unsettled_weight += bytes + 1;
    return sample;
}

void ms_sample_finish(ms_sample sample, double seconds) {
    const int64_t weight = sample.bytes + 1;
    const double estimate = seconds * (double)sample.untimed_weight / (double)weight;
    sample.meter->total.seconds += seconds + estimate;
    sample.meter->total.estimated_seconds += estimate;
    sample.meter->last_seconds = seconds;
    ms_size_class *sizes = class_of(sample.meter, sample.bytes);
    sizes->unsettled_weight -= weight + sample.untimed_weight;
    sizes->last_weight = weight;
    sizes->last_seconds = seconds;
}

/* The class nearest to `index` that has a settled sample, or -1. */
static int nearest_sampled(const ms_meter *meter, int index) {
    for (int distance = 0; distance < MS_SIZE_CLASSES; distance++) {
        if (index + distance < MS_SIZE_CLASSES && meter->classes[index + distance].last_weight)
            return index + distance;
        if (index - distance >= 0 && meter->classes[index - distance].last_weight)
            return index - distance;
    }
    return -1;
}

static double unsettled_seconds(const ms_meter *meter, int index, double peak_bytes_per_second) {
    const int nearest = nearest_sampled(meter, index);
    if (nearest < 0)
        return MS_UNKNOWN;
    const ms_size_class *sampled = &meter->classes[nearest];
    const double weight = (double)meter->classes[index].unsettled_weight;
    const double scaled = sampled->last_seconds * weight / (double)sampled->last_weight;
    if (nearest >= index || peak_bytes_per_second <= 0)
        return scaled;
    /* Scaling up would multiply the smaller sample's latency. Charge that once for each span, of
     * which there are at most so many, and the bytes at the speed of the memory. */
    const double spans = floor(ldexp(weight, 1 - index));
    return fmin(scaled, spans * sampled->last_seconds + weight / peak_bytes_per_second);
}

ms_counter_value ms_meter_read(const ms_meter *meter, double peak_bytes_per_second) {
    ms_counter_value total = meter->total;
    for (int index = 0; index < MS_SIZE_CLASSES; index++) {
        if (meter->classes[index].unsettled_weight == 0)
            continue;
        const double estimate = unsettled_seconds(meter, index, peak_bytes_per_second);
        total = ms_counter_sum(
            total, (ms_counter_value){.seconds = estimate, .estimated_seconds = estimate});
    }
    return total;
}
