/* A jump may cover several instructions, between which no thread must have been stopped. */
#include "record/join/patches.h"

#ifdef __x86_64__

#include "base/bytes.h"
#include "record/join/interrupted.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <time.h>
#include <unistd.h>

enum {
    /* For a signal's handler, which returns to where its thread was interrupted. */
    SEARCHED_STACK = 32 << 10,
    MOST_NUDGES = 4,
    NUDGE_NS = 20 * 1000,
};

static int compare_patches(const void *first, const void *second)
{
    const struct pk_join_patch *a = first, *b = second;
    return COMPARE(a->address, b->address);
}

static bool is_as_expected(const struct process_image *image, const struct pk_join_patch *patch,
                           bool is_in_place)
{
    uint8_t code[PK_JOIN_PATCH_SIZE];
    return patch->size && patch->size <= sizeof code &&
           image_read(image, patch->address, code, patch->size) &&
           memcmp(code, is_in_place ? patch->bytes : patch->original, patch->size) == 0;
}

pk_error *patches_read(const struct process_image *image, const struct pk_join_state *state,
                       bool are_in_place, patch_list *out)
{
    size_t count = MIN(state->patch_count, PK_JOIN_PATCHES);
    TRY_ALLOC(ARRAY_RESERVE(out, count));
    if (count &&
        !image_read(image, (uintptr_t)state->patches, out->items, count * sizeof *out->items))
        return not_now("it has ended");
    out->count = 0;
    uint64_t page = (uint64_t)getpagesize(), copied_page = 0;
    for (size_t i = 0; i < count; i++) {
        struct pk_join_patch patch = out->items[i];
        if (!is_as_expected(image, &patch, are_in_place))
            continue;
        /* The first write copies the page, which is better done before the threads are held. */
        if (!are_in_place && patch.address / page != copied_page)
            image_write(image, patch.address, patch.original, 1);
        copied_page = patch.address / page;
        out->items[out->count++] = patch;
    }
    ARRAY_SORT(out, compare_patches);
    return NULL;
}

static int compare_to_inside(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct pk_join_patch *patch = item;
    return (address >= patch->address + patch->size) - (address <= patch->address);
}

static bool is_inside(const patch_list *patches, uint64_t address)
{
    return patches->count && address > patches->items[0].address &&
           address < patches->items[patches->count - 1].address + PK_JOIN_PATCH_SIZE &&
           bsearch(&address, patches->items, patches->count, sizeof *patches->items,
                   compare_to_inside);
}

static bool is_in_the_way(const struct hold *hold, const patch_list *patches, struct held *thread,
                          bool is_borrowed)
{
    struct user_regs_struct rewound = thread->registers;
    interrupted_rewind(&rewound);
    if (is_inside(patches, rewound.rip))
        return true;
    /* It is blocked in a call that the jump starts with, and now makes that again by the jump. */
    if (is_inside(patches, thread->registers.rip)) {
        if (thread->signal)
            return true;
        rewound.orig_rax = (uint64_t)-1;
        thread->registers = rewound;
        if (!is_borrowed)
            ptrace(PTRACE_SETREGS, thread->tid, NULL, &rewound);
    }
    uint64_t words[SEARCHED_STACK / sizeof(uint64_t)], sp = rewound.rsp & -sizeof *words;
    uint64_t end = image_writable_at(hold->image, sp).end;
    ssize_t size = pread(hold->image->memory, words, MIN(end - sp, sizeof words), (off_t)sp);
    for (size_t i = 0; i < (size_t)MAX(size, 0) / sizeof *words; i++) {
        if (is_inside(patches, words[i]))
            return true;
    }
    return false;
}

pk_error *patches_clear_the_way(struct hold *hold, const patch_list *patches,
                                const struct held *borrowed, int64_t patience)
{
    /* One that runs again may start another, so it is all of them once more. */
    for (int round = 0; round < MOST_NUDGES; round++) {
        TRY(hold_stop_all(hold, patience));
        bool is_clear = true;
        for (size_t i = 0; i < hold->threads.count; i++) {
            struct held *thread = hold->threads.items[i];
            if (thread->state != HELD_STOPPED ||
                !is_in_the_way(hold, patches, thread, thread == borrowed))
                continue;
            is_clear = false;
            if (thread == borrowed)
                round = MOST_NUDGES;
            else
                hold_release(thread);
        }
        if (is_clear)
            return NULL;
        nanosleep(&(struct timespec){0, NUDGE_NS}, NULL);
    }
    return not_now("one of its threads stays in code that pikes must change");
}

pk_error *patches_write(const struct process_image *image, const patch_list *patches,
                        bool are_to_be_in_place)
{
    for (size_t i = 0; i < patches->count; i++) {
        const struct pk_join_patch *patch = &patches->items[i];
        /* Its module may have been unloaded before the threads stopped. */
        if (is_as_expected(image, patch, !are_to_be_in_place) &&
            !image_write(image, patch->address, are_to_be_in_place ? patch->bytes : patch->original,
                         patch->size))
            return error_errno(errno, "its code cannot be changed");
    }
    return NULL;
}

#endif
