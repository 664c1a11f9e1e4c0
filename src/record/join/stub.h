/*
 * The little code that pikes needs in a process before it has any memory there. It goes in the
 * unused end of a module's last page of code while it is needed. All its data is on the
 * stack of the thread that runs it, so it finishes whether or not pikes is still there.
 */
#pragma once

#include "record/join/image.h"

enum {
    RED_ZONE = 128,
    STUB_MOST_BYTES = 512,
    STUB_STEPS = 16,
    STUB_DATA_SIZE = 320,
    /* Values of `target` below this are numbers of system calls. */
    STUB_FIRST_FUNCTION = 4096,
    STUB_COPY = STUB_FIRST_FUNCTION - 1, /* like memcpy */
    STUB_END = STUB_FIRST_FUNCTION - 2,
};

struct stub_step {
    uint64_t target;
    uint64_t arguments[6];
    uint64_t unless;  /* the address of an int that skips this step if it is not 0; or 0 */
    uint64_t copy_to; /* a second place for the result, or 0 */
    int64_t result;
};

/* It ends where the thread's red zone starts. */
struct stub_frame {
    uint64_t stack_size; /* of a stack that it maps for the steps; 0 for system calls alone */
    uint64_t signal_mask;
    uint64_t last_call[4]; /* a system call that it makes when all else is undone */
    struct stub_step steps[STUB_STEPS];
    uint8_t data[STUB_DATA_SIZE];
    /* If it goes on from that call, it restores the mask and these by itself. */
    uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax, flags, pc;
};

/* At the stack pointer of a thread that finishes a transfer which a stop has cut short. */
struct stub_transfer {
    uint64_t done;
    uint64_t rsi, rdx, pc, sp;
};

/* Addresses in the process. */
struct stub {
    uint64_t run;         /* with the stack pointer at a stub_frame */
    uint64_t transferred; /* follows the system call for a stub_transfer */
    uint64_t end;
    bool is_there;
    bool must_stay; /* since a thread may be in it, now or later */
    uint8_t replaced[STUB_MOST_BYTES];
};

/* Writes it, unless it is there. No thread need be held. */
bool stub_place(const struct process_image *image, struct stub *stub);
/* Puts back what was there, unless it must stay. */
void stub_remove(const struct process_image *image, const struct stub *stub);

/* Chooses its place, and changes nothing. */
pk_error *stub_init(const struct process_image *image, struct stub *out);
