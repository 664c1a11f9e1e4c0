/* Reads and explains the options that choose events. */
#include "cli/core/session_options.h"

#include "base/cleanup.h"
#include "base/escape.h"
#include "base/text.h"
#include "cli/core/console.h"
#include "cli/core/recording.h"
#include "record/attached.h"
#include "record/programs.h"
#include "record/rule.h"
#include "sources/source.h"
#include "wire/rules.h"

#include <sys/resource.h>

const struct option_spec filter_options[] = {
    {"level", 0, "LEVEL", "only events of this level or a more severe one"},
    {"keywords", 0, "MASK", "only events that have any of these keywords, or none at all"},
    {"all-keywords", 0, "MASK", "only events that have all of these keywords, or none at all"},
    {"pid", 'p', "PID", "only this running process; a list such as 12,34 names up to 8"},
    {"event-ids", 0, "IDS", "only these events, such as 1,5,10-19; up to 64"},
    {"exclude-event-ids", 0, "IDS", "all but these events"},
    {0},
};

const struct option_spec user_options[] = {
    {"user", 0, "NAME", "for root: reach this user's sessions and programs"},
    {0},
};

struct number_list {
    const char *option;
    uint32_t least, most;
    size_t room;
    size_t count;
    uint32_t numbers[PK_RULE_IDS];
};

static pk_error *add_range(struct number_list *list, char *range)
{
    const char *first_text = strsep(&range, "-");
    uint64_t first, last;
    if (!parse_unsigned(first_text, &first) || !parse_unsigned(range ? range : first_text, &last) ||
        first < list->least || last > list->most || first > last)
        return error_usage("numbers from %u to %u are needed, with commas between", list->least,
                           list->most);
    for (; first <= last; first++) {
        if (list->count == list->room)
            return error_usage("at most %zu may be named", list->room);
        list->numbers[list->count++] = (uint32_t)first;
    }
    return NULL;
}

static pk_error *read_numbers(const struct arguments *arguments, struct number_list *list)
{
    size_t position = 0;
    for (const char *text; (text = arguments_next(arguments, list->option, &position));) {
        AUTO_FREE char *copy = strdup(text);
        TRY_ALLOC(copy);
        size_t before = list->count;
        for (char *rest = copy, *range; (range = strsep(&rest, ", "));) {
            if (*range || (!rest && list->count == before))
                TRY(error_prefix(add_range(list, range), "--%s %s", list->option, text));
        }
    }
    return NULL;
}

static pk_error *read_mask(const struct arguments *arguments, const char *option, uint64_t *out)
{
    const char *text = arguments_value(arguments, option, NULL);
    if (text && !parse_unsigned(text, out))
        return error_usage("--%s takes a mask such as 0x30, not \"%s\"", option, text);
    return NULL;
}

static pk_error *read_filters(const struct arguments *arguments, struct pk_rule *out)
{
    const char *level = arguments_value(arguments, "level", NULL);
    TRY(error_prefix(rule_parse_level(level, &out->level), "--level"));
    TRY(read_mask(arguments, "keywords", &out->any_keywords));
    TRY(read_mask(arguments, "all-keywords", &out->all_keywords));
    out->any_keywords = out->any_keywords ? out->any_keywords : UINT64_MAX;
    out->stacks = arguments_has(arguments, "stacks");
    out->ids_excluded = arguments_has(arguments, "exclude-event-ids");
    if (out->ids_excluded && arguments_has(arguments, "event-ids"))
        return error_usage("give either --event-ids or --exclude-event-ids");

    struct number_list pids = {"pid", 1, INT32_MAX, PK_RULE_PIDS};
    struct number_list ids = {out->ids_excluded ? "exclude-event-ids" : "event-ids", 0, UINT16_MAX,
                              PK_RULE_IDS};
    TRY(read_numbers(arguments, &pids));
    TRY(read_numbers(arguments, &ids));
    for (; out->pid_count < pids.count; out->pid_count++)
        out->pids[out->pid_count] = pids.numbers[out->pid_count];
    for (; out->id_count < ids.count; out->id_count++)
        out->ids[out->id_count] = (uint16_t)ids.numbers[out->id_count];
    return NULL;
}

/* Keywords and a level that come with the name count for more than the options. */
static pk_error *add_provider(struct rule_set *set, const char *text, const struct pk_rule *filters)
{
    if (set->count == PK_RULES)
        return error_usage("--provider may be given %d times; a glob can name more", PK_RULES);
    struct pk_rule named, *rule = &set->rules[set->count];
    TRY(error_prefix(rule_parse(text ? text : "*", &named), "--provider %s", text ? text : "*"));
    *rule = *filters;
    rule->guid = named.guid;
    memcpy(rule->pattern, named.pattern, sizeof rule->pattern);
    rule->level = named.level == UINT8_MAX ? rule->level : named.level;
    rule->any_keywords = named.any_keywords == UINT64_MAX ? rule->any_keywords : named.any_keywords;
    set->texts[set->count++] = text;
    return NULL;
}

pk_error *read_providers(const struct arguments *arguments, size_t first_operand, bool else_all,
                         struct rule_set *out)
{
    struct pk_rule filters = {0};
    TRY(read_filters(arguments, &filters));
    size_t position = out->count = 0;
    for (const char *text; (text = arguments_next(arguments, "provider", &position));)
        TRY(add_provider(out, text, &filters));
    for (size_t i = first_operand; i < arguments->operands.count; i++)
        TRY(add_provider(out, arguments->operands.items[i], &filters));
    else_all |= filters.stacks;
    for (const struct option_spec *spec = filter_options; spec->name; spec++)
        else_all |= arguments_has(arguments, spec->name);
    return !out->count && else_all ? add_provider(out, NULL, &filters) : NULL;
}

pk_error *read_buffer_size(const struct arguments *arguments, uint64_t *out)
{
    char limit[QUANTITY_TEXT_SIZE];
    const char *size = arguments_value(arguments, "buffer", NULL);
    /* Waiting loses nothing, and a buffer that fits in the cache starts and drains sooner. */
    enum {
        WAITING_BUFFER = 16 << 20,
        SHARE_OF_ADDRESSES = 16,
    };
    *out = read_on_full(arguments) == PK_ON_FULL_WAIT ? WAITING_BUFFER : SESSION_DEFAULT_BUFFER;
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0)
        *out = MIN(*out, addresses.rlim_cur / SHARE_OF_ADDRESSES);
    if (size && (!parse_size(size, out) || *out < 1024))
        return error_usage("--buffer takes a size such as 512K or 128M, not \"%s\"", size);
    if (*out > POOL_MAX_SIZE)
        return error_usage("--buffer may be at most %s", format_size(POOL_MAX_SIZE, limit));
    return NULL;
}

/* Only a program that pikes starts is made to wait without being asked. */
enum pk_on_full read_on_full(const struct arguments *arguments)
{
    const char *mode = arguments_value(arguments, "on-full", arguments->program ? "wait" : "drop");
    return strcmp(mode, "wait") == 0        ? PK_ON_FULL_WAIT
           : strcmp(mode, "overwrite") == 0 ? PK_ON_FULL_OVERWRITE
                                            : PK_ON_FULL_DROP;
}

pk_error *read_duration(const struct arguments *arguments, int64_t *out)
{
    const char *time = arguments_value(arguments, "duration", NULL);
    if (time && (!parse_duration(time, out) || !*out))
        return error_usage("--duration takes a time such as 500ms, 30s or 2m, not \"%s\"", time);
    return NULL;
}

pk_error *read_user(const struct arguments *arguments, struct user *out)
{
    return user_find(arguments_value(arguments, "user", NULL), out);
}

bool is_recorder_provider(const char *name)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->recorder_provider && strcmp((*source)->recorder_provider, name) == 0)
            return true;
    }
    return false;
}

static void warn_of_absent_provider(const struct pk_rule *rule, const char *text,
                                    const registered_providers *registered,
                                    const struct process_tree *tree)
{
    /* Such a provider exists only once a source has put it in the program. */
    if (strchr(rule->pattern, ':') || is_recorder_provider(rule->pattern))
        return;
    struct suggestion nearest = {.typed = rule->pattern};
    for (size_t i = 0; i < registered->count; i++) {
        const struct registered_provider *provider = &registered->items[i];
        if (tree ? !tree_has(tree, (uint32_t)provider->pid)
                 : !pk_rule_takes_process(rule, (uint32_t)provider->pid))
            continue;
        if (pk_rule_names(rule, &provider->guid, provider->name))
            return;
        if (*provider->name && *rule->pattern)
            suggestion_offer(&nearest, provider->name);
    }
    const char *where = rule->pid_count ? "that process has not" : "no running program has";
    if (nearest.best)
        console_warning("%s registered %s yet (did you mean \"%s\"?)", where, text, nearest.best);
    else
        console_note("%s registered %s yet", where, text ? text : "a provider");
}

void warn_of_absent(const struct rule_set *set, const struct process_tree *tree)
{
    for (size_t i = 0; set->count && i < set->rules[0].pid_count; i++) {
        pk_error *error = attached_check((pid_t)set->rules[0].pids[i]);
        if (error)
            console_warning("%s", error->message);
        error_destroy(error);
    }
    registered_providers registered = {0};
    error_destroy(programs_list(&registered));
    for (size_t i = 0; i < set->count; i++)
        warn_of_absent_provider(&set->rules[i], set->texts[i], &registered, tree);
    ARRAY_DEINIT(&registered);
}

void warn_of_late_callback(const struct control *control)
{
    if (control->late_process)
        console_warning("the change is in effect, but the callback of process %d has not returned",
                        control->late_process);
}

void suggest(const struct arguments *arguments, const char *what, const char *command,
             const char *word, const char *rest)
{
    AUTO_BUFFER struct buffer line = {0};
    const char *user = arguments ? arguments_value(arguments, "user", NULL) : NULL;
    append_shell_word(&line, word);
    buffer_append_string(&line, rest);
    if (user) {
        buffer_append_string(&line, " --user ");
        append_shell_word(&line, user);
    }
    console_note("%s: pikes %s %s", what, command, buffer_string(&line));
}
