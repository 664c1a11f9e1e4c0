/* Reads providers as logman names them, on the command line and in a file. */
#include "cli/windows/logman.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/guid.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "cli/core/console.h"
#include "record/rule.h"
#include "schema/installed.h"

#include <strings.h>

enum {
    PROVIDER_FILE_MAX = 1 << 20
};

pk_error *logman_find_installed(struct logman_plan *plan, const struct pk_rule *rule,
                                const struct schema_provider **out)
{
    if (!plan->has_installed)
        TRY(manifest_set_add_installed(&plan->installed, &console_warnings));
    plan->has_installed = true;
    *out = NULL;
    for (size_t i = 0; i < plan->installed.providers.count; i++) {
        const struct schema_provider *provider = plan->installed.providers.items[i];
        if (guid_equal(&provider->guid, &rule->guid) || !strcasecmp(provider->name, rule->pattern))
            *out = provider;
    }
    return NULL;
}

static bool find_keyword(const struct schema_provider *provider, const char *name, uint64_t *out)
{
    for (size_t i = 0; provider && i < provider->keywords.count; i++) {
        *out = provider->keywords.items[i].value;
        if (strcasecmp(provider->keywords.items[i].name, name) == 0)
            return true;
    }
    return false;
}

/* A mask, or a list of masks and names such as (Read,Write). */
static pk_error *read_keywords(const struct schema_provider *provider, const char *text,
                               uint64_t *out)
{
    AUTO_FREE char *copy = strdup(text);
    TRY_ALLOC(copy);
    uint64_t all = 0, one;
    char *rest = NULL;
    for (char *word = strtok_r(copy, "(,+)", &rest); word; word = strtok_r(NULL, "(,+)", &rest)) {
        if (!parse_unsigned(word, &one) && !find_keyword(provider, word, &one))
            return error_usage("keywords are a mask such as 0x30, or names from the provider's "
                               "installed manifest, not \"%s\"",
                               word);
        all |= one;
    }
    *out = all ? all : UINT64_MAX;
    return NULL;
}

pk_error *logman_read_provider(struct logman_plan *plan, const struct given_flag *given,
                               struct pk_rule *out)
{
    if (strchr(given->values[0], ':'))
        return error_usage("\"%s\": put spaces between a provider, its keywords and its level",
                           given->values[0]);
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "%s::%s", given->values[0], given->count > 2 ? given->values[2] : "");
    TRY(buffer_check(&text));
    TRY(rule_parse(buffer_string(&text), out));

    const struct schema_provider *installed;
    TRY(logman_find_installed(plan, out, &installed));
    if (installed)
        out->guid = installed->guid;
    return given->count > 1 ? read_keywords(installed, given->values[1], &out->any_keywords) : NULL;
}

/* Makes plain what editors and word processors put into text. 0 drops the character. */
static uint32_t plain(uint32_t character)
{
    static const uint32_t pairs[][2] = {
        {0xfeff, 0},   {0x200b, 0},   {0x1a, 0},     {0xa0, ' '}, {0x202f, ' '},
        {0x3000, ' '}, {0x201c, '"'}, {0x201d, '"'}, {'\t', ' '},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (character == pairs[i][0])
            return pairs[i][1];
    }
    return character;
}

/* No character grows. */
static void make_plain(char *line)
{
    uint8_t *to = (uint8_t *)line;
    for (const uint8_t *at = to, *end = at + strlen(line); at < end;) {
        uint32_t character = plain(utf8_next(&at, end));
        if (character)
            to = utf8_store(to, character);
    }
    *to = 0;
}

struct provider_file {
    struct logman_plan *plan;
    bool has_provider;
};

static pk_error *read_line(void *context, char *line, uint32_t number)
{
    (void)number;
    struct provider_file *file = context;
    make_plain(line);
    const char *words[3];
    struct given_flag given = {&logman_flags[LOGMAN_PROVIDER], false, words};
    while (line && *(line += strspn(line, " ")) && !strchr("#;", *line)) {
        bool is_quoted = *line == '"';
        line += is_quoted;
        if (is_quoted && !strchr(line, '"'))
            return error_new("a quote is not closed");
        if (given.count == COUNT_OF(words))
            return error_new("a line is PROVIDER [KEYWORDS [LEVEL]]; quote a name with spaces");
        words[given.count++] = strsep(&line, is_quoted ? "\"" : " ");
    }
    if (!given.count)
        return NULL;
    if (strpbrk(words[0], ",;"))
        return error_new("put spaces between a provider, its keywords and its level");
    file->has_provider = true;
    return logman_plan_apply(file->plan, &given);
}

pk_error *logman_read_provider_file(struct logman_plan *plan, const char *path)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(windows_path_check(path));
    TRY(file_read(path, PROVIDER_FILE_MAX, &content));
    struct provider_file file = {.plan = plan};
    TRY(text_read_lines(path, buffer_bytes(&content), read_line, &file));
    return file.has_provider ? NULL : error_new("%s: it names no provider", path);
}
