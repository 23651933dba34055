// Finding a column in a row. A bisection of 1,000 entries waits for memory ten times over. This
// search guesses the place from the columns that it has seen, and probes around the guess several
// times at once, so it usually waits once or twice.
#ifndef MS_KERNELS_SEARCH_CUH
#define MS_KERNELS_SEARCH_CUH

#include "kernels/primitives.cuh"

namespace ms {

// Loads that one lane has in flight.
constexpr int lane_probes_log2 = 2, lane_probes = 1 << lane_probes_log2;

// The answer lies between `low` and `high`, both included.
struct Bracket {
    int low, high;
    int below, above; // the columns of the entries low - 1 and high
    int misses;       // guesses that were far off, as they are in skewed rows

    __device__ Bracket(const ms_row &row, int64_t column, int cols)
        : low(0), high(row.length), below(-1), above(cols), misses(0) {
        if (column >= cols)
            low = high;
        else if (column <= 0 || row.column_width == 0)
            low = high = static_cast<int>(ms_clamp(column, 0, row.length));
    }

    __device__ bool open() const { return low < high; }

    __device__ void admit(int entry, int column, int wanted) {
        if (column < wanted && entry >= low)
            low = entry + 1, below = column;
        if (column >= wanted && entry < high)
            high = entry, above = column;
    }

    // Makes this lane's share of 2^probes_log2 probes, and returns how many entries they span. If
    // columns are spread evenly, the answer is binomial around the guess, and the probes cover a
    // few of its deviations. Once guessing has failed they divide the whole bracket.
    __device__ int probe(const ms_row &row, int wanted, int member, int probes_log2) {
        const bool alone = probes_log2 == lane_probes_log2;
        const int count = high - low;
        const float share = __fdividef(float(wanted - below) - 0.5F, float(above) - float(below));
        const float deviation = __fsqrt_rn(float(count) * share * fmaxf(1 - share, 0));
        const int reach = misses >= (alone ? 2 : 1)
                              ? count
                              : min(count, int((alone ? 4 : 7) * deviation) + (1 << probes_log2));
        const int first = low + min(max(int(float(count) * share) - reach / 2, 0), count - reach);
        int entries[lane_probes], columns[lane_probes];
        for (int k = 0; k < lane_probes; k++) {
            const int place = (k << (probes_log2 - lane_probes_log2)) + member;
            entries[k] =
                first + int(uint64_t(2 * place + 1) * unsigned(reach) >> (probes_log2 + 1));
            columns[k] = read_column(row.columns, row.column_width, entries[k]);
        }
        for (int k = 0; k < lane_probes; k++)
            admit(entries[k], columns[k], wanted);
        return reach;
    }

    __device__ void judge(int reach) { misses += high - low > reach / 2; }
};

// How many of the row's entries lie left of `column`, in a matrix of `cols` columns.
__device__ inline int rank_alone(const ms_row &row, int64_t column, int cols) {
    Bracket bracket(row, column, cols);
    while (bracket.open())
        bracket.judge(bracket.probe(row, static_cast<int>(column), 0, lane_probes_log2));
    return bracket.low;
}

// The same for a whole warp, in which each team of 2^team_log2 neighbouring lanes has one search.
__device__ inline int rank_in_teams(const ms_row &row, int64_t column, int cols, int team_log2) {
    Bracket bracket(row, column, cols);
    const int member = lane_index() & ((1 << team_log2) - 1);
    while (__any_sync(all_lanes, bracket.open())) {
        int reach = 0;
        if (bracket.open())
            reach =
                bracket.probe(row, static_cast<int>(column), member, team_log2 + lane_probes_log2);
        for (int distance = 1; distance < 1 << team_log2; distance *= 2) {
            bracket.low = max(bracket.low, __shfl_xor_sync(all_lanes, bracket.low, distance));
            bracket.below = max(bracket.below, __shfl_xor_sync(all_lanes, bracket.below, distance));
            bracket.high = min(bracket.high, __shfl_xor_sync(all_lanes, bracket.high, distance));
            bracket.above = min(bracket.above, __shfl_xor_sync(all_lanes, bracket.above, distance));
        }
        bracket.judge(reach);
    }
    return bracket.low;
}

// The entry in `column`, or -1. Column -1, which a bad index yields, has none.
__device__ inline int find_alone(const ms_row &row, int64_t column, int cols) {
    if (column < 0)
        return -1;
    const int k = rank_alone(row, column, cols);
    return k < row.length && read_column(row.columns, row.column_width, k) == column ? k : -1;
}

} // namespace ms

#endif
