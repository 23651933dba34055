// A card that another process has filled. That disturbs anyone else on it, so these tests run only
// with MATSLICE_CROWDING_TESTS=1. The other process is this program, started again in a role.
#include "support/fixture.h"

#include <cuda_runtime_api.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ms_test {
namespace {

// It plays its role, answers on the socket that is its standard input, and stays until that closes.
class OtherProcess {
public:
    explicit OtherProcess(const std::string &role) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
            stop("socketpair failed");
        socket_ = ends[0];
        const std::string setting = "MATSLICE_TEST_ROLE=" + role,
                          program = text("/proc/", getpid(), "/exe");
        const char *arguments[] = {"env",
                                   setting.c_str(),
                                   program.c_str(),
                                   "--gtest_filter=Crowding.Role",
                                   "--gtest_brief=1",
                                   nullptr};
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
        posix_spawnp(&process_, "env", &actions, nullptr, const_cast<char **>(arguments), environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        char line[sizeof(ms_error)] = "";
        if (read(socket_, line, sizeof line - 1) <= 0)
            stop("the other process failed");
        answer = line;
    }

    OtherProcess(const OtherProcess &) = delete;

    ~OtherProcess() {
        close(socket_);
        waitpid(process_, nullptr, 0);
    }

    std::string answer;

private:
    int socket_ = -1;
    pid_t process_ = 0;
};

void take_all_but(int64_t left_bytes) {
    size_t free = 0, total = 0;
    void *taken = nullptr;
    for (size_t piece = 64 * GiB; piece >= 64 * KiB; piece /= 2)
        while (cudaMemGetInfo(&free, &total) == cudaSuccess && free >= left_bytes + piece &&
               cudaMalloc(&taken, piece) == cudaSuccess) {
        }
    ASSERT_TRUE(total > 0 && free < static_cast<size_t>(left_bytes + 16 * MiB))
        << free << " bytes are left";
}

// The role is "start", or the bytes to leave free.
TEST(Crowding, Role) {
    const char *role = std::getenv("MATSLICE_TEST_ROLE");
    if (!role)
        GTEST_SKIP() << "it is the second process of other tests";
    std::string answer = "done";
    if (role == std::string("start")) {
        auto options = sized<ms_context_options>();
        options.backend = MS_BACKEND_CUDA;
        Context context;
        const Outcome outcome = call(ms_context_create, &options, context.out());
        answer = text(outcome.status, " ", outcome.message);
    } else {
        ASSERT_NO_FATAL_FAILURE(take_all_but(std::stoll(role)));
    }
    ASSERT_GT(write(STDIN_FILENO, answer.data(), answer.size()), 0);
    EXPECT_EQ(read(STDIN_FILENO, answer.data(), 1), 0);
}

class Crowded : public BackendTest {
protected:
    static constexpr int64_t rows = 1 << 17, cols = 1 << 10, some_room = 256 * MiB; // of 512 MiB

    void SetUp() override {
        if (!environment_flag("MATSLICE_CROWDING_TESTS"))
            GTEST_SKIP() << "MATSLICE_CROWDING_TESTS is not 1";
        BackendTest::SetUp();
    }

    // Each row holds its number, in a column that moves along.
    Matrix numbered() {
        std::vector<int32_t> cells(rows * cols);
        for (int32_t row = 0; row < rows; row++)
            cells[row * cols + row % cols] = row;
        Matrix matrix;
        call(ms_matrix_from_dense, context(),
             ptr(ms_dense{rows, cols, MS_I32, MS_HOST, cells.data(), 0}), matrix.out())
            .ok();
        return matrix;
    }

    // If the slice succeeds, it must be right.
    static Outcome check_reversed(ms_matrix *matrix) {
        std::vector<int32_t> cells(rows * cols);
        const ms_selection reversed{ms_select_range(MS_OPEN, MS_OPEN, -1), {}};
        Outcome outcome = call(ms_matrix_slice_into, matrix, &reversed, nullptr,
                               ptr(ms_dense{rows, cols, MS_I32, MS_HOST, cells.data(), 0}));
        for (int64_t row = 0; outcome.status == MS_OK && row < rows; row++)
            if (cells[(rows - 1 - row) * cols + row % cols] != row)
                stop(text("row ", row, " is wrong"));
        return outcome;
    }
};

ON_BACKENDS(Crowded, Backend::cuda);

TEST_P(Crowded, AProcessThatCannotStartSaysWhy) {
    const OtherProcess filler("0"), starter("start");
    EXPECT_EQ(std::stoi(starter.answer), MS_ERROR_MEMORY) << starter.answer;
    EXPECT_NE(starter.answer.find("memory"), std::string::npos) << starter.answer;
}

TEST_P(Crowded, AContextThatStartsLaterWorksInWhatIsLeft) {
    const OtherProcess filler(text(some_room));
    const Matrix matrix = numbered();
    EXPECT_LE(totals(context()).budget_bytes, some_room);
    check_reversed(matrix).ok();
}

TEST_P(Crowded, AContextThatStartedEarlierMakesDoAndRecovers) {
    const Matrix matrix = numbered();
    {
        const OtherProcess filler(text(some_room));
        check_reversed(matrix).ok();
        call(ms_matrix_pin, matrix).fails(MS_ERROR_MEMORY, {"another user"});
    }
    call(ms_matrix_pin, matrix).ok();
    check_reversed(matrix).ok();
}

TEST_P(Crowded, WithNoRoomAtAllNothingIsLost) {
    const Matrix matrix = numbered();
    {
        const OtherProcess filler("0");
        const Outcome outcome = check_reversed(matrix);
        if (outcome.status != MS_OK)
            outcome.fails(MS_ERROR_MEMORY, {"memory"});
    }
    check_reversed(matrix).ok();
}

} // namespace
} // namespace ms_test
