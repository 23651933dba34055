#include "cli/terminal.h"

#include <inttypes.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

static bool locale_is_utf8(void) {
    const locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    if (!locale)
        return false;
    const bool utf8 = strcmp(nl_langinfo_l(CODESET, locale), "UTF-8") == 0;
    freelocale(locale);
    return utf8;
}

terminal terminal_of(FILE *stream) {
    struct winsize size = {0};
    (void)ioctl(fileno(stream), TIOCGWINSZ, &size);
    return (terminal){.attached = isatty(fileno(stream)),
                      .unicode = locale_is_utf8(),
                      .columns = size.ws_col ? size.ws_col : 80,
                      .lines = size.ws_row ? size.ws_row : 24};
}

typedef struct {
    size_t bytes;
    int columns;
    bool printable;
} character;

static character first_character(const char *text) {
    wchar_t wide = 0;
    mbstate_t state = {0};
    const size_t bytes = mbrtowc(&wide, text, strnlen(text, MB_LEN_MAX), &state);
    if (bytes > MB_LEN_MAX)
        return (character){.bytes = 1, .columns = 1};
    const int columns = wcwidth(wide);
    return (character){bytes, columns < 0 ? 1 : columns, columns >= 0};
}

int text_width(const char *text) {
    int columns = 0;
    while (*text && columns < INT_MAX / 2) {
        const character next = first_character(text);
        columns += next.columns;
        text += next.bytes;
    }
    return columns;
}

void show_text(FILE *stream, const char *text, int most_columns) {
    const bool cut = text_width(text) > most_columns;
    int room = most_columns - cut;
    while (*text) {
        const character next = first_character(text);
        if (next.columns > room)
            break;
        (void)fwrite(next.printable ? text : "?", 1, next.printable ? next.bytes : 1, stream);
        room -= next.columns;
        text += next.bytes;
    }
    /* A wide character may have left one column over. */
    for (; cut && room >= 0; room--)
        (void)fputc('~', stream);
}

void say(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    (void)fputs("matslice: ", stderr);
    show_text(stderr, line, INT_MAX);
    (void)fputc('\n', stderr);
}

short_text format_count(int64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    short_text result = {{0}};
    char *end = result.text;
    for (int k = 0; k < length; k++) {
        if (k > 0 && digits[k - 1] != '-' && (length - k) % 3 == 0)
            *end++ = ',';
        *end++ = digits[k];
    }
    return result;
}

short_text format_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    short_text result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, amount, units[unit]);
    return result;
}
