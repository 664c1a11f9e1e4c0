/* Each event has marks: its thread, its activity and its fields. Those of one name are compared. */
#include "sources/events/tables/regions_subject.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

enum {
    BUCKETS = 1 << 16,
    MOST_MARKS = 34,    /* the thread, the activity and the first fields */
    MOST_SHARING = 256, /* of one mark, the latest starts that are compared with a stop */
    DOTNET_GC_TASK = 1,
};

/* Starts can be found by the first four. */
enum mark_kind {
    MARK_THREAD,
    MARK_ACTIVITY,
    MARK_ID,
    MARK_POINTER, /* what it points to may be the subject, or only a buffer */
    MARK_NAME,    /* two things may have the same */
    MARK_OTHER,   /* it may be a result or an amount */
    MARK_KINDS
};

struct mark {
    uint64_t name; /* these two are hashes */
    uint64_t value;
    enum mark_kind kind;
    bool is_global; /* it means the same in every process */
    struct open_region *region;
    struct mark *next;
    struct mark **link; /* what points to it; NULL if it is in no bucket */
};

struct subject {
    size_t count;
    struct mark marks[];
};

void subjects_deinit(struct subjects *subjects)
{
    free(subjects->buckets);
    decoded_deinit(&subjects->decoded);
}

/* "RequestId", "request_id" and "REQUESTID" end in the word "id", and "Valid" does not. */
static bool ends_in_word(const char *name, const char *const *words)
{
    for (size_t size = strlen(name); *words; words++) {
        size_t at = size - strlen(*words);
        if (at <= size && strcasecmp(name + at, *words) == 0 &&
            (!at || isupper((unsigned char)name[at]) || !isalpha((unsigned char)name[at - 1])))
            return true;
    }
    return false;
}

static struct mark mark_of_field(const struct event_type *type, const struct value *value)
{
    static const char *const tasks[] = {"pid",        "tid",       "processid", "threadid",
                                        "process_id", "thread_id", NULL};
    static const char *const ids[] = {"id",     "guid",   "handle", "key", "irp",
                                      "object", "cookie", "token",  NULL};
    static const char *const names[] = {"name", "path", "url", "uri", NULL};
    const struct schema_field *field = value->field;
    bool is_task =
        field->out == OUT_PID || field->out == OUT_TID || ends_in_word(field->name, tasks);
    bool is_pointer = value->kind == VALUE_POINTER;
    /* .NET numbers its collections in Count, and puts the same ClrInstanceID in every event. */
    bool is_collection = type->descriptor.task == DOTNET_GC_TASK &&
                         strcmp(field->name, "Count") == 0 &&
                         strcmp(type->provider_name, "Microsoft-Windows-DotNETRuntime") == 0;
    bool is_id = is_task || is_collection || value->kind == VALUE_GUID ||
                 (ends_in_word(field->name, ids) && strcmp(field->name, "ClrInstanceID") != 0);
    bool is_name = value->kind == VALUE_STRING && ends_in_word(field->name, names);
    bool is_number = value_has_number(value->kind);
    uint64_t number = is_number ? value_bits(value) : 0;
    return (struct mark){
        /* A process starts with its path in UTF-16, and stops with its short name in ANSI. */
        .name = XXH3_64bits_withSeed(field->name, strlen(field->name),
                                     value->kind == VALUE_STRING ? value->width : 0),
        .value = is_number ? number : XXH3_64bits(value->bytes.data, value->bytes.size),
        .kind = is_id        ? MARK_ID
                : is_pointer ? MARK_POINTER
                : is_name    ? MARK_NAME
                             : MARK_OTHER,
        .is_global = is_task || value->kind == VALUE_GUID || (is_pointer && number >> 63),
    };
}

/* `marks` has room for MOST_MARKS. */
static pk_error *read_marks(struct subjects *subjects, const struct event *event,
                            struct mark *marks, size_t *count)
{
    struct mark *next = marks;
    if (event->tid != UNKNOWN_ID)
        *next++ = (struct mark){.name = MARK_THREAD,
                                .value = (uint64_t)event->pid << 32 | event->tid,
                                .kind = MARK_THREAD};
    if (event->activity)
        *next++ = (struct mark){.name = MARK_ACTIVITY,
                                .value = XXH3_64bits(event->activity, sizeof *event->activity),
                                .kind = MARK_ACTIVITY};
    /* Any of the bytes that no schema describes may be an id. */
    if (!event->type->schema)
        *next++ = (struct mark){.name = MARK_NAME,
                                .value = XXH3_64bits(event->payload.data, event->payload.size),
                                .kind = MARK_NAME};
    TRY(decode_event(event, &subjects->decoded));
    for (size_t i = 0; i < subjects->decoded.field_count && next < marks + MOST_MARKS; i++)
        *next++ = mark_of_field(event->type, &subjects->decoded.values.items[i]);
    *count = (size_t)(next - marks);
    return NULL;
}

static struct mark **bucket_of(const struct subjects *subjects, const struct region_kind *kind,
                               const struct mark *mark)
{
    uint64_t key[] = {(uintptr_t)kind, mark->name, mark->value};
    return &subjects->buckets[XXH3_64bits(key, sizeof key) % BUCKETS];
}

pk_error *subjects_add(struct subjects *subjects, struct open_region *region)
{
    struct mark marks[MOST_MARKS];
    size_t count;
    TRY(read_marks(subjects, &region->start, marks, &count));
    TRY_ALLOC(subjects->buckets || (subjects->buckets = calloc(BUCKETS, sizeof(struct mark *))));
    struct subject *subject = region->subject = malloc(sizeof *subject + count * sizeof *marks);
    TRY_ALLOC(subject);
    subject->count = count;
    for (size_t i = 0; i < count; i++) {
        struct mark *mark = &subject->marks[i];
        *mark = marks[i];
        mark->region = region;
        if (mark->kind > MARK_POINTER)
            continue;
        mark->link = bucket_of(subjects, region->kind, mark);
        if ((mark->next = *mark->link))
            mark->next->link = &mark->next;
        *mark->link = mark;
    }
    return NULL;
}

void subject_destroy(struct subject *subject)
{
    for (size_t i = 0; subject && i < subject->count; i++) {
        struct mark *mark = &subject->marks[i];
        if (mark->link && (*mark->link = mark->next))
            mark->next->link = mark->link;
    }
    free(subject);
}

/* How well a start suits a stop, as bits from the least important. 0 if it is not known to. */
enum {
    FIT_POSSIBLE = 1,
    FIT_OTHER_FIELDS = 2,
    FIT_THREAD = 4,
    FIT_POINTERS_AND_NAMES = 8,
    FIT_ACTIVITY = 16,
};

static unsigned fit_of(const struct open_region *region, const struct event *stop,
                       const struct mark *marks, size_t count)
{
    bool agrees[MARK_KINDS] = {0}, differs[MARK_KINDS] = {0}, is_global = false;
    const struct subject *start = region->subject;
    for (const struct mark *mark = marks; mark < marks + count; mark++) {
        const struct mark *same = start->marks, *end = same + start->count;
        while (same < end && same->name != mark->name)
            same++;
        if (same == end)
            continue;
        (same->value == mark->value ? agrees : differs)[mark->kind] = true;
        is_global |= same->value == mark->value && mark->is_global;
    }
    bool is_contradicted = differs[MARK_POINTER] || differs[MARK_NAME];
    /* A thread's activity may be left over from other work, so a global id outweighs it. */
    if (differs[MARK_ID] || (differs[MARK_ACTIVITY] && !(agrees[MARK_ID] && is_global)) ||
        (is_contradicted && !agrees[MARK_ID] && !agrees[MARK_ACTIVITY]))
        return 0;
    bool is_identified =
        (agrees[MARK_ID] || agrees[MARK_POINTER]) && (is_global || region->start.pid == stop->pid);
    if (!is_identified && !agrees[MARK_ACTIVITY] && !agrees[MARK_THREAD])
        return 0;
    return FIT_POSSIBLE | (differs[MARK_OTHER] ? 0 : FIT_OTHER_FIELDS) |
           (agrees[MARK_THREAD] ? FIT_THREAD : 0) | (is_contradicted ? 0 : FIT_POINTERS_AND_NAMES) |
           (agrees[MARK_ACTIVITY] ? FIT_ACTIVITY : 0);
}

struct choice {
    struct open_region *region;
    unsigned fit;
    bool has_rival; /* on another thread, that suits as well */
};

static void consider(struct choice *best, struct open_region *region, unsigned fit)
{
    if (fit > best->fit) {
        *best = (struct choice){.region = region, .fit = fit};
    } else if (fit && fit == best->fit) {
        best->has_rival |= region->start.tid != best->region->start.tid;
        best->region = region->start.time > best->region->start.time ? region : best->region;
    }
}

pk_error *subjects_find(struct subjects *subjects, const struct region_kind *kind,
                        const struct event *stop, struct open_region **out)
{
    struct mark marks[MOST_MARKS];
    struct choice best = {0};
    /* The latest start that suits this well is the one. */
    unsigned perfect = (FIT_ACTIVITY - 1) | (stop->activity ? FIT_ACTIVITY : 0);
    size_t count;
    TRY(read_marks(subjects, stop, marks, &count));
    for (const struct mark *mark = marks; subjects->buckets && mark < marks + count; mark++) {
        const struct mark *other =
            mark->kind > MARK_POINTER ? NULL : *bucket_of(subjects, kind, mark);
        for (size_t seen = 0; other && seen < MOST_SHARING && best.fit != perfect;
             other = other->next, seen++) {
            if (other->region->kind == kind && other->value == mark->value)
                consider(&best, other->region, fit_of(other->region, stop, marks, count));
        }
    }
    /* An id that several threads have open does not tell them apart. */
    *out = best.has_rival && !(best.fit & FIT_ACTIVITY) ? NULL : best.region;
    return NULL;
}
