// A warp's window onto its run of output cells. The run is built in shared memory, a tile at a
// time, and each tile leaves in aligned 16-byte stores: every cell is written exactly once.
#ifndef MS_KERNELS_TILE_CUH
#define MS_KERNELS_TILE_CUH

#include "kernels/transform.cuh"

namespace ms {

// Some whole rows of the result, or a piece of one.
struct Run {
    int64_t first_row;
    int rows, first_column, cols;
};

// Cell (r, c) of a run has the place r * pitch + c. Where the result has gaps between its rows, the
// pitch leaves a small one that gives places the alignment of their addresses.
struct Pitch {
    int cells;
    unsigned inverse; // rounded up, which is exact for the places of one run
    bool gapped;

    __device__ int row_of(int place) const { return __umulhi(place, inverse); }
};

template <class Op>
class Tile {
public:
    using Cell = typename Op::Cell;
    static constexpr int slot_cells = slot_bytes / sizeof(Cell);

    __device__ Tile(const ms_slice_job &job, const Run &run, const Pitch &pitch, void *shared,
                    int cells)
        : job_(job), run_(run), pitch_(pitch), cells_(static_cast<Cell *>(shared)), size_(cells),
          out_(static_cast<Cell *>(job.out) + run.first_row * job.out_stride + run.first_column),
          begin_(-int(reinterpret_cast<uintptr_t>(out_) % line_bytes / sizeof(Cell))),
          extent_((run.rows - 1) * pitch.cells + run.cols) {
        reset();
    }

    __device__ bool is_past(int place) const { return place >= begin_ + size_; }
    __device__ bool finished() const { return begin_ >= extent_; }

    // Ignores a place outside the tile.
    __device__ void put(int place, Cell cell) {
        if (unsigned(place - begin_) < unsigned(size_))
            cells_[place - begin_] = cell;
    }

    // Writes the tile out, and moves on to the next.
    __device__ void advance() {
        __syncwarp();
        const bool whole = begin_ >= 0 && begin_ + size_ <= extent_ && !pitch_.gapped;
        if (whole) {
#pragma unroll 4
            for (int k = lane_index() * slot_cells; k < size_; k += warp_size * slot_cells)
                __stcs(reinterpret_cast<uint4 *>(out_ + begin_ + k), slot(k));
        } else {
            for (int k = lane_index() * slot_cells; k < used(); k += warp_size * slot_cells)
                store_slot(k);
        }
        begin_ += size_;
        if (!finished())
            reset();
    }

private:
    __device__ int used() const {
        return min(size_, extent_ - begin_);
    }
    __device__ uint4 &slot(int k) const {
        return *reinterpret_cast<uint4 *>(cells_ + k);
    }

    // A slot may straddle an end of the run, or of a row that a gap follows.
    __device__ void store_slot(int k) const {
        int column = begin_ + k, cols = extent_;
        Cell *line = out_;
        if (column <= -slot_cells)
            return;
        if (pitch_.gapped) {
            const int row = min(pitch_.row_of(column + slot_cells - 1), run_.rows - 1);
            column -= row * pitch_.cells;
            cols = run_.cols;
            line += row * job_.out_stride;
        }
        if (column >= 0 && column + slot_cells <= cols) {
            __stcs(reinterpret_cast<uint4 *>(line + column), slot(k));
            return;
        }
#pragma unroll 1
        for (int c = max(-column, 0); c < min(slot_cells, cols - column); c++)
            line[column + c] = cells_[k + c];
    }

    // Gives every cell the value of one that is not stored.
    __device__ void reset() {
        if (Op::computes && job_.transform.column_shift.data) {
            __syncwarp();
#pragma unroll 8
            for (int k = lane_index(); k < used(); k += warp_size) {
                const int place = max(begin_ + k, 0);
                const int column =
                    run_.rows == 1 ? place : place - pitch_.row_of(place) * pitch_.cells;
                cells_[k] =
                    Op::unstored(job_.transform, run_.first_column + min(column, run_.cols - 1));
            }
        } else { // each lane clears the slots that it has just read
#pragma unroll 4
            for (int k = lane_index() * slot_cells; k < used(); k += warp_size * slot_cells)
                slot(k) = uint4{};
        }
        __syncwarp();
    }

    const ms_slice_job &job_;
    const Run &run_;
    const Pitch &pitch_;
    Cell *cells_;
    int size_;
    Cell *out_;
    int begin_, extent_; // places
};

} // namespace ms

#endif
