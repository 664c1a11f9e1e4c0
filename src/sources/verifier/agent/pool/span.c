/* Maps spans, and puts guard pages in them: by madvise where the kernel can, else by mprotect. */
#include "sources/verifier/agent/pool/span.h"

#include "runtime/side_call.h"
#include "sources/verifier/agent/traps/gate.h"
#include "wire/mapping.h"

#include <sys/mman.h>
#include <sys/resource.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#define MADV_GUARD_REMOVE 103
#endif

enum {
    LEAST_PLAIN_SPAN = 16 << 10,
    LEAST_GUARDED_SPAN = 128 << 10,
    /* Guard pages use up addresses quickly, and take this fraction of a limit at most. */
    SHARE_OF_ADDRESSES = 32,
    SHARE_OF_LOCKED_MEMORY = 8,
};

struct span *span_list;
size_t span_plain_bytes;

static struct {
    size_t guarded_bytes;
    size_t most_guarded_bytes;
    size_t class_bytes[2][OWN_SPAN]; /* plain and guarded */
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
    return round_up(front_size(span) + span->length, (size_t)getpagesize());
}

static size_t description_size(uint32_t count)
{
    return sizeof(struct span) + count * sizeof(struct block);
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
    spans.class_bytes[span->is_guarded][span->class] += change;
    *(span->is_guarded ? &spans.guarded_bytes : &span_plain_bytes) += change;
}

/* A class grows by half at a time, so that a small program stays small. */
static uint32_t slots_for(size_t stride, uint32_t most, uint16_t class, bool is_guarded)
{
    if (class == OWN_SPAN)
        return 1;
    size_t size = MAX(spans.class_bytes[is_guarded][class] / 2,
                      is_guarded ? LEAST_GUARDED_SPAN : LEAST_PLAIN_SPAN);
    size_t count = MIN(MAX(size / stride, 1), most);
    if (!is_guarded)
        return (uint32_t)count;
    spans.most_guarded_bytes =
        MIN(spans.most_guarded_bytes, verifier_address_limit() / SHARE_OF_ADDRESSES);
    size_t left = spans.most_guarded_bytes - MIN(spans.guarded_bytes, spans.most_guarded_bytes);
    return (uint32_t)MIN(count, left / stride);
}

/* Without MAP_NORESERVE, so that the kernel refuses what it would refuse to libc's malloc. */
static bool map_span(struct span *span)
{
    size_t size = mapping_size(span);
    void *start = pk_map_unlocked(size, 0);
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

static struct span *create(size_t stride, uint32_t count, uint16_t class, bool is_guarded)
{
    count = slots_for(stride, count, class, is_guarded);
    struct span *span = count ? records_take(description_size(count)) : NULL;
    if (!span)
        return NULL;
    *span = (struct span){.stride = stride,
                          .length = stride * count,
                          .count = count,
                          .class = class,
                          .is_guarded = is_guarded,
                          .next = span_list,
                          .link = &span_list};
    if (!map_span(span)) {
        records_give_back(span, description_size(count));
        return NULL;
    }
    span_map_enter(mapping_start(span), mapping_size(span), span);
    count_bytes(span, mapping_size(span));
    if (span_list)
        span_list->link = &span->next;
    /* Another thread may fork at any moment, and its child follows the list. */
    STORE_RELEASE(&span_list, span);
    return span;
}

struct creation {
    size_t stride;
    uint32_t count;
    uint16_t class;
    bool is_guarded;
    struct span *span;
};

static void create_aside(void *argument)
{
    struct creation *new = argument;
    new->span = create(new->stride, new->count, new->class, new->is_guarded);
}

NOINLINE struct span *span_create(size_t stride, uint32_t count, uint16_t class, bool is_guarded)
{
    /* A program at its limit asks with each allocation, so a refusal stands. */
    if (is_guarded && class != OWN_SPAN && spans.guarded_bytes + stride > spans.most_guarded_bytes)
        return NULL;
    struct creation creation = {stride, count, class, is_guarded};
    pk_side_call(create_aside, &creation);
    return creation.span;
}

NOINLINE void span_destroy(struct span *span)
{
    span_map_enter(mapping_start(span), mapping_size(span), NULL);
    count_bytes(span, -mapping_size(span));
    if ((*span->link = span->next))
        span->next->link = span->link;
    PK_SYSCALL(SYS_munmap, mapping_start(span), mapping_size(span));
    records_give_back(span, description_size(span->count));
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

NOINLINE bool span_resize(struct slot slot, size_t room)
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

void spans_hold_back(void)
{
    spans.most_guarded_bytes = spans.guarded_bytes;
}

void spans_recover(void)
{
    for (struct span **link = &span_list; *link; link = &(*link)->next) {
        (*link)->link = link;
        (*link)->is_doomed = false;
    }
    queues_recover();
    records_recover();
}

bool slot_next(struct slot *slot)
{
    struct span *span = slot->span ? slot->span : span_list;
    uint32_t index = slot->span ? (uint32_t)(slot->block - span->blocks) + 1 : 0;
    for (; span && index >= span->used; index = 0)
        span = span->next;
    if (span)
        *slot = slot_at(span, index);
    return span;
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
