/* Judges a frame by its module, its source file or, where it has none, its function. */
#include "query/own_frames.h"

#include "base/glob.h"
#include "base/text.h"

struct bytes function_plain_name(const char *function)
{
    const char *start = function, *at = function;
    for (int depth = 0; *at; at++) {
        if (!depth && starts_with(at, "operator") && (at == start || at[-1] == ':')) {
            at += strlen("operator");
            at += starts_with(at, "()") ? 2 : strcspn(at, "(");
            break;
        }
        if (!depth && (*at == '@' || (*at == '(' && !starts_with(at, "(anonymous"))))
            break;
        depth += (strchr("<({[", *at) != NULL) - (depth && strchr(">)}]", *at));
        if (!depth && *at == ' ' && at[1] && at[1] != '(')
            start = at + 1;
    }
    while (at > start && at[-1] == ' ')
        at--;
    return bytes_of(start, (size_t)(at - start));
}

const char *function_bare_name(const char *function, char room[BARE_NAME_SIZE])
{
    static const char less[] = "operator<";
    struct bytes name = function_plain_name(function ?: "");
    const char *start = (const char *)name.data, *sign_end = start;
    size_t size = 0, depth = 0;
    for (const char *at = start; at < start + name.size && size + 1 < BARE_NAME_SIZE; at++) {
        if (!depth && starts_with(at, less))
            sign_end = at + strlen(less) + strspn(at + strlen(less), "<=>");
        /* Rust's "<T as Trait>::f" has no name without its first brackets. */
        if (*at == '<' && at >= sign_end && at > start) {
            size -= !depth && at[-1] == ' ';
            depth++;
        } else if (depth) {
            depth -= *at == '>';
        } else {
            room[size++] = *at;
        }
    }
    room[size] = 0;
    return room;
}

bool source_is_standard(const char *file)
{
    static const char *const files[] = {"*/include/c++/*",
                                        "*/include/bits/*",
                                        "*/include/*-linux-*/bits/*",
                                        "*/libstdc++-v3/*",
                                        "/rustc/*",
                                        "/rust/deps/*",
                                        "*/rustlib/src/rust/*",
                                        "*/include/pikes/*",
                                        "*pikes/verifier.h",
                                        NULL};
    return file && glob_matches_any(files, bytes_of_string(file));
}

bool frame_is_standard(const struct stack_frame *frame)
{
    static const char *const modules[] = {
        "libc.so*",  "libc-[0-9]*",     "ld-*.so*",   "libstdc++*", "libc++*", "libstd-*.so",
        "libpikes*", "libpthread[.-]*", "libdl[.-]*", "librt[.-]*", NULL};
    static const char *const functions[] = {"std::*",          "__gnu_cxx::*",
                                            "operator new*",   "operator delete*",
                                            "alloc::alloc::*", "alloc::raw_vec::*",
                                            "<alloc::*",       "<core::*",
                                            "<std::*",         NULL};
    /* Rust's compiler makes these, and may give them a line of the crate that it is building. */
    static const char *const shims[] = {"__rust_*", "__rustc*::*", "__rdl_*", NULL};
    if (frame->module && glob_matches_any(modules, bytes_of_string(frame->module->name)))
        return true;
    struct bytes name = function_plain_name(frame->function ?: "");
    return glob_matches_any(shims, name) ||
           (frame->file ? source_is_standard(frame->file) : glob_matches_any(functions, name));
}

static bool is_among(const struct stack_frame *frame, const struct stack_frame **frames,
                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (frames[i]->function == frame->function && frames[i]->module == frame->module &&
            (frame->function || frames[i]->address == frame->address))
            return true;
    }
    return false;
}

size_t stack_own_frames(const struct stack *stack, const struct stack_frame **out, size_t most)
{
    size_t count = 0;
    for (const struct stack *at = stack; at && count < most; at = at->caller) {
        const struct stack_frame *frame = at->frame;
        if ((!frame->module && !frame->function) || is_among(frame, out, count) ||
            frame_is_standard(frame) || starts_with(frame->function, CUT_FRAME_NAME))
            continue;
        out[count++] = frame;
        if (frame->function && strcmp(frame->function, "main") == 0)
            break;
    }
    for (stack = count ? NULL : stack; stack && count < most; stack = stack->caller)
        out[count++] = stack->frame;
    return count;
}

const struct stack_frame *stack_culprit(const struct stack *stack)
{
    const struct stack_frame *without_line = NULL;
    for (const struct stack *at = stack; at; at = at->caller) {
        if (frame_is_standard(at->frame) || !at->frame->module)
            continue;
        if (at->frame->file)
            return at->frame;
        without_line = without_line ? without_line : at->frame;
    }
    return without_line || !stack ? without_line : stack->frame;
}
