// Finding columns in a column list, several at a time.
#pragma once

#include "kernels/common/primitives.cuh"

namespace ms {

// Calls `found(k, j)` for each position j of the list that holds columns[k], which may be -1 for no
// column. The chains are followed side by side, so that their loads overlap.
template <int count, class Function>
__device__ void find_listed(const ms_column_map &map, const int (&columns)[count], Function found) {
    static_assert(sizeof(ms_column_link) == sizeof(int2), "a link takes one load");
    constexpr int2 no_link{-2, -1};
    int positions[count];
    for (int k = 0; k < count; k++)
        positions[k] = columns[k] < 0 ? -1 : ms_column_head(&map, columns[k]);
    for (bool more = true; more;) {
        int2 links[count];
        for (int k = 0; k < count; k++)
            links[k] = positions[k] < 0
                           ? no_link
                           : __ldg(reinterpret_cast<const int2 *>(map.links) + positions[k]);
        more = false;
#pragma unroll
        for (int k = 0; k < count; k++) {
            if (links[k].x == columns[k])
                found(k, positions[k]);
            positions[k] = links[k].y;
            more |= positions[k] >= 0;
        }
    }
}

} // namespace ms
