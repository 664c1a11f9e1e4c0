/* pikes doctor: says what this machine allows, and how to get the rest. */
#include "base/escape.h"
#include "base/json.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "record/abilities.h"
#include "sources/source.h"

static void append_text(struct buffer *out, const struct ability *ability, const pk_error *lack,
                        const char *remedy)
{
    buffer_printf(out, "%-5s%s\n", lack ? "no" : "yes", ability->title);
    if (!lack)
        return;
    terminal_printf(out, "       because  %s", lack->message);
    buffer_printf(out, "\n       so       %s\n       fix      %s\n", ability->without, remedy);
}

static void put_ability(struct json *out, const struct ability *ability, const pk_error *lack,
                        const char *remedy)
{
    put_object(out, ability->key);
    put_bool(out, "available", !lack);
    put_text(out, "reason", lack ? lack->message : NULL);
    put_text(out, "fix", lack ? remedy : NULL);
    end_object(out);
}

static pk_error *try_each(struct json *out, const struct ability *ability, bool is_json)
{
    for (; ability && ability->key; ability++) {
        const char *remedy = NULL;
        pk_error *lack = ability->try(&remedy);
        if (lack && lack->kind == ERROR_KIND_NO_MEMORY)
            return lack;
        if (is_json)
            put_ability(out, ability, lack, remedy);
        else
            append_text(out->buffer, ability, lack, remedy);
        error_destroy(lack);
    }
    return NULL;
}

static pk_error *run(const struct arguments *arguments, int *status)
{
    (void)status;
    if (arguments->operands.count)
        return error_usage("doctor takes no operands");
    bool is_json = strcmp(arguments_value(arguments, "format", "text"), "json") == 0;
    AUTO_BUFFER struct buffer out = {0};
    struct json json = {.buffer = &out};
    if (is_json)
        put_object(&json, NULL);
    for (const struct source *const *source = all_sources; *source; source++)
        TRY(try_each(&json, (*source)->abilities, is_json));
    TRY(try_each(&json, recorder_abilities, is_json));
    if (is_json)
        end_document(&json);
    return console_print(&out);
}

static const struct option_spec options[] = {
    {"format", 0, "text|json", "text (the default) or JSON"},
    {NULL},
};

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Say what this machine allows, and how to get what is missing.",
    .operands = "",
    .details = "It tries each thing as you, and changes no setting. pikes works without any of "
               "them.\n",
    .options = {options},
    .run = run,
};
