#include "io/lines.h"

#include <omp.h>

/* A piece's batch stays in the cache until it is joined to the rest. */
#define PIECE_BYTES MS_MIB
enum { MOST_PIECES = 64, PIECES_PER_THREAD = 4 };

typedef struct {
    ms_text text;
    ms_batch batch;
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

/* After a failure the piece's text begins with the line that failed. */
static void parse_piece(const ms_grammar *grammar, piece *work) {
    ms_batch batch = work->batch; /* off the line that the neighbouring piece is on */
    const bool quoted = grammar->quoted && ms_text_find(work->text, '"');
    ms_status status = MS_OK;
    ms_text line = work->text;
    for (ms_text rest = work->text; status == MS_OK && !ms_text_is_empty(rest);) {
        line = quoted ? ms_take_line(&rest, true) : ms_text_take_until(&rest, '\n');
        status = grammar->parse(grammar->rules, line, &batch, &work->error);
    }
    work->text = line;
    work->batch = batch;
    work->status = status;
}

static void move_heap(ms_heap *to, ms_heap *from) {
    char *room = from->bytes > 0 ? ms_heap_room(to, from->bytes) : NULL;
    if (room) {
        memcpy(room, from->data, (size_t)from->bytes);
        to->bytes += from->bytes;
    }
    to->failed |= from->failed;
    from->bytes = 0;
}

/* Each heap is joined by a thread of its own. */
static void join(ms_batch *all, piece *pieces, int count) {
    static const size_t heaps[] = {offsetof(ms_batch, values.heap), offsetof(ms_batch, major),
                                   offsetof(ms_batch, minor), offsetof(ms_batch, labels),
                                   offsetof(ms_batch, notes)};
    for (int k = 0; k < count; k++) {
        if (pieces[k].batch.values.real)
            ms_numbers_make_real(&all->values);
        all->oddity = all->oddity ? all->oddity : pieces[k].batch.oddity;
        all->remark = all->remark ? all->remark : pieces[k].batch.remark;
    }
    for (int k = 0; k < count && all->values.real; k++)
        ms_numbers_make_real(&pieces[k].batch.values);
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (size_t heap = 0; heap < sizeof heaps / sizeof *heaps; heap++)
        for (int k = 0; k < count; k++)
            move_heap((ms_heap *)((char *)all + heaps[heap]),
                      (ms_heap *)((char *)&pieces[k].batch + heaps[heap]));
}

ms_status ms_lines_parse(const ms_reading *reading, const char *begin, const ms_grammar *grammar,
                         ms_batch *batch, ms_error *error) {
    const int most = (int)ms_min((int64_t)PIECES_PER_THREAD * omp_get_max_threads(), MOST_PIECES);
    piece pieces[MOST_PIECES] = {0};
    ms_status status = MS_OK;
    for (ms_text rest = {begin, ms_text_in(&reading->bytes).end};
         status == MS_OK && !ms_text_is_empty(rest);) {
        int count = 0;
        for (; count < most && !ms_text_is_empty(rest); count++)
            pieces[count].text = take_lines(&rest, PIECE_BYTES, grammar->quoted);
#pragma omp parallel for schedule(dynamic) if (count > 1)
        for (int k = 0; k < count; k++)
            parse_piece(grammar, &pieces[k]);
        for (int k = 0; k < count && status == MS_OK; k++)
            if (pieces[k].status != MS_OK)
                status = ms_blame_line(
                    &reading->bytes, pieces[k].text.begin,
                    ms_fail(error, pieces[k].status, "%s", pieces[k].error.message), error);
        join(batch, pieces, count);
        if (batch->major.failed || batch->minor.failed || batch->values.heap.failed ||
            batch->labels.failed || batch->notes.failed)
            status = ms_fail_no_memory(error);
        if (status == MS_OK)
            status = ms_report_progress(&reading->audience, rest.begin - reading->bytes.data,
                                        reading->bytes.size, error);
    }
    for (int k = 0; k < most; k++)
        ms_batch_free(&pieces[k].batch);
    return status;
}

void ms_batch_deliver(ms_batch *batch, ms_contents *contents) {
    contents->dtype = batch->values.real ? MS_F64 : MS_I64;
    if (batch->remark)
        ms_contents_note_unkept(contents, "comments or other text among its values");
    contents->major = batch->major;
    contents->minor = batch->minor;
    contents->values = batch->values.heap;
    batch->major = batch->minor = batch->values.heap = (ms_heap){0};
}

void ms_batch_free(ms_batch *batch) {
    ms_heap_free(&batch->major);
    ms_heap_free(&batch->minor);
    ms_heap_free(&batch->labels);
    ms_heap_free(&batch->notes);
    ms_heap_free(&batch->values.heap);
}
