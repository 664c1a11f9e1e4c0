/*
 * Stacks as every reader delivers them. All that a reader gives here stays for as long as it is
 * open, and exists once: equal stacks, frames, modules and strings have equal addresses.
 */
#pragma once

#include "base/bytes.h"

/* The numbers are stored in traces. */
enum module_kind {
    MODULE_ELF = 0,
    MODULE_PE = 1,
    MODULE_KERNEL = 2, /* Linux, or one of its modules */
    MODULE_VDSO = 3,
    MODULE_JIT = 4, /* code that a process made */
    MODULE_KINDS
};

/* An executable or library at one place in a process. */
struct code_module {
    const char *name; /* the last part of the path */
    const char *path;
    uint64_t base;
    uint64_t size;
    uint64_t bias;          /* an address less this is the file's own: an ELF address or an RVA */
    struct bytes build_id;  /* GNU's, or a PDB's GUID and age; or empty */
    const char *debug_name; /* the path of a PDB or a jitdump file, or NULL */
    /* Tells builds apart without a build id: a PE's or a file's time, or jit_code_version; or 0. */
    uint64_t stamp;
    uint32_t pid; /* whose it is, if it is MODULE_JIT; else 0 */
    enum module_kind kind;
};

/* All but FRAME_INLINED are stored in traces. */
enum frame_flag {
    FRAME_RETURN = 1, /* the address is the one after a call, so the one before it is named */
    FRAME_KERNEL = 2,
    FRAME_CUT = 4,     /* no code: the outermost frame of a stack that could not be finished */
    FRAME_INLINED = 8, /* its code is part of its caller's, which has the same address */
};

#define CUT_FRAME_NAME "[incomplete]"

struct stack_frame {
    uint64_t address;
    const struct code_module *module; /* this and the strings are NULL if unknown */
    const char *function;
    const char *file;
    const char *section;
    uint32_t line; /* 0 if unknown */
    uint32_t into; /* as in code_names */
    uint32_t flags;
    uint32_t id; /* counts from 1 in each reader */
};

/*
 * The address in its module's own terms, which does not change from run to run: the one that
 * addr2line takes. The kernel's parts have no file here, so theirs counts from their start.
 */
static inline uint64_t frame_offset(const struct stack_frame *frame)
{
    const struct code_module *module = frame->module;
    if (!module)
        return frame->address;
    return frame->address - (module->kind == MODULE_KERNEL ? module->base : module->bias);
}

enum {
    STACK_MAX_DEPTH = 4096 /* a deeper stack keeps its inner part, and is cut */
};

/* A node in a tree of calls: the innermost frame, and the stack of its caller. */
struct stack {
    const struct stack *caller; /* NULL at the outermost frame */
    const struct stack_frame *frame;
    uint32_t id;    /* counts from 1 in each reader; a caller's is lower */
    uint16_t depth; /* in frames, this one included */
    bool is_cut;    /* its outermost frame is FRAME_CUT */
};

static inline size_t stack_depth(const struct stack *stack)
{
    return stack ? stack->depth : 0;
}

/* How many frames come before this one, from the innermost. */
static inline size_t stack_index_of(const struct stack *stack, const struct stack_frame *frame)
{
    size_t index = 0;
    for (; stack && stack->frame != frame; stack = stack->caller)
        index++;
    return index;
}

/* The function that an address is in, or one that is inlined there. Unknowns are NULL and 0. */
struct code_place {
    const char *function;
    const char *file;
    uint32_t line;
};

enum {
    CODE_MAX_PLACES = 255
};

/* What symbols say of one address. */
struct code_names {
    const char *section;             /* or NULL */
    const struct code_place *places; /* innermost first; all but the last are inlined */
    size_t count;                    /* 0 if the function is unknown */
    uint32_t into; /* which byte of the last function's symbol is named, from 1; 0 if unknown */
};
