/* A crash counts as the library's if it comes on the thread that is inside it. A timer looks at
 * that thread once in each second of the process's work, and so finds a loop that reads nothing. */
#include "io/store/guard.h"

#include "base/error.h"

#include <matslice/file.h>

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* The processor's time that may pass between two reads. A chunk takes more to decode. */
enum { PATIENCE_SECONDS = 5, BYTES_PER_FURTHER_SECOND = 100000 };

enum { CRASHES = 5, STACK_BYTES = 64 << 10 };
static const int crashes[CRASHES] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static struct {
    const char *program; /* NULL while it is off */
    struct sigaction earlier[CRASHES];
    bool ticking;
    ms_error blame;          /* the beginning of the message */
    char stack[STACK_BYTES]; /* for the handler, since endless recursion uses up the thread's */
    stack_t earlier_stack;

    atomic_bool inside;
    _Atomic pthread_t thread;
    _Atomic clockid_t clock;
    _Atomic int64_t steps, allowed_seconds;
    _Atomic int64_t step_seen, seconds_seen; /* by the timer */
} guard;

static _Noreturn void give_up(const char *ending) {
    const char *const parts[] = {guard.program, ": ", guard.blame.message, ending};
    for (size_t k = 0; k < sizeof parts / sizeof *parts; k++)
        if (write(STDERR_FILENO, parts[k], strlen(parts[k])) < 0)
            break;
    _exit(1);
}

static void handle_crash(int number) {
    if (guard.inside && pthread_equal(guard.thread, pthread_self()))
        give_up(" crashed on it\n");
    for (int k = 0; k < CRASHES; k++)
        (void)sigaction(crashes[k], &guard.earlier[k], NULL);
    (void)raise(number);
}

static void handle_tick(int number) {
    (void)number;
    const int64_t step = guard.steps;
    struct timespec spent;
    if (!guard.inside || clock_gettime(guard.clock, &spent) != 0)
        return;
    if (atomic_exchange(&guard.step_seen, step) != step)
        guard.seconds_seen = spent.tv_sec;
    else if (spent.tv_sec - guard.seconds_seen >= guard.allowed_seconds && guard.steps == step)
        give_up(" does not get to its end\n");
}

void ms_file_guard_process(const char *program) {
    const struct sigaction ours = {.sa_handler = handle_crash, .sa_flags = SA_ONSTACK};
    for (int k = 0; k < CRASHES && program && !guard.program; k++)
        (void)sigaction(crashes[k], &ours, &guard.earlier[k]);
    guard.program = program ? program : guard.program;
}

bool ms_guard_is_on(void) {
    return guard.program != NULL;
}

static void start_ticking(void) {
    const struct sigaction ours = {.sa_handler = handle_tick, .sa_flags = SA_RESTART};
    const struct itimerval each_second = {{1, 0}, {1, 0}};
    guard.ticking = sigaction(SIGVTALRM, &ours, NULL) == 0 &&
                    setitimer(ITIMER_VIRTUAL, &each_second, NULL) == 0;
}

void ms_guard_enter(const char *library, const char *file_name) {
    if (!ms_guard_is_on())
        return;
    if (!guard.ticking)
        start_ticking();
    (void)ms_fail(&guard.blame, MS_ERROR_FORMAT, "%.400s: it is damaged: %s", file_name, library);
    (void)sigaltstack(&(stack_t){.ss_sp = guard.stack, .ss_size = STACK_BYTES},
                      &guard.earlier_stack);
    clockid_t clock = CLOCK_PROCESS_CPUTIME_ID;
    (void)pthread_getcpuclockid(pthread_self(), &clock);
    ms_guard_note_read(0);
    guard.clock = clock;
    guard.thread = pthread_self();
    guard.inside = true;
}

void ms_guard_leave(void) {
    guard.steps++;
    if (atomic_exchange(&guard.inside, false))
        (void)sigaltstack(&guard.earlier_stack, NULL);
}

void ms_guard_note_read(int64_t bytes) {
    guard.allowed_seconds = PATIENCE_SECONDS + bytes / BYTES_PER_FURTHER_SECOND;
    guard.steps++;
}
