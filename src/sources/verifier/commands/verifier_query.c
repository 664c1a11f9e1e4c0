/* Parses a query. Flags and addresses are hexadecimal, as in the debugger; counts only with 0x. */
#include "sources/verifier/commands/verifier_query.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <sys/stat.h>

enum {
    ALL_FLAGS = 0x1ff,
    /* A bare number above this is an address, since no default log has so many entries. */
    LARGEST_BARE_COUNT = 0x10000,
};

const struct option_spec verifier_query_options[] = {
    {"pid", 'p', "PID", "ask this running process, or with a trace show only this one"},
    {"address", 0, "HEX", "show only the entries of pool-log or request-log about this address"},
    {"count", 'n', "N", "show only the newest N entries of a log"},
    {NULL},
};

const char verifier_query_help[] =
    "Flags (hexadecimal; they may be added up) or words:\n"
    "  0          summary                     the enabled options and the statistics\n"
    "  1          modules [IMAGE]             verified modules, with their nonpaged and paged "
    "bytes\n"
    "  3          blocks [IMAGE]              also their outstanding blocks\n"
    "  4          fault-log [N]               the last injected faults; 4 by default\n"
    "  8          irql-log [N]                the last level changes; 4 by default\n"
    "  20         hang-log [MS MS 0|1]        hangs; with -p, sets the completion time, the "
    "cancel\n"
    "                                         time and forced cancellation. 0 turns a limit off\n"
    "  40         pending-log [N]             calls that were forced pending\n"
    "  80         pool-log [N | ADDRESS]      allocations and frees\n"
    "  100        request-log [N | ADDRESS]   requests, completions and cancellations\n"
    "  ?          help                        this list\n";

static const struct {
    const char *word;
    unsigned sections;
} words[] = {
    {"summary", 0},
    {"modules", SECTION_MODULES},
    {"blocks", SECTION_MODULES | SECTION_BLOCKS},
    {"fault-log", SECTION_FAULTS},
    {"irql-log", SECTION_LEVELS},
    {"hang-log", SECTION_HANGS},
    {"pending-log", SECTION_PENDING},
    {"pool-log", SECTION_POOL},
    {"request-log", SECTION_REQUESTS},
};

static bool parse_number(const char *text, uint64_t *out)
{
    return parse_unsigned(text, out) || parse_hex(text, out);
}

static bool is_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

static bool is_trace_name(const char *text)
{
    const char *dot = strrchr(text, '.');
    return dot && (strcasecmp(dot, ".pikes") == 0 || strcmp(dot, ".old") == 0);
}

static pk_error *take_flags_or_file(struct verifier_operands *out, const char *text)
{
    struct suggestion nearest = {.typed = text};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        suggestion_offer(&nearest, words[i].word);
        if (strcasecmp(text, words[i].word) == 0) {
            out->query.sections = words[i].sections;
            out->has_flags = true;
            return NULL;
        }
    }
    out->wants_help |= strcmp(text, "?") == 0 || strcmp(text, "help") == 0;
    uint64_t flags;
    if ((out->files.count || !is_file(text)) && parse_hex(text, &flags)) {
        if (flags & ~(uint64_t)ALL_FLAGS)
            return error_usage("the flags are hexadecimal and at most 1ff, unlike \"%s\"; "
                               "\"pikes verifier help\" lists them",
                               text);
        out->query.sections = (unsigned)flags;
        out->has_flags = true;
        return NULL;
    }
    if (nearest.best && !out->wants_help && stat(text, &(struct stat){0}) != 0)
        return error_usage("there is no trace or query \"%s\" (did you mean \"%s\"?)", text,
                           nearest.best);
    TRY_ALLOC(ARRAY_PUSH(&out->files, text));
    return NULL;
}

static pk_error *read_limit(const char *text, uint32_t *ms)
{
    uint64_t number;
    int64_t time;
    if (!parse_number(text, &number))
        number = parse_duration(text, &time) && time >= 0
                     ? (uint64_t)(time / NS_PER_MS + (time % NS_PER_MS != 0))
                     : UINT64_MAX;
    if (number > UINT32_MAX)
        return error_usage("a limit is milliseconds, such as 10000 or 0x2710, not \"%s\"", text);
    *ms = (uint32_t)number;
    return NULL;
}

static pk_error *read_hang(struct verifier_operands *out, const char *const *texts, size_t count)
{
    uint64_t force;
    if (count != 3 || !parse_number(texts[2], &force) || force > 1)
        return error_usage(
            "20 takes three arguments or none: the completion time, the cancel time, "
            "and 0 or 1 for forced cancellation");
    out->sets_hang = true;
    out->hang.force_cancellation = (uint32_t)force;
    TRY(read_limit(texts[0], &out->hang.completion_ms));
    return read_limit(texts[1], &out->hang.cancel_ms);
}

static bool has_addresses(unsigned sections)
{
    return sections == SECTION_POOL || sections == SECTION_REQUESTS;
}

static pk_error *read_argument(struct verifier_query *query, const char *text)
{
    unsigned sections = query->sections;
    if (!has_addresses(sections) && sections != SECTION_FAULTS && sections != SECTION_LEVELS &&
        sections != SECTION_PENDING) {
        query->image = text;
        return NULL;
    }
    query->has_count = parse_number(text, &query->count) &&
                       (query->count <= LARGEST_BARE_COUNT || !has_addresses(sections));
    query->has_address =
        !query->has_count && has_addresses(sections) && parse_hex(text, &query->address);
    if (query->has_count || query->has_address)
        return NULL;
    return error_usage("%x takes a count%s, not \"%s\"", sections,
                       has_addresses(sections) ? " or an address" : "", text);
}

static pk_error *read_options(struct verifier_query *query, const struct arguments *arguments)
{
    const char *count = arguments_value(arguments, "count", NULL);
    const char *address = arguments_value(arguments, "address", NULL);
    if (count && !(query->has_count = parse_number(count, &query->count)))
        return error_usage("--count takes a number, not \"%s\"", count);
    if (address && !has_addresses(query->sections))
        return error_usage("--address is for pool-log and request-log");
    if (address && !(query->has_address = parse_hex(address, &query->address)))
        return error_usage("--address takes a hexadecimal number, not \"%s\"", address);
    return NULL;
}

pk_error *verifier_operands_read(struct verifier_operands *out, const struct arguments *arguments)
{
    const char *rest[4];
    size_t count = 0;
    for (size_t i = 0; i < arguments->operands.count; i++) {
        const char *text = arguments->operands.items[i];
        if (!out->has_flags)
            TRY(take_flags_or_file(out, text));
        else if (is_trace_name(text))
            TRY_ALLOC(ARRAY_PUSH(&out->files, text));
        else if (count < COUNT_OF(rest))
            rest[count++] = text;
    }
    if (count && out->query.sections == SECTION_HANGS)
        TRY(read_hang(out, rest, count));
    else if (count > 1)
        return error_usage("%x takes one argument, so \"%s\" is too many", out->query.sections,
                           rest[1]);
    else if (count)
        TRY(read_argument(&out->query, rest[0]));
    return read_options(&out->query, arguments);
}

void verifier_operands_deinit(struct verifier_operands *operands)
{
    ARRAY_DEINIT(&operands->files);
}
