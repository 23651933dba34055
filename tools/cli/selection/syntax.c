/* selection = term ["," term]
 * term      = [integer] ":" [integer] [":" [integer]] | item | "[" [item {"," item} [","]] "]"
 *           | "@" path | condition {"&" condition} | nothing
 * item      = integer | quoted name
 * condition = word comparison (word | "[" word {"," word} "]")
 *
 * Blanks may stand between any two parts. Unless it is quoted, a path runs to the comma, and a word
 * to the next sign. */
#include "cli/selection/syntax.h"

#include "failure.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define PUNCTUATION ",:[]"
#define COMPARISON_SIGNS "=!<>"

typedef struct {
    const char *text, *at;
    ms_error *error;
} scanner;

static const term everything = {.kind = TERM_RANGE, .start = MS_OPEN, .stop = MS_OPEN, .step = 1};

static char peek(scanner *scan) {
    scan->at += strspn(scan->at, BLANKS);
    return *scan->at;
}

static bool take(scanner *scan, char wanted) {
    const bool found = peek(scan) == wanted;
    scan->at += found;
    return found;
}

static bool is_quote(char c) {
    return c == '"' || c == '\'';
}

static bool ends_word(char c) {
    return strchr(BLANKS PUNCTUATION, c) != NULL; /* the terminating zero too */
}

/* Fails at the scanner's place, quoting the text around it. */
static ms_status expected(const scanner *scan, const char *what) {
    enum { SHOWN = 40 }; /* bytes on either side, so that a long list leaves room for the cause */
    const char *at = scan->at;
    const char *from = at - scan->text > SHOWN ? at - SHOWN : scan->text;
    const size_t after = strnlen(at, SHOWN);
    ms_error place;
    error_set(&place, "bad selection '%s%.*s%s'", from > scan->text ? "..." : "",
              (int)(at + after - from), from, at[after] ? "..." : "");
    if (!*at)
        return fail_wrong_call(scan->error, "%s: expected %s at its end", place.message, what);

    int character = 1;
    for (const char *c = scan->text; c < at; c++)
        character += (*c & 0xC0) != 0x80;
    const size_t word = ends_word(*at) ? 1 : strcspn(at, BLANKS PUNCTUATION);
    return fail_wrong_call(scan->error, "%s: expected %s at character %d, not '%.*s'",
                           place.message, what, character, (int)(word < after ? word : after), at);
}

/* One too large for 64 bits saturates: it is outside any axis either way. */
static ms_status scan_integer(scanner *scan, const char *what, int64_t *value) {
    (void)peek(scan);
    char *end = NULL;
    const int64_t number = strtoll(scan->at, &end, 10);
    if (end == scan->at || !ends_word(*end))
        return expected(scan, what);
    *value = number == MS_OPEN ? number + 1 : number;
    scan->at = end;
    return MS_OK;
}

static ms_status keep_string(term *parsed, const char *text, size_t length, ms_error *error) {
    char **grown = reallocarray(parsed->strings, (size_t)parsed->count + 1, sizeof *grown);
    if (!grown)
        return fail_no_memory(error);
    parsed->strings = grown;
    grown[parsed->count] = strndup(text, length);
    return grown[parsed->count++] ? MS_OK : fail_no_memory(error);
}

static ms_status keep_index(term *parsed, int64_t index, ms_error *error) {
    int64_t *grown = reallocarray(parsed->indices, (size_t)parsed->count + 1, sizeof *grown);
    if (!grown)
        return fail_no_memory(error);
    parsed->indices = grown;
    grown[parsed->count++] = index;
    return MS_OK;
}

static ms_status scan_quoted(scanner *scan, term *parsed) {
    if (!is_quote(peek(scan)))
        return expected(scan, "another quoted name");
    const char *first = scan->at + 1;
    scan->at = strchrnul(first, *scan->at);
    if (!*scan->at)
        return expected(scan, "a closing quote");
    return keep_string(parsed, first, (size_t)(scan->at++ - first), scan->error);
}

/* One that is not quoted runs to any of the `stops`. */
static ms_status scan_word(scanner *scan, const char *stops, const char *what, term *parsed) {
    if (is_quote(peek(scan)))
        return scan_quoted(scan, parsed);
    const char *first = scan->at;
    size_t length = strcspn(first, stops);
    while (length > 0 && isspace((unsigned char)first[length - 1]))
        length--;
    if (length == 0)
        return expected(scan, what);
    scan->at += length;
    return keep_string(parsed, first, length, scan->error);
}

static ms_status scan_comparison(scanner *scan, comparison *kind) {
    static const struct {
        const char *sign;
        comparison kind;
    } signs[] = {{"==", IS_EQUAL}, {"!=", IS_UNEQUAL}, {"<=", IS_AT_MOST}, {">=", IS_AT_LEAST},
                 {"=", IS_EQUAL},  {"<", IS_LESS},     {">", IS_GREATER}};
    (void)peek(scan);
    for (size_t k = 0; k < sizeof signs / sizeof *signs; k++) {
        if (strncmp(scan->at, signs[k].sign, strlen(signs[k].sign)) == 0) {
            scan->at += strlen(signs[k].sign);
            *kind = signs[k].kind;
            return MS_OK;
        }
    }
    return expected(scan, "==, !=, <, <=, > or >=");
}

static ms_status scan_condition(scanner *scan, condition *rule, term *parsed) {
    rule->title = parsed->count;
    TRY(scan_word(scan, COMPARISON_SIGNS ",&", "the title of a column", parsed));
    TRY(scan_comparison(scan, &rule->kind));
    const bool listed = rule->kind <= IS_UNEQUAL && take(scan, '[');
    do {
        TRY(scan_word(scan, listed ? ",]" : COMPARISON_SIGNS ",&|", "a value", parsed));
        rule->count++;
    } while (listed && take(scan, ','));
    return !listed || take(scan, ']') ? MS_OK : expected(scan, "',' or ']'");
}

static ms_status scan_conditions(scanner *scan, term *parsed) {
    parsed->kind = TERM_CONDITIONS;
    do {
        if (parsed->condition_count == MOST_CONDITIONS)
            return expected(scan, "no more conditions");
        TRY(scan_condition(scan, &parsed->conditions[parsed->condition_count++], parsed));
    } while (take(scan, '&'));
    return MS_OK;
}

/* Whether a word and then a comparison follow. */
static bool condition_follows(scanner *scan) {
    const char first = peek(scan);
    const char *end = is_quote(first) ? strchr(scan->at + 1, first) : NULL;
    end = end ? end + 1 + strspn(end + 1, BLANKS)
              : scan->at + strcspn(scan->at, COMPARISON_SIGNS ",[");
    return *end && strchr(COMPARISON_SIGNS, *end);
}

static ms_status scan_list(scanner *scan, term *parsed) {
    parsed->kind = is_quote(peek(scan)) ? TERM_NAMES : TERM_INDICES;
    while (!take(scan, ']')) {
        if (parsed->kind == TERM_NAMES) {
            TRY(scan_quoted(scan, parsed));
        } else {
            int64_t index = 0;
            TRY(scan_integer(scan, parsed->count ? "an index or ']'" : "an index or a quoted name",
                             &index));
            TRY(keep_index(parsed, index, scan->error));
        }
        if (!take(scan, ',') && peek(scan) != ']')
            return expected(scan, "',' or ']'");
    }
    return MS_OK;
}

static bool bound_follows(scanner *scan) {
    const char next = peek(scan);
    return next != ':' && next != ',' && next != '\0';
}

static ms_status scan_range_or_index(scanner *scan, term *parsed) {
    if (bound_follows(scan))
        TRY(scan_integer(scan, "an index, a range, a list or @FILE", &parsed->start));
    if (!take(scan, ':')) {
        if (parsed->start == MS_OPEN)
            return MS_OK;
        parsed->kind = TERM_INDICES;
        return keep_index(parsed, parsed->start, scan->error);
    }
    if (bound_follows(scan))
        TRY(scan_integer(scan, "a whole number", &parsed->stop));
    if (take(scan, ':') && bound_follows(scan)) {
        const scanner before = *scan;
        TRY(scan_integer(scan, "a whole number", &parsed->step));
        if (parsed->step == 0)
            return expected(&before, "a nonzero step");
    }
    return MS_OK;
}

static ms_status scan_term(scanner *scan, term *parsed) {
    if (take(scan, '@')) {
        parsed->kind = TERM_FILE;
        return scan_word(scan, ",", "the name of a file", parsed);
    }
    if (condition_follows(scan))
        return scan_conditions(scan, parsed);
    if (take(scan, '['))
        return scan_list(scan, parsed);
    if (is_quote(peek(scan))) {
        parsed->kind = TERM_NAMES;
        return scan_quoted(scan, parsed);
    }
    return scan_range_or_index(scan, parsed);
}

ms_status selection_parse(const char *text, selection_terms *terms, ms_error *error) {
    *terms = (selection_terms){everything, everything};
    scanner scan = {text, text, error};
    TRY(scan_term(&scan, &terms->rows));
    if (!peek(&scan))
        return MS_OK;
    if (!take(&scan, ','))
        return expected(&scan, "a comma between rows and columns");
    TRY(scan_term(&scan, &terms->cols));
    return peek(&scan) ? expected(&scan, "nothing after the columns") : MS_OK;
}

ms_status list_operand_parse(const char *text, term *list, ms_error *error) {
    *list = (term){.kind = TERM_FILE};
    scanner scan = {text, text, error};
    if (!take(&scan, '[')) {
        text += text[0] == '@';
        return keep_string(list, text, strlen(text), error);
    }
    TRY(scan_list(&scan, list));
    return peek(&scan) ? expected(&scan, "nothing after the list") : MS_OK;
}

void term_free(term *parsed) {
    for (int64_t k = 0; parsed->strings && k < parsed->count; k++)
        free(parsed->strings[k]);
    free(parsed->strings);
    free(parsed->indices);
}

void selection_terms_free(selection_terms *terms) {
    term_free(&terms->rows);
    term_free(&terms->cols);
}
