#include "io/text/lines.h"

#include "base/threads.h"

/* A piece's batch stays in the cache until it is joined to the rest. */
#define PIECE_BYTES MS_MIB
enum { MOST_PIECES = 64, PIECES_PER_THREAD = 4 };

typedef struct {
    ms_text text;
    ms_parsed_lines parsed;
    ms_status status;
    ms_error error;
} piece;

static bool has_odd_quotes(ms_text text) {
    bool odd = false;
    for (const char *at = ms_text_find(text, '"'); at && at < text.end; at++)
        odd ^= *at == '"';
    return odd;
}

/* Takes at least `bytes` off `rest`, up to the end of a line. */
static ms_text take_lines(ms_text *rest, int64_t bytes, bool quoted) {
    const char *begin = rest->begin;
    rest->begin += ms_min(bytes, ms_text_length(*rest));
    ms_text taken = {begin, ms_text_take_until(rest, '\n').end};
    for (bool open = quoted && has_odd_quotes(taken); open && !ms_text_is_empty(*rest);) {
        const ms_text more = ms_text_take_until(rest, '\n');
        open ^= has_odd_quotes(more);
        taken.end = more.end;
    }
    return taken;
}

ms_text ms_take_line(ms_text *rest, bool quoted) {
    return take_lines(rest, 0, quoted);
}

/* The pieces that are parsed at one time, and then joined to `all`. */
typedef struct {
    const ms_line_format *line_format;
    piece *pieces;
    int count;
    ms_parsed_lines *all;
} round_of_pieces;

/* After a failure the piece's text begins with the line that failed. */
static void parse_piece(const void *state, ms_share share) {
    const round_of_pieces *round = state;
    const ms_line_format *line_format = round->line_format;
    piece *work = &round->pieces[share.first];
    ms_parsed_lines parsed = work->parsed; /* off the line that the neighbouring piece is on */
    const bool quoted = line_format->quoted && ms_text_find(work->text, '"');
    ms_status status = MS_OK;
    ms_text line = work->text;
    for (ms_text rest = work->text; status == MS_OK && !ms_text_is_empty(rest);) {
        line = quoted ? ms_take_line(&rest, true) : ms_text_take_until(&rest, '\n');
        status = line_format->parse(line_format->rules, line, &parsed, &work->error);
    }
    work->text = line;
    work->parsed = parsed;
    work->status = status;
}

static void move_buffer(ms_buffer *to, ms_buffer *from) {
    char *room = from->bytes > 0 ? ms_buffer_room(to, from->bytes) : NULL;
    if (room) {
        memcpy(room, from->data, (size_t)from->bytes);
        to->bytes += from->bytes;
    }
    to->failed |= from->failed;
    from->bytes = 0;
}

static const size_t buffers[] = {offsetof(ms_parsed_lines, values.buffer),
                                 offsetof(ms_parsed_lines, major), offsetof(ms_parsed_lines, minor),
                                 offsetof(ms_parsed_lines, labels),
                                 offsetof(ms_parsed_lines, notes)};
enum { BUFFERS = sizeof buffers / sizeof *buffers };

static void join_buffers(const void *state, ms_share share) {
    const round_of_pieces *round = state;
    for (int64_t buffer = share.first; buffer < share.end; buffer++)
        for (int k = 0; k < round->count; k++)
            move_buffer((ms_buffer *)((char *)round->all + buffers[buffer]),
                        (ms_buffer *)((char *)&round->pieces[k].parsed + buffers[buffer]));
}

/* Each buffer is joined by a thread of its own. */
static void join(const round_of_pieces *round) {
    ms_parsed_lines *all = round->all;
    piece *pieces = round->pieces;
    const int count = round->count;
    for (int k = 0; k < count; k++) {
        if (pieces[k].parsed.values.real)
            ms_numbers_make_real(&all->values);
        all->warning = all->warning ? all->warning : pieces[k].parsed.warning;
        all->comment = all->comment ? all->comment : pieces[k].parsed.comment;
    }
    for (int k = 0; k < count && all->values.real; k++) {
        ms_numbers_make_real(&pieces[k].parsed.values);
        all->values.rounded |= pieces[k].parsed.values.rounded;
    }
    ms_parallel_for(BUFFERS, count > 1 ? 1 : BUFFERS, join_buffers, round);
}

ms_status ms_lines_parse(const ms_file_bytes *bytes, const ms_observer *observer, const char *begin,
                         const ms_line_format *line_format, ms_parsed_lines *parsed,
                         ms_error *error) {
    const int most = PIECES_PER_THREAD * ms_parallel_threads(MOST_PIECES, PIECES_PER_THREAD);
    piece pieces[MOST_PIECES] = {0};
    ms_status status = MS_OK;
    for (ms_text rest = {begin, ms_text_in(bytes).end};
         status == MS_OK && !ms_text_is_empty(rest);) {
        int count = 0;
        for (; count < most && !ms_text_is_empty(rest); count++)
            pieces[count].text = take_lines(&rest, PIECE_BYTES, line_format->quoted);
        const round_of_pieces round = {line_format, pieces, count, parsed};
        ms_parallel_for(count, 1, parse_piece, &round);
        for (int k = 0; k < count && status == MS_OK; k++)
            if (pieces[k].status != MS_OK)
                status = ms_error_on_line(
                    bytes, pieces[k].text.begin,
                    ms_fail(error, pieces[k].status, "%s", pieces[k].error.message), error);
        join(&round);
        if (parsed->major.failed || parsed->minor.failed || parsed->values.buffer.failed ||
            parsed->labels.failed || parsed->notes.failed)
            status = ms_fail_no_memory(error);
        if (status == MS_OK)
            status = ms_report_progress(observer, rest.begin - bytes->data, bytes->size, error);
    }
    for (int k = 0; k < most; k++)
        ms_parsed_lines_free(&pieces[k].parsed);
    return status;
}

void ms_parsed_lines_free(ms_parsed_lines *parsed) {
    ms_buffer_free(&parsed->major);
    ms_buffer_free(&parsed->minor);
    ms_buffer_free(&parsed->labels);
    ms_buffer_free(&parsed->notes);
    ms_buffer_free(&parsed->values.buffer);
}

bool ms_lines_begin_like(const ms_file_bytes *bytes, bool (*test)(ms_text line)) {
    enum { LINES_TO_SEE = 20 };
    ms_text rest = ms_text_in(bytes);
    for (int k = 0; k < LINES_TO_SEE; k++)
        if (test(ms_text_take_until(&rest, '\n')))
            return true;
    return false;
}
