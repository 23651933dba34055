// Blocks of a layout that a job does not read are decoded to CSR for it.
#include "core/decoding.h"
#include "support/fixture.h"
#include "support/subject.h"

namespace ms_test {
namespace {

using Layouts = BackendTest;
ON_EVERY_BACKEND(Layouts);

constexpr std::array decoded_forms{Form::dense, Form::dense_stack, Form::mixed_stack,
                                   Form::dense_on_host, Form::dense_source};

TEST_P(Layouts, AreDecodedForAJobThatReadsOnlyCsr) {
    Random random(1);
    for (const ms_dtype dtype : {MS_F64, MS_F16, MS_U8}) {
        for (const Form form : decoded_forms) {
            const Grid grid = uniform_grid(random, 90, 40, dtype, 0.3);
            restart_with_random_blocks(*this, random, grid);
            Subject subject = make(*this, grid, form);
            if (form == Form::dense) // a result is only on the device
                subject.matrix = slice(*this, subject, {}, MS_DENSE);
            const Cut cut = random_cut(random, grid);
            Matrix rows, blocks;
            call(read_rows_as_csr, subject, Selection(*this, cut, subject), rows.out()).ok();
            check_same(download(rows), take(grid, cut));
            call(read_blocks_as_csr, subject, blocks.out()).ok();
            EXPECT_EQ(describe(blocks).layout, MS_CSR);
            check_same(download(blocks), grid);
        }
    }
}

} // namespace
} // namespace ms_test
