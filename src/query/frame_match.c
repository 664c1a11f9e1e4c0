/* Matches frames by name, for filters and for a report's focus. */
#include "query/frame_match.h"

#include "base/glob.h"

static bool closes_call_operator(const char *function, const char *close)
{
    const ptrdiff_t size = strlen("operator(");
    if (close - function < size || strncmp(close - size, "operator(", (size_t)size) != 0)
        return false;
    return close - size == function || close[-size - 1] == ':';
}

size_t function_stem_size(const char *function)
{
    /* A static function may have its source after it: "flush@log.c", but not "read@plt". */
    const char *source = strrchr(function, '@');
    size_t size = source && strpbrk(source, ".#") && !strchr(source, '/')
                      ? (size_t)(source - function)
                      : strlen(function);
    const char *close = memrchr(function, ')', size);
    /* Only qualifiers may follow the parameters: f()::local is a name in its own right. */
    if (!close || strpbrk(close, ":>}"))
        return size;
    if (closes_call_operator(function, close))
        return size;
    size_t depth = 0;
    for (const char *at = close; at > function; at--) {
        depth += *at == ')';
        if (*at == '(' && !--depth)
            return (size_t)(at - function);
    }
    return size;
}

static bool text_matches(struct bytes text, struct bytes name, bool as_glob)
{
    return bytes_equal(text, name) || (as_glob && glob_matches(name, text));
}

static bool function_matches(const char *function, const char *name, bool as_glob)
{
    struct bytes wanted = bytes_of_string(name);
    return text_matches(bytes_of_string(function), wanted, as_glob) ||
           text_matches(bytes_of(function, function_stem_size(function)), wanted, as_glob);
}

bool frame_matches(const struct stack_frame *frame, const char *name, bool as_glob)
{
    if (frame->function && function_matches(frame->function, name, as_glob))
        return true;
    const char *mark = strchr(name, '!');
    return mark && frame->module &&
           text_matches(bytes_of_string(frame->module->name), bytes_of(name, (size_t)(mark - name)),
                        as_glob) &&
           function_matches(frame->function ? frame->function : "?", mark + 1, as_glob);
}

bool stack_has_frame(const struct stack *stack, const char *name, enum name_match how,
                     stack_answers *known)
{
    if (!stack)
        return false;
    if (stack->id < known->capacity && known->items[stack->id])
        return known->items[stack->id] - 1;
    const struct stack_frame *frame = stack->frame;
    const char *module = frame->module ? frame->module->name : NULL;
    bool has = (how == MATCH_EXACT ? function_is_called(frame->function, module, name)
                                   : frame_matches(frame, name, how == MATCH_GLOB)) ||
               stack_has_frame(stack->caller, name, how, known);
    if (ARRAY_RESERVE(known, (size_t)stack->id + 1))
        known->items[stack->id] = 1 + has;
    return has;
}
