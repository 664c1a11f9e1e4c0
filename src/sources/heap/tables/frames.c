/* Knows the allocator's frames, and those of the program's wrappers around it, by their names. */
#include "sources/heap/tables/frames.h"

#include "base/macros.h"
#include "base/text.h"

enum naming {
    NOT_AN_ALLOCATOR,
    AFTER_WORDS,  /* g_try_malloc, but also test_malloc */
    AFTER_LETTERS /* xmalloc, ztrycalloc_usable */
};

/* What may follow the allocator's name in a wrapper's: g_malloc0_n, av_mallocz, malloc.part.0. */
static bool is_variant(const char *rest)
{
    static const char *const words[] = {"_usable", "_internal", "_aligned", "_n", "z"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        rest += strspn(rest, "0123456789");
        rest += starts_with(rest, words[i]) ? strlen(words[i]) : 0;
    }
    return !*rest || strchr(".(@", *rest);
}

static enum naming naming_of(const char *function)
{
    enum {
        MOST_LETTERS = 4
    };
    static const char *const names[] = {"malloc", "calloc",  "realloc", "zalloc",
                                        "strdup", "strndup", "memdup",  "mem_alloc"};
    /* Functions that share a name are followed by their parameters or their file. */
    struct bytes plain = function_plain_name(function ?: "");
    const char *end = (const char *)plain.data + plain.size;
    for (size_t i = 0; function && i < COUNT_OF(names); i++) {
        const char *found = strstr(function, names[i]);
        if (!found || found >= end || !is_variant(found + strlen(names[i])))
            continue;
        /* A namespace or a class is not part of the name. */
        const char *start = found;
        while (start > (const char *)plain.data && start[-1] != ':')
            start--;
        size_t before = (size_t)(found - start);
        bool is_glued = before <= MOST_LETTERS && !memchr(start, '_', before);
        return is_glued ? AFTER_LETTERS : AFTER_WORDS;
    }
    return NOT_AN_ALLOCATOR;
}

/* A function that only its own file calls may have such a name for another reason. */
static bool serves_others(const struct stack *at)
{
    const struct stack_frame *frame = at->frame, *caller = at->caller->frame;
    if (frame->module != caller->module)
        return true;
    /* Without lines, the names that a library still has are mostly those that it exports. */
    return frame->file ? frame->file != caller->file : strstr(caller->module->name, ".so") != NULL;
}

const struct stack *stack_below_allocator(const struct stack *stack)
{
    stack = stack_below_new(stack);
    for (const struct stack *at = stack; at && at->caller; at = at->caller) {
        if (frame_is_standard(at->frame))
            continue;
        enum naming naming = naming_of(at->frame->function);
        const struct stack_frame *caller = at->caller->frame;
        if (naming == NOT_AN_ALLOCATOR || !caller->module || frame_is_standard(caller))
            break;
        if (naming == AFTER_LETTERS || serves_others(at))
            stack = at->caller;
    }
    return stack;
}

const struct stack *stack_below_new(const struct stack *stack)
{
    while (stack && stack->caller && starts_with(stack->frame->function, "operator new"))
        stack = stack->caller;
    return stack;
}
