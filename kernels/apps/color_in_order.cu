// Greedy colouring in the order of precedence, in one launch that reads each entry once.
//
// The sorted vertices are cut into tasks of about equal numbers of entries, and the warps take the
// tasks in turn. Only a thin band of the order is in progress at any time, so nearly every earlier
// neighbour already has its colour. A lane keeps its few neighbours in registers, and asks again
// after those that do not. All warps are resident and the earliest unfinished task waits for none,
// so there is no deadlock.
//
// A short row goes to a team of 1 to 32 lanes. A hub's row is cut into pieces, a warp to each: they
// mark the colours that they see, and the last to finish chooses.
#include "kernels/apps/graph.cuh"
#include "kernels/common/device_wide.cuh"

namespace ms {
namespace {

// More entries keep more loads in flight; fewer make a team's loads of its row coalesce.
constexpr int lane_entries_log2 = 2, lane_entries = 1 << lane_entries_log2;
constexpr int widest_team_log2 = 5;
constexpr int piece_entries = lane_entries * warp_size, piece_words = piece_entries / 32;

// With more, the registers spill.
constexpr int resident_blocks = 6;

// Thousands of warps wait for the same few hubs, and asking more often holds up the answer.
constexpr int nap_nanoseconds = 1000;

// What a lane holds in place of a neighbour that does not matter.
constexpr int no_color = INT32_MAX;

struct Plan {
    ms_graph graph;
    int32_t *colors; // the complement of its degree, until a vertex has a colour
    const uint32_t *order;
    // Teams of 2^k lanes take the places from team_ends[k + 1] to team_ends[k]. Hubs come first.
    int team_ends[widest_team_log2 + 2];
    int64_t *first_pieces; // of each hub, and their end
    unsigned *arrivals;    // for each hub, the pieces that are done
    unsigned *marks;       // a bit for each entry of a piece, which for a hub are colours

    __host__ __device__ int hubs() const { return team_ends[widest_team_log2 + 1]; }
};

// One lane's share of a vertex's earlier neighbours.
class Neighbors {
public:
    // Takes the entries first, first + step and so on.
    __device__ Neighbors(const int32_t *colors, int vertex, const ms_row &row, unsigned first,
                         int step) {
        for (int k = 0; k < lane_entries; k++) {
            const unsigned entry = first + k * step;
            vertices_[k] =
                entry < row.length ? read_column(row.columns, row.column_width, entry) : vertex;
        }
        for (int k = 0; k < lane_entries; k++)
            seen[k] = vertices_[k] == vertex ? no_color : ms_color_load(colors + vertices_[k]);
        for (int k = 0; k < lane_entries; k++)
            if (seen[k] < 0 && !ms_precedes(vertices_[k], ~seen[k], vertex, row.length))
                seen[k] = no_color;
    }

    __device__ bool waiting() const {
        int signs = 0;
        for (const int color : seen)
            signs |= color;
        return signs < 0;
    }

    __device__ void ask_again(const int32_t *colors) {
        __nanosleep(nap_nanoseconds);
        for (int k = 0; k < lane_entries; k++)
            if (seen[k] < 0)
                seen[k] = ms_color_load(colors + vertices_[k]);
    }

    // A bit for each of the 32 colours from `lowest` on.
    __device__ unsigned taken(int lowest) const {
        unsigned bits = 0;
        for (const int color : seen)
            bits |= unsigned(color) - lowest < 32 ? 1U << (color - lowest) : 0;
        return bits;
    }

    int seen[lane_entries];

private:
    int vertices_[lane_entries];
};

// Teams of one warp may wait for each other, so each writes its colour as soon as it can.
__device__ void color_in_teams(const Plan &plan, int64_t first_place, int team_log2) {
    const int team = 1 << team_log2, member = lane_index() & (team - 1);
    const unsigned mates = (all_lanes >> (warp_size - team)) << (lane_index() - member);
    const int64_t place = first_place + (lane_index() >> team_log2);
    bool open = place < plan.team_ends[team_log2];
    const int vertex = open ? __ldg(plan.order + place) : 0;
    Neighbors neighbors(plan.colors, vertex, open ? ms_graph_row(&plan.graph, vertex) : ms_row{},
                        member, team);
    for (;; neighbors.ask_again(plan.colors)) {
        const unsigned waiting = __ballot_sync(all_lanes, neighbors.waiting());
        const bool ready = !(waiting & mates);
        for (int lowest = 0; __any_sync(all_lanes, open && ready); lowest += 32) {
            unsigned taken = neighbors.taken(lowest);
            for (int distance = 1; distance < team; distance *= 2)
                taken |= __shfl_xor_sync(all_lanes, taken, distance);
            if (open && ready && ~taken) {
                if (member == 0)
                    ms_color_store(plan.colors + vertex, lowest + __ffs(~taken) - 1);
                open = false;
            }
        }
        if (!waiting)
            return;
    }
}

__device__ int lowest_unmarked(const unsigned *marks, int words) {
    for (int word = lane_index();; word += warp_size) {
        const unsigned free = word < words ? ~__ldcg(marks + word) : 1;
        const int lowest = warp_min(free ? 32 * word + __ffs(free) - 1 : no_color);
        if (lowest != no_color)
            return lowest;
    }
}

__device__ void color_piece(const Plan &plan, int64_t piece) {
    const int64_t hub = ms_lower_bound(plan.first_pieces, 8, 0, plan.hubs(), piece + 1) - 1;
    const int64_t first_piece = plan.first_pieces[hub];
    const int pieces = int(plan.first_pieces[hub + 1] - first_piece);
    const int vertex = __ldg(plan.order + hub);
    const ms_row row = ms_graph_row(&plan.graph, vertex);
    Neighbors neighbors(plan.colors, vertex, row,
                        unsigned(piece - first_piece) * piece_entries + lane_index(), warp_size);
    while (__any_sync(all_lanes, neighbors.waiting()))
        neighbors.ask_again(plan.colors);

    // The lowest free colour is at most the degree, so higher ones need no mark.
    unsigned *marks = plan.marks + first_piece * piece_words;
    for (const int color : neighbors.seen)
        if (color < row.length)
            atomicOr(marks + color / 32, 1U << color % 32);
    // The first lane releases the whole warp's marks, and acquires the other warps' for it.
    __syncwarp();
    __threadfence();
    const bool last = lane_index() == 0 && atomicAdd(plan.arrivals + hub, 1) == pieces - 1;
    if (!__any_sync(all_lanes, last))
        return;
    __threadfence();
    __syncwarp();
    const int color = lowest_unmarked(marks, pieces * piece_words);
    if (lane_index() == 0)
        ms_color_store(plan.colors + vertex, color);
}

__global__ void __launch_bounds__(block_threads, blocks_that_fit(block_threads, resident_blocks))
    color_tasks(const __grid_constant__ Plan plan) {
    const int warps = int(thread_count() / warp_size);
    const int64_t pieces = plan.first_pieces[plan.hubs()];
    int64_t task = thread_index() / warp_size;
    for (; task < pieces; task += warps)
        color_piece(plan, task);
    task -= pieces;
#pragma unroll 1
    for (int team_log2 = widest_team_log2; team_log2 >= 0; team_log2--) {
        const int first = plan.team_ends[team_log2 + 1], teams = warp_size >> team_log2;
        const int64_t tasks = ms_divide_up(plan.team_ends[team_log2] - first, teams);
        for (; task < tasks; task += warps)
            color_in_teams(plan, first + task * teams, team_log2);
        task -= tasks;
    }
}

__global__ void write_degrees(const ms_graph graph, int32_t *colors) {
    const int64_t vertex = thread_index();
    if (vertex < graph.vertices)
        colors[vertex] = ~ms_graph_degree(&graph, vertex);
}

// The sort is stable, so it needs only the degrees as keys if ties start out in order.
__global__ void list_vertices(const int32_t *colors, unsigned count, uint32_t *keys,
                              uint32_t *vertices) {
    const int64_t place = thread_index();
    if (place >= count)
        return;
    vertices[place] = ms_vertex_in_place(unsigned(place), count);
    keys[place] = colors[vertices[place]];
}

__global__ void count_pieces(const __grid_constant__ Plan plan) {
    const int64_t hub = thread_index();
    if (hub < plan.hubs())
        plan.first_pieces[hub] =
            ms_divide_up(ms_graph_degree(&plan.graph, plan.order[hub]), piece_entries);
}

// Returns at least as many pieces as the hubs have.
int64_t divide_by_degree(const ms_graph_stats &stats, Plan &plan) {
    int64_t pieces = 0;
    for (int degree_class = 0; degree_class < MS_DEGREE_CLASSES; degree_class++) {
        const int team_log2 = std::max(degree_class - lane_entries_log2, 0);
        for (int k = 0; k <= std::min(team_log2, widest_team_log2 + 1); k++)
            plan.team_ends[k] += int(stats.class_sizes[degree_class]);
        if (team_log2 > widest_team_log2)
            pieces += stats.class_sizes[degree_class] << (team_log2 - widest_team_log2);
    }
    return pieces;
}

} // namespace

cudaError_t color_in_order(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena) {
    const int64_t vertices = job.graph.vertices;
    Plan plan{};
    plan.graph = job.graph;
    plan.colors = job.colors;
    const int64_t pieces = divide_by_degree(job.known, plan);
    const int64_t counters = plan.hubs() + pieces * piece_words;
    Sort<uint32_t> sort(arena, vertices, ms_graph_degree_bits(&job.known) + 1);
    const Scan scan(arena, plan.hubs());
    plan.first_pieces = arena.take<int64_t>(plan.hubs() + 1);
    plan.arrivals = arena.take<unsigned>(counters);
    if (!gpu)
        return cudaSuccess;
    plan.marks = plan.arrivals + plan.hubs();

    MS_CUDA_TRY(launch(*gpu, write_degrees, grid_over(vertices), job.graph, job.colors));
    MS_CUDA_TRY(launch(*gpu, list_vertices, grid_over(vertices), job.colors, unsigned(vertices),
                       sort.keys[0], sort.items[0]));
    MS_CUDA_TRY(sort.run(*gpu));
    plan.order = sort.items[0];
    MS_CUDA_TRY(launch(*gpu, count_pieces, grid_over(plan.hubs()), plan));
    MS_CUDA_TRY(scan.run(*gpu, plan.first_pieces, nullptr));
    MS_CUDA_TRY(cudaMemsetAsync(plan.arrivals, 0, counters * sizeof(unsigned), gpu->stream));

    int resident = 0;
    MS_CUDA_TRY(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, color_tasks, block_threads, 0));
    const int64_t wanted = grid_over(vertices + job.graph.entries / lane_entries).blocks;
    // The stream may have only a share of the processors, as under MPS or in a green context.
    for (int64_t blocks = ms_min(wanted, resident * gpu->processors);; blocks /= 2) {
        const cudaError_t result =
            launch(*gpu, color_tasks, {blocks, block_threads, 0, Start::together}, plan);
        if (result != cudaErrorCooperativeLaunchTooLarge || blocks == 1)
            return result;
        (void)cudaGetLastError();
    }
}

} // namespace ms
