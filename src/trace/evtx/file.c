/* Reads chunks and records by their places, and lends templates to chunks that have lost theirs. */
#include "trace/evtx/file.h"

#include "base/file.h"
#include "base/guid.h"
#include "trace/etl/clock.h"
#include "trace/evtx/values.h"

enum {
    MOST_WARNINGS = 20,
    MOST_TEMPLATES = 65536,
    MOST_LENDERS = 1024
};

struct offered_template {
    uint64_t chunk;
    uint32_t offset;
    bool is_ambiguous; /* sound chunks have other templates with its id */
    struct pikes_guid guid;
};

void evtx_file_deinit(struct evtx_file *file)
{
    document_deinit(&file->document);
    for (size_t i = 0; i < EVTX_CACHED_CHUNKS; i++)
        buffer_deinit(&file->cache[i].content);
    map_deinit(&file->templates);
    map_deinit(&file->lenders);
    arena_deinit(&file->arena);
}

static void warn(struct evtx_file *file, const char *start, const char *joint, const char *end)
{
    file->summary->damaged = true;
    if (file->warning_count > MOST_WARNINGS)
        return;
    warning_send(&file->context->warnings, "%s%s%s%s", start, joint, end,
                 file->warning_count++ == MOST_WARNINGS ? "; further damage is not listed" : "");
}

void evtx_file_warn(struct evtx_file *file, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    warn(file, file->input.path, ": ", text.failed ? "it is damaged" : buffer_string(&text));
}

pk_error *evtx_file_skip_record(struct evtx_file *file, pk_error *error)
{
    if (error->kind == ERROR_KIND_NO_MEMORY || error->errnum)
        return error;
    warn(file, error->message, "; ", "the record is skipped");
    error_destroy(error);
    return NULL;
}

pk_error *evtx_file_chunk(struct evtx_file *file, uint64_t offset, struct cursor *out)
{
    struct cached_chunk *found = NULL, *oldest = file->cache;
    for (struct cached_chunk *at = file->cache; !found && at < file->cache + EVTX_CACHED_CHUNKS;
         at++) {
        found = at->last_use && at->offset == offset ? at : NULL;
        oldest = at->last_use < oldest->last_use ? at : oldest;
    }
    if (!found) {
        struct buffer *content = &(found = oldest)->content;
        found->offset = offset;
        found->last_use = content->size = 0;
        TRY_ALLOC(buffer_reserve(content, EVTX_CHUNK_SIZE - 1));
        TRY(file_read_at(file->input.fd, file->input.path, offset, content->data, EVTX_CHUNK_SIZE,
                         &content->size));
    }
    found->last_use = ++file->uses;
    *out = cursor_over(buffer_bytes(&found->content), file->input.path, offset);
    return NULL;
}

/* A template's id is a hash of it, so any chunk's copy will do. */
static pk_error *lend(struct template_lender *lender, struct cursor *chunk,
                      struct template_place *place)
{
    struct evtx_file *file = CONTAINER_OF(lender, struct evtx_file, lender);
    const struct offered_template *offered = map_get(&file->templates, MAP_KEY(place->id));
    if (!offered || offered->is_ambiguous)
        return NULL;
    uint8_t *copy = map_get(&file->lenders, MAP_KEY(offered->chunk));
    if (!copy && file->lenders.count == MOST_LENDERS)
        return NULL;
    if (!copy) {
        TRY_ALLOC(copy = arena_alloc(&file->arena, 1, EVTX_CHUNK_SIZE));
        TRY(file_read_at(file->input.fd, file->input.path, offered->chunk, copy, EVTX_CHUNK_SIZE,
                         &(size_t){0}));
        TRY_ALLOC(map_put(&file->lenders, MAP_KEY(offered->chunk), copy));
    }
    *chunk = cursor_over(bytes_of(copy, EVTX_CHUNK_SIZE), file->input.path, offered->chunk);
    place->offset = offered->offset;
    return NULL;
}

pk_error *evtx_file_offer_templates(struct evtx_file *file, uint64_t chunk)
{
    for (size_t i = 0; i < file->document.defined.count; i++) {
        struct template_place place = file->document.defined.items[i];
        struct offered_template offered = {.chunk = chunk, .offset = place.offset};
        struct cursor in;
        TRY(evtx_file_chunk(file, chunk, &in));
        TRY(cursor_skip(&in, place.offset + sizeof(uint32_t)));
        TRY(CURSOR_READ(&in, &offered.guid));
        struct offered_template *known = map_get(&file->templates, MAP_KEY(place.id));
        if (known)
            known->is_ambiguous |= !guid_equal(&known->guid, &offered.guid);
        if (known || file->templates.count == MOST_TEMPLATES)
            continue;
        const void *kept = arena_copy(&file->arena, &offered, sizeof offered);
        TRY_ALLOC(kept && map_put(&file->templates, MAP_KEY(place.id), kept));
    }
    return NULL;
}

pk_error *evtx_file_record(struct evtx_file *file, struct record_place place, int64_t *time)
{
    struct cursor chunk;
    struct bytes header, xml;
    TRY(evtx_file_chunk(file, place.chunk, &chunk));
    struct cursor in = chunk;
    TRY(cursor_skip(&in, place.offset));
    TRY(cursor_take(&in, EVTX_RECORD_HEADER_SIZE, &header));
    TRY(cursor_take(&in, place.size - EVTX_RECORD_HEADER_SIZE - EVTX_RECORD_TRAILER_SIZE, &xml));
    file->lender = (struct template_lender){lend, place.reading == READ_BARE};
    TRY(document_read(&file->document, chunk, xml,
                      place.reading == READ_ALONE ? NULL : &file->lender));
    const struct node *system = node_child(file->document.nodes.items, "System");
    if (!node_time(node_child(node_child(system, "TimeCreated"), "SystemTime"), time) &&
        !filetime_to_time(load_u64(header.data + 16), time))
        *time = 0;
    return NULL;
}
