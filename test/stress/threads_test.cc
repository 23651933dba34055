// Eight threads with a context each. What they share is the process: the driver, HDF5 and OpenMP.
#include "support/fixture.h"
#include "support/population.h"

#include <filesystem>
#include <future>

namespace ms_test {
namespace {

class OwnRig : public Rig {
public:
    explicit OwnRig(Backend backend) { start(backend); }
};

class Threads : public BackendTest {
protected:
    void in_eight_threads(const std::function<void(Rig &, Random &, int)> &work) {
        std::vector<std::future<void>> threads(8);
        for (int k = 0; k < count_of(threads); k++) {
            threads[k] = std::async(std::launch::async, [&, k] {
                OwnRig rig(backend());
                Random random(k);
                work(rig, random, k);
                rig.audit();
            });
        }
        for (auto &thread : threads)
            thread.get();
    }
};

ON_EVERY_BACKEND(Threads);

TEST_P(Threads, StartWorkAndEndTheirOwnContexts) {
    in_eight_threads([](Rig &rig, Random &random, int) {
        for (int round = 0; round < scaled(2, 1); round++) {
            restart_tightly(rig, random);
            Population(rig, random, 30).run(random, 10);
        }
    });
}

TEST_P(Threads, ReadOneFileAndWriteTheirOwnInEachFormat) {
    std::string folder = testing::TempDir() + "matslice-XXXXXX";
    ASSERT_TRUE(mkdtemp(folder.data()));
    Random seed(1);
    const Subject original =
        make(*this, uniform_grid(seed, 300, 50, MS_F64, 0.3, Values::reals), Form::csr);

    for (const std::string ending : {".h5ad", ".npz", ".npy", ".mtx.gz", ".csv", ".ijv"}) {
        const std::string shared = text(folder, "/shared", ending);
        const Outcome written = call(ms_matrix_write, original, shared.c_str(), nullptr);
        if (written.status == MS_ERROR_UNSUPPORTED)
            continue; // left out of this build
        written.ok();
        in_eight_threads([&](Rig &rig, Random &, int k) {
            auto options = sized<ms_context_options>();
            options.block_bytes = 4 * KiB;
            options.cache_bytes = 8 * KiB; // so that lazy files are read again and again
            rig.restart(options);
            auto reals = sized<ms_read_options>();
            reals.dtype = MS_F64;
            const std::string own = text(folder, "/", k, ending);
            Matrix first, second;
            for (int round = 0; round < scaled(3, 1); round++) {
                call(ms_matrix_read, rig.context(), shared.c_str(), &reals, first.out()).ok();
                call(ms_matrix_write, first, own.c_str(), nullptr).ok();
                call(ms_matrix_read, rig.context(), own.c_str(), &reals, second.out()).ok();
                EXPECT_EQ(download(second).cells, original.grid.cells) << own;
            }
        });
    }
    std::filesystem::remove_all(folder);
}

} // namespace
} // namespace ms_test
