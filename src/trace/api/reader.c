/* The public reader, over the one that the tool uses. */
#include "trace/reader.h"

#include "schema/manifest_set.h"
#include "symbols/symbolizer.h"
#include "trace/api/record.h"

struct pikes_reader {
    struct reader *reader;
    struct pikes_record record;
    ARRAY(struct record_type) types; /* by type index */
    struct manifest_set manifests;
    struct arena arena;
    bool started;
};

const char *pikes_error_message(const struct pikes_error *error)
{
    return error ? error->message : "no error";
}

void pikes_error_destroy(struct pikes_error *error)
{
    error_destroy(error);
}

/* A caller built against a later header may pass a longer struct, if what it adds is zero. */
static pk_error *check_options(const struct pikes_reader_options *options)
{
    if (!options || options->size < sizeof *options)
        return error_usage("pikes_reader_create: options.size must be the size of the options");
    for (size_t i = sizeof *options; i < options->size; i++) {
        if (((const uint8_t *)options)[i])
            return error_usage("pikes_reader_create: an option is newer than this library");
    }
    if (!options->path_count || !options->paths)
        return error_usage("pikes_reader_create: no trace is named");
    return NULL;
}

static pk_error *open_traces(struct pikes_reader *reader,
                             const struct pikes_reader_options *options)
{
    struct warning_sink warnings = {options->warn, options->context};
    reader->manifests = (struct manifest_set){.uses_installed = true, .warnings = warnings};
    for (size_t i = 0; i < options->manifest_count; i++)
        TRY(manifest_set_add(&reader->manifests, options->manifests[i]));
    const char **paths = ARENA_NEW(&reader->arena, const char *, options->path_count);
    TRY_ALLOC(paths);
    for (size_t i = 0; i < options->path_count; i++)
        TRY_ALLOC(paths[i] = arena_strdup(&reader->arena, options->paths[i]));
    struct reader_options inner = {paths, options->path_count, &reader->manifests, warnings,
                                   .symbols = &(struct symbolizer_options){.warnings = warnings}};
    return reader_create(&inner, &reader->reader);
}

pk_error *pikes_reader_create(const struct pikes_reader_options *options,
                              struct pikes_reader **reader)
{
    *reader = NULL;
    TRY(check_options(options));
    struct pikes_reader *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    pk_error *error = open_traces(created, options);
    if (error)
        pikes_reader_destroy(created);
    else
        *reader = created;
    return error;
}

void pikes_reader_destroy(struct pikes_reader *reader)
{
    if (!reader)
        return;
    if (reader->reader)
        reader_destroy(reader->reader);
    decoded_deinit(&reader->record.decoded);
    buffer_deinit(&reader->record.scratch);
    arena_deinit(&reader->record.texts);
    ARRAY_DEINIT(&reader->types);
    manifest_set_deinit(&reader->manifests);
    arena_deinit(&reader->arena);
    free(reader);
}

int64_t pikes_reader_start(const struct pikes_reader *reader)
{
    return reader_totals(reader->reader).start;
}

int64_t pikes_reader_end(const struct pikes_reader *reader)
{
    return reader_totals(reader->reader).end;
}

uint64_t pikes_reader_lost(const struct pikes_reader *reader)
{
    return reader_totals(reader->reader).lost;
}

int pikes_reader_damaged(const struct pikes_reader *reader)
{
    return reader_totals(reader->reader).damaged;
}

pk_error *pikes_reader_set_range(struct pikes_reader *reader, int64_t from, int64_t to)
{
    if (reader->started)
        return error_usage("pikes_reader_set_range: reading has already begun");
    if (from > to)
        return error_usage("pikes_reader_set_range: the range ends before it starts");
    reader_set_range(reader->reader, from, to);
    return NULL;
}

static pk_error *find_type(struct pikes_reader *reader, const struct event_type *type,
                           const struct record_type **out)
{
    TRY_ALLOC(ARRAY_RESERVE(&reader->types, (size_t)type->index + 1));
    struct record_type *known = &reader->types.items[type->index];
    if (UNLIKELY(!known->names.event)) {
        struct record_type found;
        TRY_ALLOC(describe_type(type, &reader->arena, &found.names));
        TRY(message_of_type(type, &reader->arena, &found.message));
        *known = found;
    }
    *out = known;
    return NULL;
}

pk_error *pikes_reader_next(struct pikes_reader *reader, struct pikes_record **record)
{
    struct pikes_record *next = &reader->record;
    *record = NULL;
    if (next->out_of_memory)
        return error_no_memory();
    reader->started = true;
    next->is_decoded = false;
    if (next->texts.blocks)
        arena_deinit(&next->texts);
    TRY(reader_next(reader->reader, &next->event));
    if (!next->event)
        return NULL;
    TRY(find_type(reader, next->event->type, &next->type));
    *record = next;
    return NULL;
}
