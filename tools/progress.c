#include "progress.h"

#include "terminal.h"

#include <math.h>
#include <time.h>

#define ERASE_TO_END "\033[K"

static const double QUIET_SECONDS = 1, REDRAW_SECONDS = 0.1;

static double now_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

progress progress_start(const char *verb, const char *subject) {
    return (progress){.verb = verb,
                      .subject = subject,
                      .next_draw_seconds = now_seconds() + QUIET_SECONDS,
                      .wanted = terminal_of(stderr).attached};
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

void progress_update(progress *bar, int64_t done, int64_t total) {
    if (!bar->wanted || now_seconds() < bar->next_draw_seconds)
        return;
    bar->next_draw_seconds = now_seconds() + REDRAW_SECONDS;
    bar->drawn = true;

    /* A line that wraps cannot be drawn over. */
    const terminal screen = terminal_of(stderr);
    const int room = screen.columns - text_width(bar->verb) - (int)sizeof "  [] 100%";
    if (room < 4)
        return;
    (void)fprintf(stderr, "\r%s ", bar->verb);
    show_text(stderr, bar->subject, room / 2);
    draw_bar(&screen, room / 2 < 40 ? room / 2 : 40, done, total);
    (void)fputs(ERASE_TO_END, stderr);
    (void)fflush(stderr);
}

void progress_clear(progress *bar) {
    if (bar->drawn) {
        (void)fputs("\r" ERASE_TO_END, stderr);
        (void)fflush(stderr);
    }
    bar->drawn = false;
}

static void on_warning(void *bar, const char *message) {
    progress_clear(bar);
    say("warning: %s", message);
}

static void on_progress(void *bar, int64_t done, int64_t total) {
    progress_update(bar, done, total);
}

ms_file_observer progress_observer(progress *bar) {
    return (ms_file_observer){.warn = on_warning, .progress = on_progress, .state = bar};
}
