/* A recording is known by its start, to the nanosecond, with its host and its command or session.
 */
#include "trace/lineage.h"

#include <inttypes.h>
#include <xxhash.h>

static const char *const identifying[] = {"host", "session", "command"};

void lineage_deinit(lineage *parts)
{
    ARRAY_DEINIT(parts);
}

pk_error *lineage_add_text(lineage *parts, const char *text)
{
    for (char *rest = (char *)text; *rest;) {
        uint64_t numbers[4];
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            const char *start = rest;
            numbers[i] = strtoull(start, &rest, 16);
            if (rest == start)
                return NULL;
            rest += *rest != 0;
        }
        struct trace_part part = {.recording = numbers[0],
                                  .first_event = (int64_t)numbers[1],
                                  .overwritten = numbers[2],
                                  .other_lost = numbers[3]};
        TRY_ALLOC(ARRAY_PUSH(parts, part));
    }
    return NULL;
}

pk_error *lineage_add_trace(lineage *parts, const struct trace_summary *trace)
{
    const char *listed = trace_property(trace, LINEAGE_PROPERTY);
    if (*listed || !trace->start)
        return lineage_add_text(parts, listed);
    struct trace_part part = {(uint64_t)trace->start, trace->first_event};
    for (size_t i = 0; i < COUNT_OF(identifying); i++) {
        const char *value = trace_property(trace, identifying[i]);
        part.recording = XXH3_64bits_withSeed(value, strlen(value), part.recording);
    }
    for (size_t i = 0; i < trace->loss_count; i++)
        part.overwritten += trace->losses[i].cause == LOSS_OVERWRITTEN ? trace->losses[i].count : 0;
    part.other_lost = trace->lost - part.overwritten;
    /* Only a session that overwrites nothing can have numbered files. */
    if (part.overwritten || !*trace_property(trace, "session") ||
        strcmp(trace_property(trace, "on_full"), "overwrite") == 0)
        part.first_event = WHOLE_RECORDING;
    TRY_ALLOC(ARRAY_PUSH(parts, part));
    return NULL;
}

/* Of one recording, those with the most losses come first. */
static int compare_parts(const void *first, const void *second)
{
    const struct trace_part *a = first, *b = second;
    int order = COMPARE(a->recording, b->recording);
    order = order ? order : COMPARE(b->overwritten + b->other_lost, a->overwritten + a->other_lost);
    return order ? order : COMPARE(a->first_event, b->first_event);
}

void lineage_write(lineage *parts, struct buffer *out)
{
    ARRAY_SORT(parts, compare_parts);
    const struct trace_part *last = NULL;
    for (size_t i = 0; i < parts->count; i++) {
        const struct trace_part *part = &parts->items[i];
        bool has_losses = part->overwritten || part->other_lost;
        if (last && last->recording == part->recording &&
            (!has_losses || parts_are_same(last, part)))
            continue;
        buffer_printf(out, "%s%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64, last ? "," : "",
                      part->recording, (uint64_t)part->first_event, part->overwritten,
                      part->other_lost);
        last = part;
    }
}

bool parts_are_same(const struct trace_part *a, const struct trace_part *b)
{
    return a->recording == b->recording &&
           (a->first_event == b->first_event || a->first_event == WHOLE_RECORDING ||
            b->first_event == WHOLE_RECORDING);
}

/* A cut or a merge kept the recorder's name, but not the clock chunk that a recorder ends with. */
bool lineage_is_unknown(const struct trace_summary *trace)
{
    return trace->lacks_last_clock && *trace_property(trace, "recorder") &&
           !*trace_property(trace, LINEAGE_PROPERTY);
}

/* It kept the properties on which all its inputs agreed. */
bool lineage_may_include(const struct trace_summary *unknown, const struct trace_summary *other)
{
    if (unknown->end < other->start || other->end < unknown->start)
        return false;
    for (size_t i = 0; i < COUNT_OF(identifying); i++) {
        const char *value = trace_property(unknown, identifying[i]);
        if (*value && strcmp(value, trace_property(other, identifying[i])) != 0)
            return false;
    }
    return true;
}
