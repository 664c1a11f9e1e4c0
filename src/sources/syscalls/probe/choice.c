/* Parses --syscalls. A group is defined by what its calls take and do, so it needs no list. */
#include "sources/syscalls/probe/choice.h"

#include "base/buffer.h"
#include "base/glob.h"
#include "base/macros.h"
#include "base/text.h"
#include "sources/syscalls/wire/signatures.h"

#include <ctype.h>

static bool is_in_group(const char *group, const struct pk_signature *call)
{
    if (strcmp(group, "io") == 0)
        return call->kind >= PK_CALL_READS && call->kind <= PK_CALL_FLUSHES;
    if (strcmp(group, "file") == 0)
        return strchr(call->arguments, 'p');
    static const char *const others[] = {"accept*",      "listen",      "shutdown",
                                         "[gs]et*sock*", "getpeername", NULL};
    return strcmp(group, "network") == 0 && (strpbrk(call->arguments, "aAmnD") ||
                                             glob_matches_any(others, bytes_of_string(call->name)));
}

static pk_error *choose(const char *pattern, struct pk_call_set *out)
{
    struct suggestion suggestion = {.typed = pattern};
    bool is_known = false;
    for (const struct pk_signature *call = pk_signatures; call < pk_signatures + pk_signature_count;
         call++) {
        suggestion_offer(&suggestion, call->name);
        if (!is_in_group(pattern, call) &&
            !glob_matches(bytes_of_string(pattern), bytes_of_string(call->name)))
            continue;
        long number = pk_signature_number(call);
        if (number >= 0)
            out->bits[number / 64] |= UINT64_C(1) << number % 64;
        is_known = true;
    }
    if (is_known)
        return NULL;
    if (suggestion.best)
        return error_with_suggestion(
            error_usage("--syscalls: no system call is named \"%s\" (did you mean \"%s\"?)",
                        pattern, suggestion.best));
    return error_usage("--syscalls: \"%s\" is no system call, nor one of the groups io, file and "
                       "network",
                       pattern);
}

pk_error *calls_choose(const char *list, struct pk_call_set *out)
{
    memset(out, list && *list ? 0 : 0xff, sizeof *out);
    AUTO_BUFFER struct buffer words = {0};
    for (const char *at = list ?: ""; *at; at++)
        buffer_append_byte(&words, (uint8_t)tolower((unsigned char)*at));
    char *rest = (char *)buffer_string(&words);
    TRY(buffer_check(&words));
    for (char *word; *rest && (word = strtok_r(NULL, ", ", &rest));)
        TRY(choose(word, out));
    return NULL;
}
