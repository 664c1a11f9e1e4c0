/*
 * Finds a dataset's other copies of a recording, from the footers of the table `traces` alone, so
 * that files can be moved or removed.
 */
#include "output/formats/dataset_copies.h"

#include "base/file.h"
#include "output/parquet/reading.h"

#include <errno.h>
#include <inttypes.h>

#define PARTS_LABEL "pikes.made_from"
#define WRITTEN_LABEL "pikes.written"
#define UNKNOWN_LABEL "pikes.may_be_merged"

enum {
    NS_PER_US = 1000 /* times in a dataset are microseconds */
};

struct search {
    struct dataset_copies *copies;
    const struct new_trace *trace;
    const struct warning_sink *warnings;
    const char *host; /* the folder that is being searched */
};

void dataset_copies_deinit(struct dataset_copies *copies)
{
    ARRAY_DEINIT(&copies->traces);
    lineage_deinit(&copies->parts);
    file_claim_deinit(&copies->claim);
    arena_deinit(&copies->arena);
}

/* A session's numbered files look like cuts too, but are known by their recording. */
static bool may_be_merged(const struct trace_summary *trace)
{
    return lineage_is_unknown(trace) && !*trace_property(trace, "session");
}

static pk_error *read_label(const struct parquet_reading *file, const char *key,
                            struct arena *arena, const char **out)
{
    struct bytes value;
    TRY(parquet_read_label(file, key, &value));
    TRY_ALLOC(*out = arena_copy(arena, value.data, value.size));
    return NULL;
}

static pk_error *compare_lineage(const struct search *search, const struct parquet_reading *file,
                                 struct stored_trace *stored, bool *is_copy)
{
    const struct trace_summary *trace = search->trace->summary;
    AUTO_ARENA struct arena arena = {0};
    const char *listed, *written, *is_unknown;
    TRY(read_label(file, PARTS_LABEL, &arena, &listed));
    TRY(read_label(file, WRITTEN_LABEL, &arena, &written));
    TRY(read_label(file, UNKNOWN_LABEL, &arena, &is_unknown));
    stored->written = strtoull(written, NULL, 10);
    CLEANUP(lineage_deinit) lineage parts = {0};
    TRY(lineage_add_text(&parts, listed));
    /* Without labels, as releases before them wrote it, its host and start have to do. */
    bool has_same_start = !*listed && strcmp(stored->host, search->trace->host) == 0 &&
                          stored->start == trace->start / NS_PER_US * NS_PER_US;
    *is_copy = has_same_start || ((*is_unknown || may_be_merged(trace)) &&
                                  stored->start <= trace->end && trace->start <= stored->end);
    const lineage *own = &search->copies->parts;
    for (size_t i = 0; i < own->count; i++) {
        stored->shares_losses |= has_same_start && own->items[i].first_event == WHOLE_RECORDING;
        for (size_t k = 0; k < parts.count; k++) {
            *is_copy |= own->items[i].recording == parts.items[k].recording;
            if (!parts_are_same(&own->items[i], &parts.items[k]))
                continue;
            stored->shares_losses = true;
            stored->merged_lost +=
                parts.count > 1 ? parts.items[k].overwritten + parts.items[k].other_lost : 0;
            stored->was_overwritten |= parts.items[k].overwritten != 0;
        }
    }
    return NULL;
}

static pk_error *visit_file(struct search *search, const char *path, const char *name)
{
    struct dataset_copies *copies = search->copies;
    CLEANUP(parquet_reading_deinit) struct parquet_reading file = {0};
    TRY(parquet_reading_init(&file, path));
    struct stored_trace stored = {search->host};
    TRY(parquet_read_bounds(&file, 0, "start_time", &stored.start, &stored.start));
    TRY(parquet_read_bounds(&file, 0, "end_time", &stored.end, &stored.end));
    TRY(parquet_read_bounds(&file, 0, "lost", &stored.lost, &stored.lost));
    if (__builtin_mul_overflow(stored.start, NS_PER_US, &stored.start) ||
        __builtin_mul_overflow(stored.end, NS_PER_US, &stored.end) ||
        stored.end > INT64_MAX - NS_PER_US)
        return error_new("%s: its times are out of range", path);
    if (strcmp(name, search->trace->file) == 0) {
        copies->has_later_state |= stored.end > search->trace->summary->end;
        return NULL;
    }
    stored.end += NS_PER_US - 1;
    bool is_copy;
    TRY(compare_lineage(search, &file, &stored, &is_copy));
    if (is_copy) {
        TRY_ALLOC(stored.host = arena_strdup(&copies->arena, stored.host));
        TRY_ALLOC(stored.file = arena_strdup(&copies->arena, name));
        TRY_ALLOC(ARRAY_PUSH(&copies->traces, stored));
    }
    return NULL;
}

typedef pk_error *visitor(struct search *search, const char *path, const char *name);

static pk_error *visit_each(struct search *search, const char *path, visitor *visit)
{
    AUTO_FOLDER DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR ? NULL : error_errno(errno, "%s", path);
    AUTO_BUFFER struct buffer inner = {0};
    for (const struct dirent *entry; (entry = readdir(folder)); buffer_clear(&inner)) {
        buffer_printf(&inner, "%s/%s", path, entry->d_name);
        const char *whole = buffer_string(&inner);
        TRY(buffer_check(&inner));
        if (entry->d_name[0] != '.')
            TRY(visit(search, whole, entry->d_name));
    }
    return NULL;
}

/* Files that other tools have added are none of ours, and a damaged one must not stop all exports.
 */
static pk_error *visit_own_file(struct search *search, const char *path, const char *name)
{
    if (strcmp(name + strspn(name, "0123456789abcdef"), ".parquet") != 0)
        return NULL;
    return error_tolerate(visit_file(search, path, name), search->warnings,
                          "rows that its trace has too may count twice");
}

static pk_error *visit_day(struct search *search, const char *path, const char *name)
{
    (void)name;
    return visit_each(search, path, visit_own_file);
}

/* A trace that was merged from several hosts has none of its own. */
static pk_error *visit_host(struct search *search, const char *path, const char *name)
{
    static const char unknown[] = "host=" UNKNOWN_HOST;
    const char *own = search->trace->host;
    if (strcmp(name, own) != 0 && strcmp(name, unknown) != 0 && strcmp(own, unknown) != 0)
        return NULL;
    search->host = name;
    return visit_each(search, path, visit_day);
}

/* Two exports at once would each miss the other's rows. */
static pk_error *await_turn(struct dataset_copies *copies, const char *dataset)
{
    const char *name =
        arena_printf(&copies->arena, "%s/.%" PRIx64, dataset, copies->parts.items[0].recording);
    TRY_ALLOC(name);
    pk_error *error;
    while ((error = file_claim_init(&copies->claim, name)) && error->errnum == EBUSY)
        error_destroy(error);
    return error;
}

pk_error *dataset_copies_find(struct dataset_copies *copies, const char *dataset,
                              const struct new_trace *trace, const struct warning_sink *warnings)
{
    TRY(lineage_add_trace(&copies->parts, trace->summary));
    if (!copies->parts.count)
        return NULL;
    TRY(await_turn(copies, dataset));
    const char *traces = arena_printf(&copies->arena, "%s/traces", dataset);
    TRY_ALLOC(traces);
    return visit_each(&(struct search){copies, trace, warnings}, traces, visit_host);
}

pk_error *dataset_copies_label(struct dataset_copies *copies, const struct trace_summary *trace,
                               uint64_t written, struct parquet_file *file)
{
    AUTO_BUFFER struct buffer parts = {0};
    lineage_write(&copies->parts, &parts);
    parquet_label(file, PARTS_LABEL, buffer_string(&parts));
    const char *number = arena_printf(&copies->arena, "%" PRIu64, written);
    TRY_ALLOC(number);
    parquet_label(file, WRITTEN_LABEL, number);
    if (may_be_merged(trace))
        parquet_label(file, UNKNOWN_LABEL, "true");
    return buffer_check(&parts);
}
