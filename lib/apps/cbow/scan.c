/* Taking text apart into words, in threads. */
#include "apps/cbow/draft.h"

#include <omp.h>
#include <stdlib.h>

/* A piece ends with a line, unless that goes on for this long again. */
#define PIECE_BYTES MS_MIB

static bool separates(char letter) {
    return (unsigned char)letter <= ' ';
}

static ms_text take_piece(ms_text *rest) {
    const char *begin = rest->begin, *end = begin + ms_min(PIECE_BYTES, ms_text_length(*rest));
    const char *feed =
        ms_text_find((ms_text){end, end + ms_min(PIECE_BYTES, rest->end - end)}, '\n');
    end = feed ? feed : rest->end - end < PIECE_BYTES ? rest->end : end;
    while (end < rest->end && !separates(*end))
        end++;
    rest->begin = end;
    return (ms_text){begin, end};
}

/* Returns false if memory ran out. */
static bool scan_piece(ms_piece *piece, ms_lexicon *lexicon) {
    ms_heap tokens = {0}; /* off the line that the neighbouring piece is on */
    bool fits = true;
    for (const char *at = piece->text.begin, *end = piece->text.end; at < end && fits;) {
        if (separates(*at)) {
            if (*at++ == '\n')
                ms_heap_add_index(&tokens, sizeof(int32_t), MS_BREAK);
            continue;
        }
        const char *begin = at;
        while (at < end && !separates(*at))
            at++;
        const int32_t number = ms_lexicon_add(lexicon, (ms_text){begin, at}, 1);
        ms_heap_add_index(&tokens, sizeof(int32_t), number);
        fits = number >= 0;
    }
    piece->tokens = tokens;
    return fits && !tokens.failed;
}

ms_status ms_draft_scan(ms_draft *draft, ms_text text, const ms_audience *audience,
                        ms_error *error) {
    const int64_t most_pieces = ms_text_length(text) / PIECE_BYTES + 1;
    const int threads = (int)ms_min(omp_get_max_threads(), most_pieces);
    draft->pieces = calloc((size_t)most_pieces, sizeof *draft->pieces);
    draft->scribes = calloc((size_t)threads, sizeof *draft->scribes);
    if (!draft->pieces || !draft->scribes)
        return ms_fail_no_memory(error);
    draft->scribe_count = threads;
    for (ms_text rest = text; !ms_text_is_empty(rest);)
        draft->pieces[draft->piece_count++].text = take_piece(&rest);

    bool fits = true;
#pragma omp parallel num_threads(threads) reduction(&& : fits)
    {
        ms_scribe *scribe = &draft->scribes[omp_get_thread_num()];
        ms_lexicon lexicon = {0};
#pragma omp for schedule(dynamic)
        for (int64_t k = 0; k < draft->piece_count; k++) {
            ms_piece *piece = &draft->pieces[k];
            piece->scribe = scribe;
            fits = fits && scan_piece(piece, &lexicon);
            if (scribe == draft->scribes) /* the calling thread */
                ms_report_progress(audience, piece->text.end - text.begin, ms_text_length(text));
        }
        scribe->lexicon = lexicon;
    }
    return fits ? MS_OK : ms_fail_no_memory(error);
}

void ms_draft_free(ms_draft *draft) {
    for (int k = 0; k < draft->scribe_count; k++) {
        ms_lexicon_free(&draft->scribes[k].lexicon);
        free(draft->scribes[k].translation);
    }
    for (int64_t k = 0; k < draft->piece_count; k++)
        ms_heap_free(&draft->pieces[k].tokens);
    free(draft->scribes);
    free(draft->pieces);
}
