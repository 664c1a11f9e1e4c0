/* Maps spans, and puts guard pages in them: by madvise where the kernel can, else by mprotect. */
#include "sources/verifier/agent/pool/span.h"

#include "base/linux.h"
#include "runtime/side_call.h"
#include "sources/verifier/agent/traps/gate.h"
#include "wire/mapping.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum {
    /* Guard pages use up addresses quickly, and take this fraction of a limit at most. */
    SHARE_OF_ADDRESSES = 32,
    SHARE_OF_LOCKED_MEMORY = 8,
};

size_t span_plain_bytes;

static struct {
    size_t guarded_bytes;
    size_t most_guarded_bytes;
} spans = {.most_guarded_bytes = SIZE_MAX};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) & -unit;
}

static size_t front_size(const struct span *span)
{
    return span->is_guarded ? verifier.page_size : 0;
}

static uintptr_t mapping_start(const struct span *span)
{
    return span->start - front_size(span);
}

/* The first blocks may be asked for before the verifier knows the size of a page. */
static size_t mapping_size(const struct span *span)
{
    if (span->is_huge)
        return HUGE_PAGE;
    return round_up(front_size(span) + span->length, (size_t)getpagesize());
}

/* Of pages whose content does not matter. A sandbox may forbid mprotect. */
static bool protect(uintptr_t start, size_t size, int protection)
{
    if (!pk_is_sandboxed())
        return GATE_SYSCALL(SYS_mprotect, start, size, protection) == 0;
    return !size || !pk_syscall_failed(PK_SYSCALL(SYS_mmap, start, size, protection,
                                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1));
}

/* After mlockall, guard pages count against the limit on locked memory. */
static void notice_locking(uintptr_t start)
{
    struct rlimit limit = {0};
    if (PK_SYSCALL(SYS_madvise, start, verifier.page_size, MADV_DONTNEED) == 0)
        return;
    if (!pk_is_sandboxed())
        getrlimit(RLIMIT_MEMLOCK, &limit);
    spans.most_guarded_bytes =
        MIN(spans.most_guarded_bytes, limit.rlim_cur / SHARE_OF_LOCKED_MEMORY);
}

/* For one large block mprotect is as good, and needs no page tables. */
static bool guard_all(struct span *span)
{
    uintptr_t start = mapping_start(span);
    if (span->class != OWN_SPAN && verifier.settings.guard_method == PK_GUARD_BY_MADVISE) {
        long result = PK_SYSCALL(SYS_madvise, start, mapping_size(span), MADV_GUARD_INSTALL);
        if (result == 0 || result == -ENOMEM)
            return result == 0;
        verifier.settings.guard_method = verifier.process->guard_method = PK_GUARD_BY_MPROTECT;
    }
    if (span->class != OWN_SPAN)
        notice_locking(start);
    span->is_by_mprotect = true;
    return protect(start, mapping_size(span), PROT_NONE);
}

static void count_bytes(const struct span *span, size_t change)
{
    if (span->class == OWN_SPAN)
        return;
    *(span->is_guarded ? &spans.guarded_bytes : &span_plain_bytes) += change;
}

static uint32_t slots_allowed(const struct span_shape *shape)
{
    if (!shape->is_guarded || shape->class == OWN_SPAN)
        return shape->count;
    spans.most_guarded_bytes =
        MIN(spans.most_guarded_bytes, verifier_address_limit() / SHARE_OF_ADDRESSES);
    size_t left = spans.most_guarded_bytes - MIN(spans.guarded_bytes, spans.most_guarded_bytes);
    return (uint32_t)MIN(shape->count, left / shape->stride);
}

/* Without MAP_NORESERVE, so that the kernel refuses what it would refuse to libc's malloc. */
static bool map_span(struct span *span)
{
    size_t size = mapping_size(span);
    void *start = span->is_huge ? map_huge(size) : pk_map_unlocked(size, 0);
    if (!start)
        return false;
    /* It keeps spans apart from the program's mappings, so that mlockall can pass them over. */
    PK_SYSCALL(SYS_madvise, start, size, MADV_RANDOM);
    span->start = (uintptr_t)start + front_size(span);
    if (span_map_reserve(size) && (!span->is_guarded || guard_all(span)))
        return true;
    PK_SYSCALL(SYS_munmap, start, size);
    return false;
}

static void give_back_records(struct span *span)
{
    span->length = 0;
    if (span->blocks)
        records_give_back(span->blocks, span->count * sizeof *span->blocks);
    records_give_back(span, sizeof *span);
}

static struct span *create(const struct span_shape *shape)
{
    uint32_t count = slots_allowed(shape);
    struct span *span = count ? records_take(sizeof *span) : NULL;
    if (!span)
        return NULL;
    size_t records = count * sizeof *span->blocks;
    *span = (struct span){.length = shape->stride * count,
                          .reciprocal = count > 1 ? UINT64_MAX / shape->stride + 1 : 0,
                          .stride = shape->stride,
                          .blocks = (shape->is_huge ? records_take_huge : records_take)(records),
                          .count = count,
                          .class = shape->class,
                          .arena = shape->arena,
                          .is_guarded = shape->is_guarded,
                          .is_huge = shape->is_huge};
    if (!span->blocks || !map_span(span)) {
        give_back_records(span);
        return NULL;
    }
    span_map_enter(mapping_start(span), mapping_size(span), span);
    count_bytes(span, mapping_size(span));
    return span;
}

struct creation {
    struct span_shape shape;
    struct span *span;
};

static void create_aside(void *argument)
{
    struct creation *new = argument;
    new->span = create(&new->shape);
}

NOINLINE struct span *span_create(struct span_shape shape, struct span **list)
{
    struct creation creation = {shape};
    spans_lock();
    /* A program at its limit asks with each allocation, so a refusal stands. */
    if (!shape.is_guarded || shape.class == OWN_SPAN ||
        spans.guarded_bytes + shape.stride <= spans.most_guarded_bytes)
        pk_side_call(create_aside, &creation);
    spans_unlock();
    struct span *span = creation.span;
    if (!span)
        return NULL;
    span->link = list;
    if ((span->next = *list))
        span->next->link = &span->next;
    /* Another thread may fork at any moment, and its child follows the list. */
    STORE_RELEASE(list, span);
    return span;
}

NOINLINE void span_destroy(struct span *span)
{
    uintptr_t start = mapping_start(span);
    size_t size = mapping_size(span);
    if ((*span->link = span->next))
        span->next->link = span->link;
    spans_lock();
    span_map_enter(start, size, NULL);
    count_bytes(span, -size);
    give_back_records(span);
    spans_unlock();
    PK_SYSCALL(SYS_munmap, start, size);
}

/* The kernel moves only pages that all have one protection. */
static void set_guards(const struct span *span, uint32_t offset, int protection)
{
    uintptr_t start = mapping_start(span), page = verifier.page_size;
    if (!span->is_guarded)
        return;
    protect(start, ((span->start + offset) & -page) - start, protection);
    protect(span->start + span->stride - page, page, protection);
}

static bool resize(struct slot slot, size_t room)
{
    struct span *span = slot.span;
    size_t size = mapping_size(span), front = front_size(span);
    size_t stride = round_up(room, verifier.page_size) + front;
    if (front + stride == size) {
        span->stride = span->length = stride;
        return true;
    }
    if (pk_is_forbidden(SYS_mremap) || !span_map_reserve(front + stride))
        return false;
    set_guards(span, slot.block->offset, PROT_READ | PROT_WRITE);
    span_map_enter(mapping_start(span), size, NULL);
    long start = PK_SYSCALL(SYS_mremap, mapping_start(span), size, front + stride, MREMAP_MAYMOVE);
    if (!pk_syscall_failed(start)) {
        span->start = (uintptr_t)start + front;
        span->stride = span->length = stride;
    }
    span_map_enter(mapping_start(span), mapping_size(span), span);
    set_guards(span, slot.block->offset, PROT_NONE);
    return !pk_syscall_failed(start);
}

NOINLINE bool span_resize(struct slot slot, size_t room)
{
    spans_lock();
    bool is_done = resize(slot, room);
    spans_unlock();
    return is_done;
}

void spans_hold_back(void)
{
    spans_lock();
    spans.most_guarded_bytes = spans.guarded_bytes;
    spans_unlock();
}

void spans_recover(struct span **list)
{
    for (struct span **link = list; *link; link = &(*link)->next) {
        (*link)->link = link;
        (*link)->is_doomed = false;
    }
}

struct pages {
    void *start;
    size_t size;
};

static struct pages pages_of(struct slot slot)
{
    uintptr_t address = block_address(slot), start = address & -verifier.page_size;
    size_t size = round_up(address + slot.block->size, verifier.page_size) - start;
    return (struct pages){(void *)start, size + (slot.block->is_aged ? verifier.page_size : 0)};
}

static bool open_pages(const struct span *span, uintptr_t start, size_t size)
{
    if (span->is_by_mprotect)
        return protect(start, size, PROT_READ | PROT_WRITE);
    return GATE_SYSCALL(SYS_madvise, start, size, MADV_GUARD_REMOVE) == 0;
}

bool span_open(struct slot slot)
{
    struct pages pages = pages_of(slot);
    return open_pages(slot.span, (uintptr_t)pages.start, pages.size);
}

bool span_open_guard(struct slot slot)
{
    return open_pages(slot.span, slot_start(slot) + verifier.page_size, verifier.page_size);
}

void span_close(struct slot slot)
{
    struct pages pages = pages_of(slot);
    int advice = slot.span->is_by_mprotect ? MADV_DONTNEED : MADV_GUARD_INSTALL;
    /* Neither works on locked pages, and the next block here counts on finding zeros. */
    if (GATE_SYSCALL(SYS_madvise, pages.start, pages.size, advice) != 0 &&
        (pk_is_sandboxed() || syscall(SYS_munlock, pages.start, pages.size) != 0 ||
         madvise(pages.start, pages.size, advice) != 0))
        __builtin_memset(pages.start, 0, pages.size);
    if (slot.span->is_by_mprotect)
        protect((uintptr_t)pages.start, pages.size, PROT_NONE);
}
