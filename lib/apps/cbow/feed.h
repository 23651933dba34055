/* Bringing a corpus to the device in batches, each while the one before it is trained on. If there
 * is room the batches stay for later epochs; if not, two buffers take turns. */
#pragma once

#include "apps/cbow/corpus_data.h"
#include "runtime/call.h"

/* Steps count batches over all epochs. */
typedef struct {
    const ms_corpus *corpus;
    int64_t batch_passages, batches; /* in an epoch, whose last batch may be shorter */
    int32_t *buffer;                 /* NULL if the device reads the corpus where it is */
    bool resident;
} ms_corpus_feed;

typedef struct {
    int64_t first_passage, passages;
    int32_t *tokens; /* on the device */
} ms_corpus_batch;

/* Takes its buffer from the call's scope. */
ms_status ms_corpus_feed_begin(ms_call *call, const ms_corpus *corpus, int64_t most_passages,
                               ms_corpus_feed *feed);

ms_corpus_batch ms_corpus_feed_batch(const ms_corpus_feed *feed, int64_t step);

/* Uploads a step's batch on the copy stream; it is there after the next wait. All work before that
 * of the previous step must be done. */
ms_status ms_corpus_feed_send(ms_call *call, const ms_corpus_feed *feed, int64_t step);
