/* Other threads keep running and may unmap anything, so all memory is read through the kernel. */
#include "sources/verifier/agent/pool/search.h"

#include "runtime/stack_bounds.h"
#include "sources/verifier/agent/pool/pool.h"
#include "wire/maps.h"
#include "wire/syscall.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

enum {
    COPY_SIZE = 64 << 10,
    THREAD_AREA = 4 << 10, /* on each side of the thread pointer */
};

bool search_begin(struct search *search, bool (*follows)(const struct block *block))
{
    *search = (struct search){follows, .page_map = -1};
    search->copy = mmap(NULL, COPY_SIZE + sizeof(struct pk_mapping), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (search->copy != MAP_FAILED &&
        !PK_HAS_ANY(&pk_sandbox()->forbidden, SYS_process_vm_readv, SYS_pread64) && pool_lock())
        return true;
    if (search->copy != MAP_FAILED)
        munmap(search->copy, COPY_SIZE + sizeof(struct pk_mapping));
    verifier_note_gap(PK_GAP_SEARCH);
    return false;
}

void search_end(struct search *search)
{
    for (struct slot slot = {0}; slot_next(&slot);)
        slot.block->is_marked = false;
    queue_deinit(&search->pending);
    pool_unlock();
    if (search->page_map >= 0)
        syscall(SYS_close, search->page_map);
    munmap(search->copy, COPY_SIZE + sizeof(struct pk_mapping));
}

static void mark(struct search *search, struct slot slot)
{
    if (!slot.span || slot.block->is_marked || (search->follows && !search->follows(slot.block)))
        return;
    slot.block->is_marked = true;
    search->has_failed |= !queue_push(&search->pending, slot);
}

/* Passes over pages that are neither in memory nor swapped out: nothing was ever stored there. */
static uintptr_t skip_untouched(const struct search *search, uintptr_t start, uintptr_t end)
{
    const uint64_t present_or_swapped = BIT(63) | BIT(62);
    size_t page = verifier.page_size;
    for (size_t count = 1; search->page_map >= 0 && start + page < end;) {
        uint64_t *entries = (uint64_t *)search->copy;
        long got = PK_SYSCALL(SYS_pread64, search->page_map, entries, count * sizeof *entries,
                              start / page * sizeof *entries);
        if (got <= 0)
            break;
        for (long i = 0; i < got / (long)sizeof *entries; i++, start = (start & -page) + page) {
            if (entries[i] & present_or_swapped)
                return start;
        }
        count = MIN(count * 8, COPY_SIZE / sizeof *entries);
    }
    return start;
}

static void scan(struct search *search, uintptr_t start, uintptr_t end)
{
    start = (start + sizeof start - 1) & -sizeof start;
    while ((start = skip_untouched(search, start, end)) + sizeof start <= end) {
        struct iovec to = {search->copy, MIN(end - start, COPY_SIZE)},
                     from = {(void *)start, to.iov_len};
        ssize_t got = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
        if (got <= 0 && errno != EFAULT) {
            search->has_failed = true;
            return;
        }
        for (ssize_t i = 0; i < got / (ssize_t)sizeof start; i++)
            mark(search, slot_holding(search->copy[i]));
        start = got > 0 ? start + (size_t)got : (start | (verifier.page_size - 1)) + 1;
    }
}

static void follow_marks(struct search *search)
{
    while (search->pending.count) {
        struct slot slot = queue_take_newest(&search->pending);
        scan(search, block_address(slot), block_address(slot) + slot.block->size);
    }
}

void search_from_lost(struct search *search, struct slot slot)
{
    mark(search, slot);
    follow_marks(search);
    slot.block->is_marked = false;
}

void search_runtime_data(struct search *search)
{
    for (uint32_t i = 1; i < verifier.process->module_count && i < PK_VERIFIER_MODULES; i++) {
        const struct pk_verifier_module *module = verifier_module((uint16_t)i);
        if (module->role != PK_MODULE_PROGRAM && module->role != PK_MODULE_AGENT &&
            !module->is_unloaded)
            scan(search, module->data, module->base + module->size);
    }
    uintptr_t thread = (uintptr_t)__builtin_thread_pointer();
    scan(search, thread - THREAD_AREA, thread + THREAD_AREA);
    follow_marks(search);
}

/* Spans may have merged with their neighbours into one mapping. */
static void scan_outside_spans(struct search *search, uintptr_t start, uintptr_t end)
{
    const size_t page = verifier.page_size;
    for (uintptr_t next = start; start < end; start = next) {
        const struct span *span = span_near(start);
        if (span) {
            next = MAX((span->start + span->length + page - 1) & -page, start + page);
            continue;
        }
        bool is_of_traps = traps_stack_holds(start);
        while (next < end && !span_near(next) && traps_stack_holds(next) == is_of_traps)
            next += page;
        if (!is_of_traps || traps_stack_holds((uintptr_t)search))
            scan(search, start, next);
    }
}

static void scan_mapping(struct search *search, const struct pk_mapping *mapping,
                         bool with_own_stack)
{
    uintptr_t start = mapping->start, end = mapping->end, here = (uintptr_t)search;
    if (~mapping->protection & (PROT_READ | PROT_WRITE) || mapping->is_shared ||
        strstr(mapping->path, "/libpikes-verifier.so"))
        return;
    if (here - start < end - start) {
        bool is_first = strstr(mapping->path, "[stack]");
        if (is_first && !with_own_stack)
            return;
        /* From glibc 2.42 a guard is no mapping, and other threads' stacks may be below it. */
        uintptr_t low = is_first ? start : here & -verifier.page_size;
        while (low > start && pk_is_readable(low - sizeof low))
            low -= verifier.page_size;
        scan_outside_spans(search, start, low);
        start = here;
    }
    scan_outside_spans(search, start, end);
}

bool search_all_memory(struct search *search, bool with_own_stack)
{
    struct pk_mapping *mapping = (struct pk_mapping *)((char *)search->copy + COPY_SIZE);
    if (!pk_maps_open(mapping, "/proc/self/maps"))
        return false;
    search->page_map =
        (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    while (pk_maps_next(mapping))
        scan_mapping(search, mapping, with_own_stack);
    pk_maps_close(mapping);
    follow_marks(search);
    return !search->has_failed;
}
