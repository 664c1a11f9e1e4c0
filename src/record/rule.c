/* An empty or zero mask or level means everything, as on Windows. */
#include "record/rule.h"

#include "base/cleanup.h"
#include "base/guid.h"
#include "base/text.h"

#include <strings.h>

static const struct {
    const char *name;
    uint8_t level;
} level_names[] = {
    {"critical", PIKES_CRITICAL}, {"error", PIKES_ERROR},        {"warning", PIKES_WARNING},
    {"info", PIKES_INFO},         {"informational", PIKES_INFO}, {"verbose", PIKES_VERBOSE},
};

static bool means_everything(const char *text)
{
    return !text || !*text || strcmp(text, "*") == 0;
}

static bool parse_level(const char *text, uint8_t *out)
{
    uint64_t number = 0;
    if (means_everything(text) || parse_unsigned(text, &number)) {
        *out = number ? (uint8_t)number : UINT8_MAX;
        return number <= UINT8_MAX;
    }
    text += strncasecmp(text, "win:", 4) == 0 ? 4 : 0;
    for (size_t i = 0; i < COUNT_OF(level_names); i++) {
        *out = level_names[i].level;
        if (strcasecmp(text, level_names[i].name) == 0)
            return true;
    }
    return false;
}

static pk_error *parse_name(const char *name, struct pk_rule *out)
{
    if (guid_parse(name, &out->guid))
        return NULL;
    if (!*name)
        return error_usage("the provider's name is missing");
    if (*name == '{')
        return error_usage("%s is not a GUID, which has 8-4-4-4-12 hex digits", name);
    if (strlen(name) >= sizeof out->pattern)
        return error_usage("a name may have at most %zu bytes", sizeof out->pattern - 1);
    strcpy(out->pattern, name);
    /* So that it also finds a provider that registered with the name's GUID and no name. */
    if (!strpbrk(name, "*?"))
        pikes_guid_from_name(name, &out->guid);
    return NULL;
}

pk_error *rule_parse(const char *text, struct pk_rule *out)
{
    AUTO_FREE char *copy = strdup(text);
    TRY_ALLOC(copy);
    /* The colon of a static probe's provider is part of its name. */
    char *level = copy + (strncasecmp(copy, "usdt:", strlen("usdt:")) == 0 ? strlen("usdt:") : 0);
    strsep(&level, ":");
    const char *name = copy, *keywords = strsep(&level, ":");

    *out = (struct pk_rule){0};
    TRY(parse_name(name, out));
    uint8_t unused;
    if (!means_everything(keywords) && !parse_unsigned(keywords, &out->any_keywords)) {
        if (!level && parse_level(keywords, &unused))
            return error_usage("keywords come before the level (did you mean \"%s::%s\"?)", name,
                               keywords);
        return error_usage("keywords are a mask such as 0x30, not \"%s\"", keywords);
    }
    out->any_keywords = out->any_keywords ? out->any_keywords : UINT64_MAX;
    return rule_parse_level(level, &out->level);
}

pk_error *rule_parse_level(const char *text, uint8_t *out)
{
    if (!parse_level(text, out))
        return error_usage("a level is 0 to 255, critical, error, warning, info or verbose, not "
                           "\"%s\"",
                           text);
    return NULL;
}
