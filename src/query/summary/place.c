/* Prefers code with a source line, then any named code outside the standard libraries. */
#include "query/summary/place.h"

#include "base/glob.h"
#include "query/own_frames.h"

bool frame_is_named(const struct stack_frame *frame, const char *const *patterns)
{
    return frame && frame->function &&
           glob_matches_any(patterns, function_plain_name(frame->function));
}

/* A stripped file's functions are known only by where they start, as in "gzip+0x4520". */
static bool has_name(const struct stack_frame *frame)
{
    return frame->function && !strstr(frame->function, "+0x");
}

static bool is_user_code(const struct stack_frame *frame)
{
    return frame->module && !(frame->flags & FRAME_KERNEL) && frame->module->kind != MODULE_VDSO;
}

static bool is_own(const struct stack_frame *frame)
{
    static const char *const runtimes[] = {"_start",     "runtime.*",    "runtime/*", "syscall.*",
                                           "internal/*", "os.(*File).*", NULL};
    return is_user_code(frame) && !frame_is_standard(frame) && !frame_is_named(frame, runtimes);
}

/* It has lines only because its debug information is installed. */
static bool is_system_library(const struct stack_frame *frame)
{
    static const char *const paths[] = {"/usr/lib*/lib*.so*", "/lib*/lib*.so*", NULL};
    return glob_matches_any(paths, bytes_of_string(frame->module->path));
}

static bool is_wrapper(const struct stack_frame *frame)
{
    static const char *const names[] = {
        "sleep",  "?sleep",   "*_[mu]sleep", "sleep_?s",    "sleep_for",  "sleep_sec*",
        "nap",    "nap_?s",   "delay_?s",    "pause_?s",    "wait_?s",    "lock",
        "unlock", "*::lock",  "*::unlock",   "*mutex_lock", "*_unlock",   "xread",
        "xwrite", "read_all", "write_all",   "read_full",   "write_full", NULL};
    return frame_is_named(frame, names);
}

/* A thread's closure only passes on to the function that the user thinks of as its first. */
static bool is_closure(const struct stack_frame *frame)
{
    return frame->function &&
           (strstr(frame->function, "operator()") || strstr(frame->function, "{closure"));
}

static const struct stack *find_own(const struct stack *stack, bool skips_wrappers)
{
    const struct stack *named = NULL;
    for (; stack; stack = stack->caller) {
        const struct stack_frame *frame = stack->frame;
        if (!has_name(frame) || !is_own(frame) || (skips_wrappers && is_wrapper(frame)))
            continue;
        if (frame->file && !is_system_library(frame))
            return stack;
        named = named ?: stack;
    }
    return named;
}

/* The outermost frame is the program's entry point, which has no name in a stripped file. */
static const struct stack *find_caller(const struct stack *own)
{
    for (const struct stack *at = own->caller; at && at->caller; at = at->caller) {
        if (is_own(at->frame) && at->frame->function != own->frame->function &&
            !is_closure(at->frame))
            return at;
    }
    return NULL;
}

struct place place_of(const struct stack *stack, bool skips_wrappers)
{
    const struct stack *own = find_own(stack, skips_wrappers);
    struct place place = {.is_innermost = true};
    for (const struct stack *at = stack; at != own; at = at->caller) {
        if (!is_user_code(at->frame))
            continue;
        place.is_innermost = false;
        place.callee = has_name(at->frame) ? at->frame->function : NULL;
        if (!has_name(at->frame) && is_own(at->frame) && at->caller)
            place.module = place.module ?: at->frame->module->name;
    }
    if (!own)
        return (struct place){.module = place.module};
    const struct stack *caller = find_caller(own);
    place.frame = own->frame;
    place.caller = caller && has_name(caller->frame) ? caller->frame : NULL;
    place.is_top = !caller && !stack->is_cut;
    place.is_just_below_top = caller && !find_caller(caller) && !stack->is_cut;
    return place;
}

void append_frame_words(struct buffer *out, const struct stack_frame *frame)
{
    buffer_append_string(out, function_bare_name(frame->function, (char[BARE_NAME_SIZE]){0}));
    if (!frame->file || !frame->line)
        return;
    const char *slash = strrchr(frame->file, '/'), *backslash = strrchr(frame->file, '\\');
    const char *last = slash ?: backslash;
    buffer_printf(out, " (%s:%u)", last ? last + 1 : frame->file, frame->line);
}
