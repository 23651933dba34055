#include "apps/cbow/feed.h"

#include "memory/policy.h"

ms_status ms_corpus_feed_begin(ms_call *call, const ms_corpus *corpus, int64_t most_passages,
                               ms_corpus_feed *feed) {
    const ms_memory *memory = call->memory;
    const bool shared = ms_memory_is_shared(memory);
    /* Streaming is nearly as fast, so nothing is evicted to keep the corpus. */
    const bool resident =
        shared || corpus->passages * MS_PASSAGE_BYTES <= memory->budget_bytes - memory->used_bytes;
    if (!resident)
        most_passages =
            ms_clamp(ms_memory_available(memory, NULL) / (2 * MS_PASSAGE_BYTES), 1, most_passages);
    const int64_t batches = ms_divide_up(corpus->passages, most_passages);
    *feed = (ms_corpus_feed){.corpus = corpus,
                             .batch_passages = ms_divide_up(corpus->passages, batches),
                             .batches = batches,
                             .resident = resident};
    if (shared)
        return MS_OK;
    return ms_scope_scratch(&call->scope, resident ? corpus->passages : 2 * feed->batch_passages,
                            MS_PASSAGE_BYTES, &feed->buffer, call->error);
}

ms_corpus_batch ms_corpus_feed_batch(const ms_corpus_feed *feed, int64_t step) {
    const int64_t first = step % feed->batches * feed->batch_passages;
    const int64_t place = feed->resident ? first : step % 2 * feed->batch_passages;
    int32_t *tokens = feed->buffer ? feed->buffer : feed->corpus->tokens;
    return (ms_corpus_batch){first, ms_min(feed->batch_passages, feed->corpus->passages - first),
                             tokens + place * MS_PASSAGE_TOKENS};
}

ms_status ms_corpus_feed_send(ms_call *call, const ms_corpus_feed *feed, int64_t step) {
    if (!feed->buffer || (feed->resident && step >= feed->batches))
        return MS_OK;
    const ms_corpus_batch batch = ms_corpus_feed_batch(feed, step);
    const int64_t bytes = batch.passages * MS_PASSAGE_BYTES;
    const ms_copy copy = {.to = batch.tokens,
                          .from = feed->corpus->tokens + batch.first_passage * MS_PASSAGE_TOKENS,
                          .row_bytes = bytes,
                          .rows = 1,
                          .to_pitch = bytes,
                          .from_pitch = bytes,
                          .direction = MS_COPY_TO_DEVICE,
                          .role = MS_STREAM_COPY};
    return ms_memory_copy(call->memory, &copy, call->error);
}
