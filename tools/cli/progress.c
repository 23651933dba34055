#include "cli/progress.h"

#include "cli/terminal.h"

#include <errno.h>
#include <math.h>
#include <time.h>

#define ERASE_TO_END "\033[K"

static const double QUIET_SECONDS = 1, REDRAW_SECONDS = 0.1;

/* The fewest columns for the subject and the bar together. */
enum { LEAST_ROOM = 4 };

static double now_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* With no total, a marker runs along the bar. */
static void draw_bar(const terminal *screen, int width, int64_t done, int64_t total) {
    const double share = total > 0 ? fmin((double)done / (double)total, 1) : 0;
    const int marker = (int)fmod(now_seconds() / REDRAW_SECONDS, width);
    (void)fputs(" [", stderr);
    for (int k = 0; k < width; k++) {
        const bool filled = total > 0 ? k + 1 <= share * width : k == marker;
        (void)fputs(!filled ? " " : screen->unicode ? "█" : "#", stderr);
    }
    (void)fputc(']', stderr);
    if (total > 0)
        (void)fprintf(stderr, " %3d%%", (int)(100 * share));
}

static void draw(progress *bar) {
    bar->drawn = true;

    /* A line that wraps cannot be drawn over. */
    const terminal screen = terminal_of(stderr);
    int room = screen.columns - text_width(bar->verb) - (int)sizeof "  [] 100%";
    if (room < LEAST_ROOM)
        return;
    const int note_width = text_width(bar->note) + 1;
    const bool noted = *bar->note && room - note_width >= LEAST_ROOM;
    room -= noted ? note_width : 0;
    (void)fprintf(stderr, "\r%s ", bar->verb);
    show_text(stderr, bar->subject, room / 2);
    draw_bar(&screen, room / 2 < 40 ? room / 2 : 40, bar->done, bar->total);
    if (noted)
        (void)fprintf(stderr, " %s", bar->note);
    (void)fputs(ERASE_TO_END, stderr);
    (void)fflush(stderr);
}

static void erase(progress *bar) {
    if (bar->drawn) {
        (void)fputs("\r" ERASE_TO_END, stderr);
        (void)fflush(stderr);
    }
    bar->drawn = false;
}

static struct timespec moment_after(double seconds) {
    const double then = now_seconds() + seconds;
    return (struct timespec){(time_t)then, (long)(1e9 * (then - floor(then)))};
}

static void *paint(void *state) {
    progress *bar = state;
    struct timespec next = moment_after(QUIET_SECONDS);
    (void)pthread_mutex_lock(&bar->lock);
    while (!bar->ended) {
        if (pthread_cond_timedwait(&bar->ending, &bar->lock, &next) == ETIMEDOUT) {
            draw(bar);
            next = moment_after(REDRAW_SECONDS);
        }
    }
    erase(bar);
    (void)pthread_mutex_unlock(&bar->lock);
    return NULL;
}

void progress_begin(progress *bar, const char *verb, const char *subject) {
    *bar = (progress){.verb = verb, .subject = subject, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t steady;
    (void)pthread_condattr_init(&steady);
    (void)pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    (void)pthread_cond_init(&bar->ending, &steady);
    (void)pthread_condattr_destroy(&steady);
    bar->painting = subject && terminal_of(stderr).attached &&
                    pthread_create(&bar->painter, NULL, paint, bar) == 0;
}

void progress_update(progress *bar, int64_t done, int64_t total) {
    (void)pthread_mutex_lock(&bar->lock);
    bar->done = done;
    bar->total = total;
    (void)pthread_mutex_unlock(&bar->lock);
}

void progress_note(progress *bar, const char *note) {
    (void)pthread_mutex_lock(&bar->lock);
    (void)snprintf(bar->note, sizeof bar->note, "%s", note);
    (void)pthread_mutex_unlock(&bar->lock);
}

void progress_say(progress *bar, const char *line) {
    (void)pthread_mutex_lock(&bar->lock);
    erase(bar);
    say("%s", line);
    (void)pthread_mutex_unlock(&bar->lock);
}

ms_status progress_end(progress *bar, ms_status status) {
    (void)pthread_mutex_lock(&bar->lock);
    bar->ended = true;
    (void)pthread_cond_signal(&bar->ending);
    (void)pthread_mutex_unlock(&bar->lock);
    if (bar->painting)
        (void)pthread_join(bar->painter, NULL);
    return status;
}

static void on_warning(void *bar, const char *message) {
    char line[sizeof "warning: " + sizeof(ms_error)];
    (void)snprintf(line, sizeof line, "warning: %s", message);
    progress_say(bar, line);
}

static bool on_progress(void *bar, int64_t done, int64_t total) {
    progress_update(bar, done, total);
    return true;
}

ms_file_observer progress_observer(progress *bar) {
    return (ms_file_observer){.warn = on_warning, .progress = on_progress, .state = bar};
}
