/* Losses are added up over all threads, so a tally has a fixed size. */
#include "record/tally.h"

#include "trace/pikes/facts.h"
#include "trace/pikes/writer.h"

void preamble_deinit(struct preamble *preamble)
{
    ARRAY_DEINIT(&preamble->chunks);
    arena_deinit(&preamble->arena);
    map_deinit(&preamble->checksums);
}

pk_error *preamble_add(struct preamble *preamble, const struct chunk *chunk, bool *added)
{
    const struct chunk_header *header = &chunk->header;
    *added =
        preamble_takes(header->kind) && !map_get(&preamble->checksums, MAP_KEY(header->checksum));
    if (!*added)
        return NULL;
    struct chunk copy = *chunk;
    copy.stored.data = arena_copy(&preamble->arena, chunk->stored.data, chunk->stored.size);
    TRY_ALLOC(copy.stored.data && ARRAY_PUSH(&preamble->chunks, copy));
    TRY_ALLOC(map_put(&preamble->checksums, MAP_KEY(header->checksum), preamble));
    preamble->size += chunk_stored_size(header);
    return NULL;
}

static void add_loss(struct loss_tally *tally, struct trace_loss loss)
{
    struct trace_loss *sum = &tally->by_cause[loss.cause];
    loss.pid = loss.tid = 0;
    if (sum->count)
        loss_absorb(sum, &loss);
    else
        *sum = loss;
}

pk_error *tally_add(struct loss_tally *tally, const struct chunk *chunk, enum loss_cause cause)
{
    const struct chunk_header *header = &chunk->header;
    if (header->kind == CHUNK_EVENTS)
        add_loss(tally, (struct trace_loss){header->count, header->first_time, header->last_time,
                                            .cause = cause});
    if (header->kind != CHUNK_LOSSES)
        return NULL;
    CLEANUP(chunk_codec_deinit) struct chunk_codec codec = {0};
    CLEANUP(facts_deinit) struct trace_facts facts = {0};
    AUTO_BUFFER struct buffer content = {0};
    struct trace_summary summary = {0};
    TRY(chunk_unpack(&codec, chunk, &content));
    TRY(facts_read(&facts, header, buffer_bytes(&content), NULL, &summary));
    for (size_t i = 0; i < summary.loss_count; i++)
        add_loss(tally, summary.losses[i]);
    return NULL;
}

pk_error *tally_write(struct loss_tally *tally, struct chunk_sink *sink)
{
    CLEANUP(writer_deinit) struct writer writer;
    writer_init(&writer, sink);
    for (size_t i = 0; i < COUNT_OF(tally->by_cause); i++) {
        if (tally->by_cause[i].count)
            TRY(writer_loss(&writer, &tally->by_cause[i]));
    }
    TRY(writer_flush(&writer));
    *tally = (struct loss_tally){0};
    return NULL;
}
