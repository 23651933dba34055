/* A corpus in the making. The text is read once: each thread numbers words in a lexicon of its own,
 * and those numbers are translated when the vocabulary is known. The result does not depend on the
 * number of threads. */
#ifndef MS_APPS_CBOW_DRAFT_H
#define MS_APPS_CBOW_DRAFT_H

#include "apps/cbow/corpus.h"
#include "apps/cbow/lexicon.h"
#include "io/contents.h"

/* What one thread has seen. */
typedef struct {
    ms_lexicon lexicon;
    int32_t *translation; /* each word's number in the vocabulary, or -1 if it is too rare */
} ms_scribe;

typedef struct {
    ms_text text;
    const ms_scribe *scribe;
    ms_heap tokens; /* the scribe's numbers, and breaks */
    int64_t first_passage, passages;
} ms_piece;

/* All zeros is empty. */
typedef struct {
    ms_scribe *scribes;
    int scribe_count;
    ms_piece *pieces;
    int64_t piece_count;
} ms_draft;

/* The steps, in their order. One that fails may leave the draft and the corpus half filled. */
ms_status ms_draft_scan(ms_draft *draft, ms_text text, const ms_audience *audience,
                        ms_error *error);
ms_status ms_draft_choose_vocabulary(ms_draft *draft, int64_t min_count, ms_corpus *corpus,
                                     ms_error *error);
ms_status ms_draft_lay_out(ms_draft *draft, ms_corpus *corpus, ms_error *error);

void ms_draft_free(ms_draft *draft);

#endif
