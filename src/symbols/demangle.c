/* Demangles with libiberty, within bounds on stack and time. */
#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    MANGLED_LIMIT = 4096 /* the demangler takes up to 100 bytes of stack for each byte */
};

struct demangled {
    struct buffer *out;
    size_t room;
    jmp_buf when_full;
};

/* Back-references let a short symbol stand for terabytes, and libiberty has no way to stop. */
static void take_piece(const char *piece, size_t size, void *context)
{
    struct demangled *name = context;
    buffer_append(name->out, piece, MIN(size, name->room));
    if (size > name->room)
        longjmp(name->when_full, 1);
    name->room -= size;
}

typedef int demangler(const char *symbol, int options, demangle_callbackref take, void *context);

static bool try_demangler(demangler *run, int options, const char *symbol, struct buffer *out)
{
    size_t start = out->size;
    struct demangled name = {out, FUNCTION_NAME_LIMIT};
    if (setjmp(name.when_full)) {
        buffer_append_string(out, "...");
        return true;
    }
    if (run(symbol, options, take_piece, &name))
        return true;
    out->size = start;
    return false;
}

static bool try_demangling(const char *symbol, size_t size, int options, struct buffer *out)
{
    char copy[MANGLED_LIMIT];
    if (size >= sizeof copy || symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return false;
    memcpy(copy, symbol, size);
    copy[size] = 0;
    /* Rust's older symbols are valid C++ too, but would keep their hash and escapes. */
    return try_demangler(rust_demangle_callback, DMGL_NO_OPTS, copy, out) ||
           try_demangler(cplus_demangle_v3_callback, options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                         copy, out);
}

/* Whether the text, which follows a dot, marks a part or a specialized copy of a function. */
static bool marks_copy(const char *text)
{
    static const char *const marks[] = {"cold",       "part", "isra",   "constprop",  "lto_priv",
                                        "localalias", "llvm", "__uniq", "specialized"};
    size_t size = strcspn(text, ".@");
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (bytes_equal(bytes_of(text, size), bytes_of_string(marks[i])))
            return true;
    return false;
}

static size_t size_without_suffixes(const char *symbol)
{
    /* Go's names have dots and versions of their own, in a package's path. */
    if (strchr(symbol, '/'))
        return strlen(symbol);
    size_t size = strcspn(symbol, ".@");
    while (symbol[size] == '.' && !marks_copy(symbol + size + 1))
        size += 1 + strcspn(symbol + size + 1, ".@");
    return size ? size : strlen(symbol);
}

static void append_symbol(struct buffer *out, const char *symbol, int options)
{
    size_t size = size_without_suffixes(symbol);
    if (try_demangling(symbol, size, options, out))
        return;
    buffer_append(out, symbol, MIN(size, (size_t)FUNCTION_NAME_LIMIT));
    if (size > FUNCTION_NAME_LIMIT)
        buffer_append_string(out, "...");
}

void demangle_append(struct buffer *out, const char *symbol)
{
    append_symbol(out, symbol, DMGL_NO_OPTS);
}

void demangle_append_with_parameters(struct buffer *out, const char *symbol)
{
    append_symbol(out, symbol, DMGL_PARAMS | DMGL_RET_DROP);
}
