/* Text for people. Whatever came from a file or an argument is shown through show_text, so that it
 * cannot steer their terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    bool attached; /* the stream is a terminal */
    bool unicode;  /* the user's locale is UTF-8 */
    int columns, lines;
} terminal;

/* A stream that is not a terminal, or will not say, has 80 columns and 24 lines. */
terminal terminal_of(FILE *stream);

/* The columns that show_text would take with no limit. */
int text_width(const char *text);

/* Writes UTF-8 text with "?" for what is not printable, cut to `most_columns` with a final "~". */
void show_text(FILE *stream, const char *text, int most_columns);

/* One line on standard error, after the program's name. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Returned by value, so that it can be made among printf's arguments. */
typedef struct {
    char text[32];
} short_text;

short_text format_count(int64_t count); /* "1,234,567" */
short_text format_bytes(int64_t bytes); /* "1.2 MiB" */
