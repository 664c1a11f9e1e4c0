/*
 * Unwinds a live stack, or one that the kernel copied. It allocates nothing, takes no lock, and
 * reads only the tables and the memory that it is given. For a perf sample:
 *
 *     pk_registers_from_perf(&registers, values);
 *     struct pk_unwinder unwinder = {pk_memory_of_copy(stack, registers.value[PK_SP]),
 *                                    find_code, process, cache};
 *     size_t count = pk_unwind(&unwinder, &registers, frames, COUNT_OF(frames), &ending);
 */
#pragma once

#include "unwind/step.h"
#include "unwind/thunks.h"
#include "unwind/trail.h"

/* A range of a process's code. */
struct pk_code {
    uint64_t start; /* find_code is not asked again while addresses stay within these */
    uint64_t end;
    uint64_t bias;
    const struct pk_tables *tables; /* NULL: only frame pointers can help */
    uint32_t file;                  /* the same only for the same tables; the cache's key */
    uint32_t module;                /* copied to the frames */
};

struct pk_frame {
    uint64_t address;
    uint32_t module; /* 0 if find_code found nothing */
    bool is_return;  /* the address follows a call; otherwise the thread was interrupted there */
};

enum pk_ending {
    PK_REACHED_ENTRY,  /* of the process, the thread or the coroutine */
    PK_CUT_UNREADABLE, /* the copy was too short, or the stack is corrupt */
    PK_CUT_NO_RULE,
    PK_CUT_NO_REGISTER, /* a rule needs one that was not given */
    PK_CUT_TOO_DEEP,
};

enum {
    PK_CODE_WINDOW = 8
};

struct pk_unwinder {
    struct pk_memory memory;
    /* *out starts zeroed. False for an address in no known module. */
    bool (*find_code)(void *context, uint64_t address, struct pk_code *out);
    void *context;
    struct pk_step_cache *cache; /* optional */
    struct pk_trail *trail;      /* optional; the caller starts it */
    /* Optional: the instructions at an address that no table covers. */
    bool (*read_code)(void *context, uint64_t address, uint8_t out[PK_CODE_WINDOW]);
    const struct pk_thunk *thunks; /* optional */
};

/* Fills in frames, innermost first, and returns how many. */
size_t pk_unwind(struct pk_unwinder *unwinder, const struct pk_registers *registers,
                 struct pk_frame *frames, size_t capacity, enum pk_ending *ending);
