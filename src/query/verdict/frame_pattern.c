/* Reads the frames of valgrind's suppressions, and matches them with frames as pikes names them. */
#include "query/verdict/frame_pattern.h"

#include "base/glob.h"
#include "base/text.h"
#include "query/frame_match.h"
#include "symbols/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

static bool matches(const char *glob, struct bytes text)
{
    return glob_matches_with(bytes_of_string(glob), text, GLOB_NO_SETS);
}

/* "3foo" is "foo::". Returns what follows it. */
static const char *append_identifier(struct buffer *out, const char *at, struct bytes *last)
{
    char *name;
    size_t size = strtoul(at, &name, 10), present = strcspn(name, "*");
    if (size > present) {
        buffer_append(out, name, present);
        return name + present;
    }
    *last = bytes_of(name, size);
    if (starts_with(name, "_GLOBAL__N"))
        buffer_append_string(out, "(anonymous namespace)");
    else
        buffer_append(out, name, size);
    buffer_append_string(out, "::");
    return name + size;
}

/*
 * Turns a mangled name with wildcards into a glob over scopes: "_ZN3foo3bar*" is "foo::bar::*".
 * It reads the name alone, so the glob holds for all overloads and template arguments.
 */
static void append_scopes(struct buffer *out, const char *at)
{
    bool is_nested = !starts_with(at, "_Z") || strchr("N*", at[2]), is_loose = false;
    struct bytes last = bytes_of_string("*");
    at += starts_with(at, "_ZN") ? 3 : starts_with(at, "_Z") ? 2 : 0;
    while (*at && (*at != 'E' || (is_loose && islower((uint8_t)at[1])))) {
        if (isdigit((uint8_t)*at)) {
            at = append_identifier(out, at, &last);
            if (!is_nested && *at != '*')
                return;
            at += !is_nested && last.size > 1 ? strlen(at) : 0;
            is_loose = false;
        } else if (*at == '*' || is_loose) {
            is_loose = true;
            buffer_append_byte(out, (uint8_t)*at++);
        } else if (starts_with(at, "St")) {
            buffer_append_string(out, "std::");
            at += 2;
        } else if (strchr("CD", *at) && at[1] && strchr("012345?*", at[1])) {
            buffer_printf(out, "%s%.*s::", *at == 'D' ? "~" : "", (int)last.size, last.data);
            return;
        } else if (strchr("KLV", *at)) {
            at++;
        } else {
            /* Template arguments or an operator. Alone, a star would match every function. */
            buffer_append_string(out, islower((uint8_t)*at) ? "operator*"
                                      : *at == 'S'          ? "std::*"
                                      : out->size           ? "*"
                                                            : "");
            return;
        }
    }
}

static bool has_counted_name(const char *glob)
{
    for (; *glob; glob++) {
        if (*glob == '*' && isdigit((uint8_t)glob[1]))
            return true;
    }
    return false;
}

static pk_error *keep(struct arena *arena, struct buffer *text, const char **out)
{
    TRY(buffer_check(text));
    TRY_ALLOC(*out = arena_strdup(arena, buffer_string(text)));
    buffer_clear(text);
    return NULL;
}

static pk_error *parse_function(struct frame_pattern *out, char *name, bool has_files,
                                struct arena *arena)
{
    char *after = strchr(name + 1, '@');
    if (after)
        *after++ = 0;
    out->file = has_files ? after : NULL;
    AUTO_BUFFER struct buffer text = {0};
    if (strpbrk(name, "*?")) {
        if (!starts_with(name, "_Z") && !(*name == '*' && has_counted_name(name)))
            return NULL;
        append_scopes(&text, name);
        return keep(arena, &text, &out->scopes);
    }
    bool is_mangled = starts_with(name, "_Z") || starts_with(name, "_R");
    if (!is_mangled) {
        demangle_append(&text, name);
        return keep(arena, &text, &out->glob);
    }
    demangle_append_with_parameters(&text, name);
    TRY(keep(arena, &text, &out->signature));
    demangle_append(&text, name);
    char bare[BARE_NAME_SIZE];
    function_bare_name(buffer_string(&text), bare);
    buffer_clear(&text);
    buffer_printf(&text, "%s::", bare);
    return keep(arena, &text, &out->scopes);
}

pk_error *frame_pattern_parse(struct frame_pattern *out, const char *line, bool has_files,
                              struct arena *arena)
{
    static const char *const starts[] = {
        [PATTERN_FUNCTION] = "fun:", [PATTERN_MODULE] = "obj:", [PATTERN_SOURCE] = "src:"};
    *out = (struct frame_pattern){.kind = PATTERN_ANY_FRAMES};
    if (strcmp(line, "...") == 0 || strcmp(line, "…") == 0)
        return NULL;
    for (size_t kind = PATTERN_FUNCTION; kind < COUNT_OF(starts); kind++)
        out->kind = strncasecmp(line, starts[kind], strlen(starts[kind])) ? out->kind : kind;
    const char *value = out->kind ? line + strlen(starts[out->kind]) : "";
    value += strspn(value, " \t");
    if (!*value)
        return error_new("expected \"fun:NAME\", \"obj:PATH\", \"src:FILE\", \"...\" or \"}\", "
                         "not \"%.60s\"",
                         line);
    char *glob = arena_strdup(arena, value);
    TRY_ALLOC(out->glob = glob);
    char *colon = out->kind == PATTERN_SOURCE ? strrchr(glob, ':') : NULL;
    uint64_t number;
    if (colon && parse_unsigned(colon + 1, &number) && number <= UINT32_MAX) {
        *colon = 0;
        out->line = (uint32_t)number;
    }
    return out->kind == PATTERN_FUNCTION ? parse_function(out, glob, has_files, arena) : NULL;
}

void named_frame_init(struct named_frame *named, const struct stack_frame *frame)
{
    named->frame = frame;
    function_bare_name(frame->function, named->scopes);
    memcpy(named->scopes + strlen(named->scopes), "::", sizeof "::");
}

static bool matches_path(const char *glob, const char *path)
{
    return path &&
           (matches(glob, bytes_of_string(path)) || matches(glob, bytes_of_string(basename(path))));
}

/* libc has several symbols for a function, and valgrind may have chosen another. */
static bool is_alias(const char *wanted, const struct stack_frame *frame)
{
    if (strcmp(wanted, "(below main)") == 0)
        return starts_with(frame->function, "__libc_start_");
    if (*wanted != '_' && *frame->function != '_')
        return false;
    wanted += starts_with(wanted, "__GI_") ? strlen("__GI_") : 0;
    const char *function = frame->function + strspn(frame->function, "_");
    return strcmp(wanted + strspn(wanted, "_"), function) == 0 && frame->module &&
           starts_with(frame->module->name, "libc.so");
}

static bool matches_function(const struct frame_pattern *pattern, const struct named_frame *named)
{
    const struct stack_frame *frame = named->frame;
    if (!frame->function)
        return matches(pattern->glob, bytes_of_string("???"));
    /* A name has its parameters only where it has overloads. */
    if (pattern->signature && frame->function[function_stem_size(frame->function)] == '(')
        return starts_with(frame->function, pattern->signature);
    struct bytes scopes = bytes_of_string(named->scopes);
    if (pattern->scopes && matches(pattern->scopes, scopes))
        return true;
    /* valgrind has only the last part of an inlined function's name. */
    const char *last = frame->flags & FRAME_INLINED ? strrchr(frame->function, ':') : NULL;
    return matches(pattern->glob, bytes_of(scopes.data, scopes.size - strlen("::"))) ||
           matches(pattern->glob, bytes_of_string(frame->function)) ||
           (last && matches(pattern->glob, bytes_of_string(last + 1))) ||
           is_alias(pattern->glob, frame);
}

bool frame_pattern_matches(const struct frame_pattern *pattern, const struct named_frame *named)
{
    const struct stack_frame *frame = named->frame;
    if (pattern->kind == PATTERN_MODULE)
        return matches_path(pattern->glob, frame->module ? frame->module->path : "???");
    if (pattern->kind == PATTERN_SOURCE)
        return matches_path(pattern->glob, frame->file) &&
               (!pattern->line || pattern->line == frame->line);
    return matches_function(pattern, named) &&
           (!pattern->file || matches_path(pattern->file, frame->file));
}

bool frame_pattern_matches_replaced(const struct frame_pattern *pattern, const char *const *symbols)
{
    if (pattern->kind == PATTERN_MODULE)
        return strstr(pattern->glob, "vgpreload") ||
               matches(pattern->glob, bytes_of_string("/valgrind/vgpreload_memcheck.so"));
    if (pattern->kind == PATTERN_SOURCE)
        return starts_with(pattern->glob, "vg_replace_") || strcmp(pattern->glob, "*") == 0;
    for (; *symbols; symbols++) {
        /* The rest of a mangled symbol is its parameters. */
        if (matches(pattern->glob, bytes_of_string(*symbols)) ||
            (starts_with(*symbols, "_Z") && starts_with(pattern->glob, *symbols)))
            return true;
    }
    return false;
}
