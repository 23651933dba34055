// CSR results.
//
// A thread for each row finds its candidates, and a scan lines all of them up in one sequence. That
// is cut into equal chunks, one to a warp, so a hub row costs no more than its entries. If every
// candidate is kept, the scan is the result's offsets already. If not, the warps go over their
// chunks twice: first to count, then to write.
#include "kernels/common/candidates.cuh"
#include "kernels/common/device_wide.cuh"
#include "kernels/common/transform.cuh"

namespace ms {
namespace {

// The host does not know how long the sequence is, so it is the number of chunks that is fixed.
constexpr int chunk_count = 8192;

constexpr int lane_candidates = 4, batch_candidates = lane_candidates * warp_size;

bool keeps_all(const ms_slice_csr_job &job) {
    const ms_axis &cols = job.region.cols;
    return job.region.matrix.sparse && !job.drop_zeros && !cols.list &&
           (cols.step == 1 || cols.step == -1);
}

// What COUNT_ENTRIES leaves for SLICE_CSR.
struct Sequence {
    Sequence(const ms_slice_csr_job &job, Arena &arena)
        : transform(job.transform), filtered(!keeps_all(job)),
          rows(arena.take<Candidates>(job.region.rows.count)),
          starts(filtered ? arena.take<int64_t>(job.region.rows.count + 1) : job.offsets),
          chunk_offsets(arena.take<int64_t>(filtered ? chunk_count + 1 : 0)) {}

    AnyTransform transform;
    bool filtered;
    Candidates *rows;
    int64_t *starts;        // of each row in the sequence
    int64_t *chunk_offsets; // of each chunk in the result
};

// Pairs that a sort puts in order: (row, position) as one key, and the value.
struct Unsorted {
    uint64_t *keys, *items;
    int position_bits;
};

__global__ void find_candidates(const __grid_constant__ ms_slice_csr_job job,
                                const Sequence sequence) {
    const int64_t i = thread_index();
    if (i >= job.region.rows.count)
        return;
    const Candidates row(job.region, i, sequence.transform.from_width);
    sequence.rows[i] = row;
    job.offsets[i] = 0;
    sequence.starts[i] = row.count;
}

// A lane's place in the sequence, which only moves forward.
class Cursor {
public:
    // The warp finds the row of `first` together, 32 ways at a time.
    __device__ Cursor(const Sequence &sequence, int64_t rows, int64_t first)
        : sequence_(sequence), rows_(rows) {
        for (int64_t count = rows; count > 1;) {
            const int64_t step = ms_divide_up(count, warp_size), probe = i + lane_index() * step;
            const bool before = probe < i + count && __ldg(sequence.starts + probe) <= first;
            const int64_t skipped = (__popc(__ballot_sync(all_lanes, before)) - 1) * step;
            i += skipped;
            count = ms_min(step, count - skipped);
        }
        enter_row();
    }

    __device__ Candidate read(const ms_region &region, int64_t index) {
        if (index >= end_)
            gallop(index);
        return row_.read(region, int(index - (end_ - row_.count)), sequence_.transform.from_width);
    }

    int64_t i = 0;

private:
    __device__ void enter_row() {
        row_ = sequence_.rows[i];
        end_ = __ldg(sequence_.starts + i + 1);
    }

    // Usually to the next row, but any number of empty ones may lie between.
    __device__ void gallop(int64_t index) {
        const auto begins_by = [&](int64_t row) {
            return row < rows_ && __ldg(sequence_.starts + row) <= index;
        };
        int64_t step = 1;
        for (i++; begins_by(i + step); step *= 2)
            i += step;
        for (step /= 2; step > 0; step /= 2)
            i += begins_by(i + step) ? step : 0;
        enter_row();
    }

    const Sequence &sequence_;
    int64_t rows_, end_;
    Candidates row_;
};

// Calls `function` with the position and the bits of each entry that a candidate gives the result.
template <class Function>
__device__ void for_each_kept(const ms_slice_csr_job &job, const AnyTransform &transform,
                              const Candidate &candidate, int64_t i, Function function) {
    if (candidate.dense && !(candidate.bits & ms_magnitude_mask(job.transform.from)))
        return;
    candidate.for_each_position(job.region, [&](int j) {
        const uint64_t bits = transform.stored(candidate.bits, i, j);
        if (!job.drop_zeros || bits & ms_magnitude_mask(job.transform.to))
            function(j, bits);
    });
}

// The whole warp calls `function` with each of its chunk's candidates, 32 at a time, and their
// rows.
template <class Function>
__device__ void walk_chunk(const ms_region &region, const Sequence &sequence, Function function) {
    const int64_t total = __ldg(sequence.starts + region.rows.count);
    const int64_t size = ms_round_up(ms_divide_up(total, chunk_count), batch_candidates);
    const int64_t begin = thread_index() / warp_size * size, end = ms_min(begin + size, total);
    if (begin >= end)
        return;
    Cursor cursor(sequence, region.rows.count, begin);
    for (int64_t first = begin + lane_index(); first - lane_index() < end;
         first += batch_candidates) {
        Candidate candidates[lane_candidates];
        int64_t rows[lane_candidates];
#pragma unroll
        for (int k = 0; k < lane_candidates; k++) {
            const int64_t index = first + k * warp_size;
            candidates[k] = index < end ? cursor.read(region, index) : Candidate{0, -1, false};
            rows[k] = cursor.i;
        }
#pragma unroll
        for (int k = 0; k < lane_candidates; k++)
            function(candidates[k], rows[k], first + k * warp_size);
    }
}

__global__ void __launch_bounds__(block_threads)
    count_kept(const __grid_constant__ ms_slice_csr_job job,
               const __grid_constant__ Sequence sequence) {
    int64_t row = 0, in_row = 0, in_chunk = 0;
    const auto leave_row = [&] {
        if (in_row > 0)
            atomicAdd(atomic_word(job.offsets + row), in_row);
        in_chunk += in_row;
        in_row = 0;
    };
    walk_chunk(job.region, sequence, [&](const Candidate &candidate, int64_t i, int64_t) {
        if (i != row)
            leave_row();
        row = i;
        for_each_kept(job, sequence.transform, candidate, i, [&](int, uint64_t) { in_row++; });
    });
    leave_row();
    in_chunk = warp_sum(in_chunk);
    if (lane_index() == 0)
        sequence.chunk_offsets[thread_index() / warp_size] = in_chunk;
}

__device__ void write_entry(const ms_block_view &out, int width, int64_t place, int64_t j,
                            uint64_t bits) {
    ms_index_store(out.columns, out.column_width, place, j);
    ms_bits_store(out.values, width, place, bits);
}

// `plain` says that every candidate is kept as it is, which needs far fewer registers.
template <bool plain>
__global__ void __launch_bounds__(block_threads)
    write_kept(const __grid_constant__ ms_slice_csr_job job,
               const __grid_constant__ Sequence sequence, const Unsorted unsorted) {
    for (int64_t i = thread_index(); i <= job.region.rows.count; i += thread_count())
        static_cast<int64_t *>(job.out.offsets)[i] = job.offsets[i];
    const AnyTransform &transform = sequence.transform;
    int64_t next = sequence.filtered ? sequence.chunk_offsets[thread_index() / warp_size] : 0;
    walk_chunk(job.region, sequence, [&](const Candidate &candidate, int64_t i, int64_t place) {
        if constexpr (plain) {
            if (candidate.key >= 0)
                write_entry(job.out, transform.to_width, place,
                            abs(candidate.key - int(job.region.cols.start)), candidate.bits);
        } else {
            if (sequence.filtered) {
                unsigned count = 0;
                for_each_kept(job, transform, candidate, i, [&](int, uint64_t) { count++; });
                const int64_t through = warp_scan(int64_t{count});
                place = next + through - count;
                next += __shfl_sync(all_lanes, through, warp_size - 1);
            }
            for_each_kept(job, transform, candidate, i, [&](int j, uint64_t bits) {
                if (unsorted.keys) {
                    unsorted.keys[place] = uint64_t(i) << unsorted.position_bits | j;
                    unsorted.items[place++] = bits;
                } else {
                    write_entry(job.out, transform.to_width, place++, j, bits);
                }
            });
        }
    });
}

__global__ void write_sorted(const ms_block_view out, int width, int64_t nnz,
                             const Unsorted sorted) {
    const uint64_t mask = (uint64_t{1} << sorted.position_bits) - 1;
    for (int64_t k = thread_index(); k < nnz; k += thread_count())
        write_entry(out, width, k, sorted.keys[k] & mask, sorted.items[k]);
}

constexpr Grid chunk_grid{chunk_count * warp_size / block_threads};

struct Counting {
    Counting(const ms_slice_csr_job &job, void *workspace)
        : arena(workspace), sequence(job, arena), row_scan(arena, job.region.rows.count),
          chunk_scan(arena, chunk_count) {}

    Arena arena;
    Sequence sequence;
    Scan row_scan, chunk_scan;
};

int position_bits(const ms_slice_csr_job &job) {
    return ms_bit_width(job.region.cols.count - 1);
}

Sort<uint64_t> plan_sort(const ms_slice_csr_job &job, Arena &arena) {
    return {arena, job.nnz, position_bits(job) + ms_bit_width(job.region.rows.count - 1)};
}

} // namespace
} // namespace ms

using namespace ms;

int64_t ms_count_entries_workspace(const ms_slice_csr_job *job) {
    return Counting(*job, nullptr).arena.bytes();
}

cudaError_t ms_launch_count_entries(const ms_gpu *gpu, const ms_slice_csr_job *job) {
    const Counting work(*job, gpu->workspace);
    const Sequence &sequence = work.sequence;
    MS_CUDA_TRY(launch(*gpu, find_candidates, grid_over(job->region.rows.count), *job, sequence));
    if (sequence.filtered) {
        MS_CUDA_TRY(work.row_scan.run(*gpu, sequence.starts, nullptr));
        MS_CUDA_TRY(launch(*gpu, count_kept, chunk_grid, *job, sequence));
        MS_CUDA_TRY(work.chunk_scan.run(*gpu, sequence.chunk_offsets, nullptr));
    }
    return work.row_scan.run(*gpu, job->offsets, job->total);
}

int64_t ms_slice_csr_workspace(const ms_slice_csr_job *job) {
    Arena arena(nullptr);
    if (ms_slice_csr_sorts(job) && job->nnz > 0)
        plan_sort(*job, arena);
    return arena.bytes();
}

cudaError_t ms_launch_slice_csr(const ms_gpu *gpu, const ms_slice_csr_job *job) {
    Arena counted(job->count_workspace), arena(gpu->workspace);
    const Sequence sequence(*job, counted);
    if (!ms_slice_csr_sorts(job) || job->nnz == 0) {
        const bool plain = !sequence.filtered && sequence.transform.moves;
        return launch(*gpu, plain ? write_kept<true> : write_kept<false>, chunk_grid, *job,
                      sequence, Unsorted{});
    }
    Sort<uint64_t> sort = plan_sort(*job, arena);
    MS_CUDA_TRY(launch(*gpu, write_kept<false>, chunk_grid, *job, sequence,
                       Unsorted{sort.keys[0], sort.items[0], position_bits(*job)}));
    MS_CUDA_TRY(sort.run(*gpu));
    return launch(*gpu, write_sorted, grid_for_loop(*gpu, job->nnz), job->out,
                  sequence.transform.to_width, job->nnz,
                  Unsorted{sort.keys[0], sort.items[0], position_bits(*job)});
}
