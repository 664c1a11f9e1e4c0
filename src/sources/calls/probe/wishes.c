/* Parses --calls. A C++ name may have commas and parentheses, so only the outermost count. */
#include "sources/calls/probe/wishes.h"

#include "base/glob.h"
#include "base/macros.h"
#include "base/text_file.h"

#include <strings.h>

/* Cuts the text at its first comma outside brackets. *rest becomes NULL after the last part. */
static char *take_part(char **rest)
{
    char *start = *rest, *at = start;
    for (int depth = 0; *at && (depth > 0 || *at != ','); at++) {
        bool is_operator = at - start >= 8 && strncmp(at - 8, "operator", 8) == 0;
        if (is_operator && strchr("<>-", *at))
            at += strspn(at + 1, "<>=");
        else
            depth += (strchr("(<", *at) != NULL) - (strchr(")>", *at) != NULL);
    }
    *rest = *at ? at + 1 : NULL;
    *at = 0;
    return text_trim(start);
}

static pk_error *parse_value(char *text, struct wished_value *out)
{
    static const struct {
        const char *name;
        int kind;
        uint8_t size;
    } types[] = {{"int", PK_VALUE_SIGNED, 4},  {"unsigned", PK_VALUE_UNSIGNED, 4},
                 {"long", PK_VALUE_SIGNED, 8}, {"size_t", PK_VALUE_UNSIGNED, 8},
                 {"hex", PK_VALUE_ADDRESS, 8}, {"string", PK_VALUE_TEXT, 8}};
    *out = (struct wished_value){.name = text_trim(strsep(&text, ":")), .kind = -1};
    if (!*out->name || strlen(out->name) > PK_LONGEST_VALUE_NAME || strpbrk(out->name, " ()"))
        return error_usage("\"%s\" is not the name of an argument, which has at most %d letters",
                           out->name, PK_LONGEST_VALUE_NAME);
    for (size_t i = 0; text && i < COUNT_OF(types); i++) {
        if (strcasecmp(text_trim(text), types[i].name) == 0) {
            out->kind = types[i].kind;
            out->size = types[i].size;
        }
    }
    return text && out->kind < 0 ? error_usage("the type of %s is \"%s\"; the types are int, "
                                               "unsigned, long, size_t, hex and string",
                                               out->name, text)
                                 : NULL;
}

static pk_error *parse_values(char *list, struct wish *wish)
{
    wish->has_list = true;
    for (char *rest = *text_trim(list) ? list : NULL; rest;) {
        struct wished_value value;
        TRY(parse_value(take_part(&rest), &value));
        if (strcmp(value.name, "return") == 0)
            wish->result = value;
        else if (wish->value_count == PK_POINT_VALUES)
            return error_usage("%s has more than %d arguments", wish->text, PK_POINT_VALUES);
        else
            wish->values[wish->value_count++] = value;
    }
    return NULL;
}

static pk_error *parse_wish(char *text, struct arena *arena, struct wish *out)
{
    size_t length = strlen(text);
    char *open = strrchr(text, '('), *list = NULL;
    bool is_call_operator = open && open - text >= 8 && strncmp(open - 8, "operator", 8) == 0;
    if (open && !strchr(open, ')'))
        return error_usage("\"%s\" lacks a closing parenthesis", text);
    if (open && text[length - 1] == ')' && !is_call_operator) {
        *open = text[length - 1] = 0;
        list = open + 1;
    }
    *out = (struct wish){.pattern = text = text_trim(text), .result.kind = -1};
    TRY_ALLOC(out->text = arena_strdup(arena, text));
    char *mark = strchr(text, '!');
    if (mark && !strstr(text, "operator!")) {
        *mark = 0;
        out->module = text;
        out->pattern = mark + 1;
    }
    if (!*out->pattern)
        return error_usage("a name is missing");
    out->is_exact = !strpbrk(out->pattern, "*?[");
    return list ? parse_values(list, out) : NULL;
}

pk_error *wishes_parse(const char *option, const char *text, struct arena *arena, wish_list *out)
{
    char *rest = arena_strdup(arena, text);
    TRY_ALLOC(rest);
    while (rest) {
        struct wish wish;
        TRY(error_prefix(parse_wish(take_part(&rest), arena, &wish), "%s", option));
        TRY_ALLOC(ARRAY_PUSH(out, wish));
    }
    return NULL;
}

static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 ||
           glob_matches(bytes_of_string(pattern), bytes_of_string(name));
}

/* "libc" also finds "libc.so.6", and "libc-2.31.so" as it was called before glibc 2.34. */
static bool matches_module(const char *pattern, const char *module)
{
    size_t length = strlen(pattern);
    return matches(pattern, module) ||
           (strncmp(pattern, module, length) == 0 &&
            (module[length] == '.' || strncmp(module + length, "-2.", 3) == 0));
}

bool wish_matches(const struct wish *wish, const char *module, const char *name, bool in_any_scope)
{
    if (wish->module && !matches_module(wish->module, module))
        return false;
    /* A scope inside a template's arguments is not the function's. */
    for (int depth = 0; !matches(wish->pattern, name); name += 2) {
        while (*name && (depth || name[0] != ':' || name[1] != ':')) {
            depth += (*name == '<') - (*name == '>');
            name++;
        }
        if (!in_any_scope || !*name)
            return false;
    }
    return true;
}

struct wish *wish_prefer(struct wish *earlier, struct wish *later)
{
    bool says_more = !earlier || 2 * later->has_list + later->is_exact >
                                     2 * earlier->has_list + earlier->is_exact;
    return says_more ? later : earlier;
}
