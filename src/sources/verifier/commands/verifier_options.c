/* Reads the verifier's settings, and writes the command that gives the same ones again. */
#include "sources/verifier/commands/verifier_options.h"

#include "base/escape.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/core/recording.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

const struct option_spec verifier_options[] = {
    {"module", 0, "NAME",
     "verify only this executable or library, by name or glob; may be repeated (default: all)"},
    {"guard", 0, "sample|all|none",
     "which blocks get a guard page (default: all if special-pool is named, else a sample)"},
    {"guard-side", 0, "end|start", "which end of a block touches its guard page (default end)"},
    {"guard-align", 0, "N",
     "align guarded blocks to N bytes (default 16); with 1, each ends at its guard page"},
    {"guard-budget", 0, "SIZE",
     "the memory for guarded blocks (default 64M for a sample, half of all memory for all)"},
    {"guard-method", 0, "madvise|mprotect", "how to make guard pages (default: the best there is)"},
    {"trap-budget", 0, "TIME",
     "what a process may spend on exact checks of direct reads (default 100ms; 0 for none)"},
    {"seed", 0, "N", "decides which calls fail or are forced pending (default 1)"},
    {"fail-probability", 0, "P", "that a call fails, such as 0.01 or 1% (default 6%)"},
    {"fail-delay", 0, "TIME", "let all calls pass for this long"},
    {"fail-skip", 0, "N", "let the first N calls of each process pass"},
    {"fail-tag", 0, "TAG", "fail only allocations with this tag; may be repeated"},
    {"fail-calls", 0, "all|memory|io", "which calls may fail (default all)"},
    {"fail-at", 0, "SITE", "fail only the first call from one stack, as --each-failure prints it"},
    {"pending-probability", 0, "P", "that a call is forced pending (default 25%)"},
    {"completion-time", 0, "TIME", "how long a request may take (default 10s; 0 for no limit)"},
    {"cancel-time", 0, "TIME", "how long its cancellation may take (default 5s; 0 for no limit)"},
    {"force-cancel", 0, NULL, "cancel requests that pass the completion time"},
    {"log-size", 0, "N", "the entries that each log keeps (default 16384)"},
    {NULL},
};

const struct option_spec verifier_findings_only = {"findings-only"};

static pk_error *add_check(const char *word, uint32_t *checks, uint32_t *named)
{
    struct suggestion nearest = {.typed = word};
    suggestion_offer(&nearest, "standard");
    bool is_all = strcasecmp(word, "all") == 0;
    if (is_all || strcasecmp(word, "standard") == 0) {
        *checks |= PK_CHECKS_STANDARD | (is_all ? PK_CHECK_FAULTS | PK_CHECK_PENDING : 0);
        return NULL;
    }
    for (unsigned i = 0; i < PK_CHECK_COUNT; i++) {
        suggestion_offer(&nearest, pk_check_name(i).word);
        if (strcasecmp(word, pk_check_name(i).word) == 0) {
            *checks |= pk_check_name(i).bit;
            *named |= pk_check_name(i).bit;
            return NULL;
        }
    }
    return error_suggest(error_usage("there is no check \"%s\"", word), nearest.best,
                         "; there are standard, all, special-pool, tracking, faults, irql, locks, "
                         "io, hang and pending");
}

static bool is_list_of_checks(const struct given_option *given)
{
    return *given->value &&
           (strcmp(given->spec->name, "checks") == 0 || strcmp(given->spec->name, "verify") == 0);
}

static pk_error *read_checks(const struct arguments *arguments, uint32_t *checks, uint32_t *named)
{
    AUTO_ARENA struct arena arena = {0};
    *checks = 0;
    for (size_t i = 0; i < arguments->options.count; i++) {
        if (!is_list_of_checks(&arguments->options.items[i]))
            continue;
        char *list = arena_strdup(&arena, arguments->options.items[i].value);
        TRY_ALLOC(list);
        for (const char *word; (word = strsep(&list, ", "));)
            TRY(*word ? add_check(word, checks, named) : NULL);
    }
    *checks = *checks ? *checks : PK_CHECKS_STANDARD;
    return NULL;
}

static pk_error *read_number(const struct arguments *arguments, const char *name, uint64_t *out)
{
    const char *text = arguments_value(arguments, name, NULL);
    if (text && !parse_unsigned(text, out))
        return error_usage("--%s takes a number, not \"%s\"", name, text);
    return NULL;
}

/* Rounds it up to a power of two. */
static pk_error *read_power(const struct arguments *arguments, const char *name, uint32_t most,
                            uint32_t *out)
{
    uint64_t number = *out;
    TRY(read_number(arguments, name, &number));
    if (!number || number > most)
        return error_usage("--%s takes a number from 1 to %u", name, most);
    for (*out = 1; *out < number;)
        *out *= 2;
    return NULL;
}

static pk_error *read_probability(const struct arguments *arguments, const char *name,
                                  uint64_t *out)
{
    const char *text = arguments_value(arguments, name, NULL);
    if (!text)
        return NULL;
    char *end;
    double probability = strtod(text, &end);
    probability /= *end == '%' ? 100 : 1;
    if (end == text || end[*end == '%'] || !(probability >= 0 && probability <= 1))
        return error_usage("--%s takes a probability such as 0.05 or 5%%, not \"%s\"", name, text);
    *out = (uint64_t)(probability * 4294967296.0);
    return NULL;
}

static pk_error *read_time(const struct arguments *arguments, const char *name, uint64_t *out)
{
    const char *text = arguments_value(arguments, name, NULL);
    int64_t time = (int64_t)*out;
    if (text && (!parse_duration(text, &time) || time < 0))
        return error_usage("--%s takes a time such as 500ms, not \"%s\"", name, text);
    *out = (uint64_t)time;
    return NULL;
}

static pk_error *read_limit(const struct arguments *arguments, const char *name, uint32_t *ms)
{
    uint64_t time = *ms * (uint64_t)NS_PER_MS;
    TRY(read_time(arguments, name, &time));
    *ms = (uint32_t)MIN((time + NS_PER_MS - 1) / NS_PER_MS, UINT32_MAX);
    return NULL;
}

static bool is_given_as(const struct arguments *arguments, const char *name, const char *value)
{
    return strcmp(arguments_value(arguments, name, ""), value) == 0;
}

static pk_error *read_guards(const struct arguments *arguments, bool is_named,
                             struct pk_verifier_settings *settings)
{
    if (is_given_as(arguments, "guard", "all") ||
        (is_named && !arguments_has(arguments, "guard"))) {
        settings->guard_mode = PK_GUARD_ALL;
        settings->guard_budget = (uint64_t)sysconf(_SC_PHYS_PAGES) / 2 * (uint64_t)getpagesize();
    }
    if (is_given_as(arguments, "guard", "none"))
        settings->guard_mode = PK_GUARD_NONE;
    if (is_given_as(arguments, "guard-method", "mprotect"))
        settings->guard_method = PK_GUARD_BY_MPROTECT;
    settings->guard_at_start = is_given_as(arguments, "guard-side", "start");
    const char *budget = arguments_value(arguments, "guard-budget", NULL);
    if (budget && !parse_size(budget, &settings->guard_budget))
        return error_usage("--guard-budget takes a size such as 256M, not \"%s\"", budget);
    TRY(read_time(arguments, "trap-budget", &settings->trap_budget));
    return read_power(arguments, "guard-align", 4096, &settings->alignment);
}

static pk_error *read_lists(const struct arguments *arguments,
                            struct pk_verifier_settings *settings)
{
    size_t position = 0;
    for (const char *name; (name = arguments_next(arguments, "module", &position));) {
        if (settings->module_count == PK_VERIFIER_PATTERNS)
            return error_usage("give at most %d --module options; a glob can name many",
                               PK_VERIFIER_PATTERNS);
        if (!*name || strlen(name) >= sizeof settings->modules[0])
            return error_usage("--module takes a name of 1 to 255 bytes");
        strcpy(settings->modules[settings->module_count++], name);
    }
    position = 0;
    for (const char *tag; (tag = arguments_next(arguments, "fail-tag", &position));) {
        if (settings->tag_count == PK_VERIFIER_PATTERNS)
            return error_usage("give at most %d --fail-tag options", PK_VERIFIER_PATTERNS);
        if (!*tag || strlen(tag) > sizeof settings->tags[0])
            return error_usage("--fail-tag takes 1 to 4 characters, not \"%s\"", tag);
        memcpy(&settings->tags[settings->tag_count++], tag, strlen(tag));
    }
    return NULL;
}

/* An option that only one check reads turns that check on. */
static uint32_t checks_implied(const struct arguments *arguments)
{
    uint32_t checks = 0;
    for (size_t i = 0; i < arguments->options.count; i++) {
        const char *name = arguments->options.items[i].spec->name;
        checks |= starts_with(name, "fail-") ? PK_CHECK_FAULTS : 0;
        checks |= starts_with(name, "pending-") ? PK_CHECK_PENDING : 0;
    }
    return checks;
}

static pk_error *read_injection(const struct arguments *arguments,
                                struct pk_verifier_settings *settings)
{
    if (is_given_as(arguments, "fail-calls", "memory"))
        settings->fail_calls = PK_FAIL_ALLOCATIONS;
    if (is_given_as(arguments, "fail-calls", "io"))
        settings->fail_calls = PK_FAIL_IO;
    TRY(read_number(arguments, "seed", &settings->seed));
    TRY(read_number(arguments, "fail-skip", &settings->fail_skip));
    TRY(read_number(arguments, "fail-at", &settings->fail_site));
    TRY(read_time(arguments, "fail-delay", &settings->fail_delay));
    TRY(read_probability(arguments, "fail-probability", &settings->fail_threshold));
    return read_probability(arguments, "pending-probability", &settings->pending_threshold);
}

/* Each process adds a --fail-skip of its own in place of a delay. */
static bool is_repeated(const struct option_spec *spec)
{
    return spec >= verifier_options && spec < verifier_options + COUNT_OF(verifier_options) &&
           strcmp(spec->name, "seed") != 0 && strcmp(spec->name, "fail-delay") != 0 &&
           strcmp(spec->name, "fail-skip") != 0;
}

static void describe(struct verifier_request *request, const struct arguments *arguments,
                     uint32_t named)
{
    struct buffer *out = &request->options;
    uint32_t checks = request->settings.checks;
    bool is_standard = (checks & PK_CHECKS_STANDARD) == PK_CHECKS_STANDARD;
    uint32_t listed = is_standard ? (checks & ~PK_CHECKS_STANDARD) | named : checks;
    buffer_append_string(out, "pikes verifier");
    const char *separator = is_standard ? " --checks standard," : " --checks ";
    for (unsigned i = 0; i < PK_CHECK_COUNT; i++) {
        if (listed & pk_check_name(i).bit) {
            buffer_printf(out, "%s%s", separator, pk_check_name(i).word);
            separator = ",";
        }
    }
    for (size_t i = 0; i < arguments->options.count; i++) {
        const struct given_option *given = &arguments->options.items[i];
        if (!is_repeated(given->spec))
            continue;
        buffer_printf(out, " --%s%s", given->spec->name, given->spec->value ? " " : "");
        if (given->spec->value)
            append_shell_word(out, given->value);
    }
    if (arguments_has(arguments, "seed") || (checks & (PK_CHECK_FAULTS | PK_CHECK_PENDING)))
        buffer_printf(out, " --seed %" PRIu64, request->settings.seed);
    buffer_append_string(&request->program, " --");
    for (char **word = arguments->program; word && *word; word++) {
        buffer_append_byte(&request->program, ' ');
        append_shell_word(&request->program, *word);
    }
}

pk_error *verifier_request_init(struct verifier_request *request, const struct arguments *arguments,
                                uint32_t more_checks)
{
    *request = (struct verifier_request){0};
    struct pk_verifier_settings *settings = &request->settings;
    verifier_default_settings(settings);
    uint32_t named = 0;
    TRY(read_checks(arguments, &settings->checks, &named));
    settings->checks |= more_checks | checks_implied(arguments);
    TRY(read_guards(arguments, named & PK_CHECK_SPECIAL_POOL, settings));
    settings->watches_peers = named & PK_CHECK_HANG ? 1 : 0;
    TRY(read_lists(arguments, settings));
    TRY(read_injection(arguments, settings));
    TRY(read_limit(arguments, "completion-time", &settings->hang.completion_ms));
    TRY(read_limit(arguments, "cancel-time", &settings->hang.cancel_ms));
    settings->hang.force_cancellation = arguments_has(arguments, "force-cancel");
    TRY(read_power(arguments, "log-size", PK_VERIFIER_MAX_LOG, &settings->log_size));
    /* Naming the stacks of the logs takes a good part of a short run's time. */
    settings->is_brief = arguments_has(arguments, verifier_findings_only.name);
    describe(request, arguments, named);
    TRY(buffer_check(&request->options));
    return buffer_check(&request->program);
}

void verifier_request_deinit(struct verifier_request *request)
{
    buffer_deinit(&request->options);
    buffer_deinit(&request->program);
}
