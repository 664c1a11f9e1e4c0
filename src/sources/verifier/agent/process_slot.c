/*
 * Finds the tool's memory, takes a slot in it, and maps as much of that slot as is in use.
 *
 * A bank can be attached only whole, and only by the tool's user. But mremap makes a second view of
 * memory that is already mapped, which may reach further. So a process keeps small windows only,
 * and goes on from them also after it has changed its user or its root.
 */
#include "runtime/process_name.h"
#include "runtime/side_call.h"
#include "sources/verifier/agent/core.h"
#include "sources/verifier/agent/sync/sync.h"
#include "wire/mapping.h"
#include "wire/owner.h"
#include "wire/syscall.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    LEAST_WINDOW = 256 << 10,
    MOST_WINDOWS = 64,
    SWEEP_INTERVAL = 256, /* in processes */
    SLOT_WAITS = 100,
    SLOT_WAIT_NS = 100 * 1000 * 1000,
    /* Under a limit on addresses, lists and logs may take this fraction of it. */
    OPTIONAL_SHARE = 32,
};

struct window {
    char *memory;
    size_t offset; /* in the slot */
    size_t size;
};

static struct {
    uint64_t self; /* an owner word */
    char name[16];
    uint32_t gaps; /* a bit for each that has been told */

    struct pk_verifier_bank bank;
    size_t start; /* of the slot, in its bank */
    char *door;   /* the bank's first page, from which a child finds a place of its own */

    struct latch latch; /* for what follows */
    struct window windows[MOST_WINDOWS];
    unsigned window_count;
    uint32_t stuck_tables; /* a bit for each optional one that can grow no more */
} slot;

size_t verifier_address_limit(void)
{
    static size_t known = SIZE_MAX;
    struct rlimit limit;
    if (!pk_is_forbidden(SYS_prlimit64) && getrlimit(RLIMIT_AS, &limit) == 0)
        STORE_RELAXED(&known, limit.rlim_cur);
    return LOAD_RELAXED(&known);
}

void verifier_note_gap(enum pk_gap gap)
{
    struct pk_verifier_header *header = verifier.header;
    if (LOAD_RELAXED(&slot.gaps) & BIT(gap) || SET_BITS(&slot.gaps, BIT(gap)) & BIT(gap))
        return;
    for (struct pk_gap_note *note = header->gaps; note < header->gaps + PK_VERIFIER_GAPS; note++) {
        if (LOAD(&note->pid) || !SWAP_IF(&note->pid, 0, pk_owner_pid(slot.self)))
            continue;
        memcpy(note->name, slot.name, sizeof note->name);
        /* Pairs with the tool's load. */
        STORE_RELEASE(&note->gap, gap);
        return;
    }
    ADD(&header->unnamed_gaps, 1);
}

/* ---- Windows ---- */

static void unmap(char *memory, size_t size)
{
    if (size)
        PK_SYSCALL(SYS_munmap, memory, size);
}

static char *duplicate(char *memory, size_t size)
{
    long copy = PK_SYSCALL(SYS_mremap, memory, 0, size, MREMAP_MAYMOVE);
    return pk_syscall_failed(copy) ? NULL : (char *)copy;
}

/* Maps what lies `distance` after a mapped page. With few addresses left it goes there in steps. */
static char *map_after(char *page, size_t distance, size_t size)
{
    char *from = page;
    for (size_t step = distance; !pk_is_forbidden(SYS_mremap);) {
        step = MIN(step, distance);
        char *wide = duplicate(from, step + size);
        if (!wide && step > LEAST_WINDOW) {
            step = step / 2 & -verifier.page_size;
            continue;
        }
        unmap(from, from == page ? 0 : size);
        if (!wide)
            return NULL;
        unmap(wide, step);
        from = wide + step;
        if (!(distance -= step))
            return from;
    }
    return NULL;
}

/* Keeps only its own part, so that a wild write harms no other process's. `door` may be NULL. */
static char *map_by_attaching(struct pk_verifier_bank bank, size_t offset, size_t size, char **door)
{
    size_t whole = pk_verifier_bank_size(bank), kept = door ? verifier.page_size : 0;
    char *first = pk_verifier_attach(bank.id, whole);
    if (!first)
        return NULL;
    unmap(first + kept, offset - kept);
    unmap(first + offset + size, whole - offset - size);
    if (door)
        *door = first;
    return first + offset;
}

/* Terabytes from all other memory, it would need page tables of its own. */
static char *bring_near(char *memory, size_t size)
{
    char *near = duplicate(memory, size);
    unmap(memory, near ? size : 0);
    return near ? near : memory;
}

/* After mlockall, attaching a bank would make all of it resident. */
static bool are_new_mappings_locked(void)
{
    void *page = pk_region_map(verifier.page_size);
    bool is_locked = !page || madvise(page, verifier.page_size, MADV_DONTNEED) != 0;
    unmap(page, page ? verifier.page_size : 0);
    return is_locked;
}

static char *add_window(char *memory, size_t offset, size_t size)
{
    if (memory) {
        pk_mark_own(memory, size);
        slot.windows[slot.window_count] = (struct window){memory, offset, size};
        /* Another thread may fork at any moment. */
        STORE_RELEASE(&slot.window_count, slot.window_count + 1);
    }
    return memory;
}

/* Each call is for a later part of the slot than the one before. */
static char *view(size_t offset, size_t size)
{
    const struct window *last = &slot.windows[slot.window_count - 1];
    size_t page = verifier.page_size, start = offset & -page;
    if (offset < last->offset || offset + size > slot.bank.slot_size)
        return NULL;
    if (offset + size <= last->offset + last->size)
        return last->memory + (offset - last->offset);
    if (slot.window_count == MOST_WINDOWS)
        return NULL;
    size_t length = MAX((offset + size - start + page - 1) & -page, LEAST_WINDOW);
    length = MIN(length, slot.bank.slot_size - start);
    size_t from = MIN(start - last->offset, last->size - page);
    char *memory = map_after(last->memory + from, start - last->offset - from, length);
    if (!memory && !are_new_mappings_locked())
        memory = map_by_attaching(slot.bank, slot.start + start, length, NULL);
    return add_window(memory, start, length) ? memory + (offset - start) : NULL;
}

/*
 * A call that a signal handler interrupted to fork may still write there, and must not reach the
 * parent's slot.
 */
static void leave_parents_slot(void)
{
    for (unsigned i = 0; i < slot.window_count; i++) {
        const struct window *window = &slot.windows[i];
        if (verifier_thread.interrupted_hooks)
            PK_SYSCALL(SYS_mmap, window->memory, window->size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1);
        else
            unmap(window->memory, window->size);
    }
    memset(verifier.tables, 0, sizeof verifier.tables);
    slot.window_count = slot.stuck_tables = slot.gaps = slot.latch.state = 0;
}

/* ---- Tables ---- */

static bool is_optional(enum pk_table table)
{
    return table == PK_TABLE_BLOCKS || table >= PK_TABLE_LOGS;
}

_Static_assert(PK_TABLES <= 32, "stuck_tables has a bit for each");

static void add_part(enum pk_table table, unsigned part)
{
    struct pk_verifier_process *process = verifier.process;
    size_t size = pk_table_part_size(pk_table_shape(table), part);
    size_t end = LOAD(&process->used) + size;
    if (is_optional(table) && end > LEAST_WINDOW &&
        (end > slot.bank.slot_size / 4 * 3 || end > verifier_address_limit() / OPTIONAL_SHARE))
        return;
    size_t offset = pk_place_take(process, slot.bank.slot_size, size);
    char *memory = offset ? view(offset, size) : NULL;
    if (!memory) {
        SWAP_IF(&process->used, offset + size, offset);
        return;
    }
    /* These pair with the loads of the tool and of table_find. */
    STORE_RELEASE(&process->parts[table][part], offset);
    STORE_RELEASE(&verifier.tables[table].parts[part], memory);
}

struct growth {
    enum pk_table table;
    unsigned part;
};

static void grow(void *argument)
{
    const struct growth *growth = argument;
    char **part = &verifier.tables[growth->table].parts[growth->part];
    latch_enter(&slot.latch);
    if (!*part && slot.window_count)
        add_part(growth->table, growth->part);
    if (!*part && is_optional(growth->table))
        SET_BITS(&slot.stuck_tables, BIT(growth->table));
    latch_exit(&slot.latch);
}

NOINLINE void *verifier_grow(enum pk_table table, uint32_t index)
{
    struct pk_table_shape shape = pk_table_shape(table);
    if (!(LOAD_RELAXED(&slot.stuck_tables) & BIT(table)))
        pk_side_call(grow, &(struct growth){table, pk_table_part_of(shape, index)});
    return table_find(&verifier.tables[table], shape, index);
}

/* ---- Taking a slot ---- */

static struct pk_verifier_header *attach_header(void)
{
    char *at = secure_getenv(PK_VERIFIER_VARIABLE);
    if (!at)
        return NULL;
    struct pk_verifier_header *header =
        pk_verifier_attach((int)strtol(at, &at, 10), sizeof *header);
    if (!header ||
        (header->magic == PK_VERIFIER_MAGIC && *at && header->nonce == strtoull(at + 1, NULL, 10)))
        return header;
    unmap((char *)header, sizeof *header);
    return NULL;
}

/* Any process can write to the header, so a bank's description is copied and then checked. */
static bool read_bank(size_t number, struct pk_verifier_bank *out)
{
    if (number >= MIN(LOAD_ACQUIRE(&verifier.header->bank_count), PK_VERIFIER_BANKS))
        return false;
    *out = verifier.header->banks[number];
    out->used = MIN(out->used, out->count);
    return pk_verifier_bank_is_sound(*out);
}

/* A slot that has this pid was that of the program before an exec, or of a process long gone. */
static void end_earlier_slots(bool looks_for_the_dead)
{
    struct pk_verifier_header *header = verifier.header;
    struct pk_verifier_bank bank;
    for (size_t number = 0; read_bank(number, &bank); number++) {
        for (size_t i = bank.first; i < bank.first + bank.used; i++) {
            uint64_t owner = LOAD_RELAXED(&header->owners[i]);
            if (owner == slot.self || (owner && !pk_owner_tid(owner) && looks_for_the_dead &&
                                       pk_owner_is_dead(owner, slot.self)))
                SWAP_IF(&header->owners[i], owner, pk_verifier_as_ended(owner));
        }
    }
}

static bool map_slot(struct pk_verifier_bank bank, size_t index, bool is_by_door)
{
    size_t start = pk_verifier_slot_start(bank, index), page = verifier.page_size;
    char *door = NULL;
    char *memory = is_by_door ? map_after(slot.door, start, LEAST_WINDOW)
                              : map_by_attaching(bank, start, LEAST_WINDOW, &door);
    if (!memory)
        return false;
    if (door) {
        unmap(slot.door, slot.door ? page : 0);
        slot.door = bring_near(door, page);
    }
    slot.bank = bank;
    slot.start = start;
    verifier.process = (void *)add_window(bring_near(memory, LEAST_WINDOW), 0, LEAST_WINDOW);
    return true;
}

enum outcome {
    TAKEN,
    FULL,
    OUT_OF_REACH,
};

static enum outcome take_in(size_t number, struct pk_verifier_bank bank, bool is_by_door)
{
    struct pk_verifier_header *header = verifier.header;
    for (uint32_t i = 0; i < bank.count; i++) {
        uint64_t *owner = &header->owners[bank.first + i];
        if (LOAD_RELAXED(owner) || !SWAP_IF(owner, 0, slot.self))
            continue;
        uint32_t *used = &header->banks[number].used;
        for (uint32_t seen; (seen = LOAD(used)) <= i && !SWAP_IF(used, seen, i + 1);)
            continue;
        if (map_slot(bank, i, is_by_door))
            return TAKEN;
        STORE(owner, 0);
        return OUT_OF_REACH;
    }
    return FULL;
}

/* Lowers *room, the size of the largest bank to try, when one does not fit. 0 means none will do.
 */
static bool take_free_slot(size_t *room)
{
    struct pk_verifier_bank bank;
    for (size_t number = 0; *room && read_bank(number, &bank); number++) {
        size_t size = pk_verifier_bank_size(bank);
        /* A bank that was made for a far tighter limit would be too narrow. */
        if (size > *room || size < MIN(*room, verifier.header->largest_bank) / 8)
            continue;
        enum outcome outcome = take_in(number, bank, false);
        if (outcome == TAKEN)
            return true;
        if (outcome == OUT_OF_REACH)
            *room = errno == EACCES || errno == EPERM ? 0 : size / 16;
    }
    for (size_t number = 0; slot.door && read_bank(number, &bank); number++) {
        if (bank.id == slot.bank.id)
            return take_in(number, bank, true) == TAKEN;
    }
    return false;
}

/* It waits only if no bank has a slot that it can reach, and only until the tool has made one. */
static enum pk_gap claim_slot(void)
{
    struct pk_verifier_header *header = verifier.header;
    size_t room = verifier_address_limit() / 3;
    for (int waits = 0; waits < SLOT_WAITS; waits++) {
        uint32_t offers = LOAD(&header->offers), refusals = LOAD(&header->refusals);
        if (take_free_slot(&room))
            return PK_GAP_NONE;
        if (room < PK_VERIFIER_LEAST_BANK)
            return room ? PK_GAP_ADDRESSES : PK_GAP_ACCESS;
        if (LOAD(&header->is_closed) || pk_owner_is_dead(header->tool, slot.self))
            break;
        end_earlier_slots(true);
        SET_BITS(&header->wanted_banks, BIT(63 - __builtin_clzl(room)));
        pk_futex_wait(&header->offers, offers, SLOT_WAIT_NS);
        if (LOAD(&header->refusals) != refusals)
            return take_free_slot(&room) ? PK_GAP_NONE : PK_GAP_SLOTS;
    }
    return PK_GAP_SLOTS;
}

/* A child that can see its parent is in the same pid namespace, even where /proc cannot say so. */
static uint64_t find_self(void)
{
    uint32_t parent = pk_owner_pid(slot.self);
    if (!parent || PK_SYSCALL(SYS_getppid) != parent)
        return pk_owner_self();
    return pk_owner_with_pid(slot.self, (uint32_t)getpid());
}

/* Otherwise the first hook could be in a vfork child of its own, whose slot would end at exec. */
static void start_child(void)
{
    if (verifier_enter(ANY_CHECK))
        verifier_leave();
}

void verifier_follow_forks(void)
{
    pthread_atfork(NULL, NULL, start_child);
}

bool verifier_take_slot(void)
{
    if (!verifier.header && !(verifier.header = attach_header()))
        return false;
    memcpy(slot.name, pk_process_name(), strnlen(pk_process_name(), sizeof slot.name - 1));
    slot.self = find_self();
    leave_parents_slot();
    /* The tool cannot see the end of a process in another pid namespace, but its neighbours can. */
    end_earlier_slots(!pk_owner_same_namespace(slot.self, verifier.header->tool) &&
                      !pk_owner_same_namespace(slot.self, 0) &&
                      LOAD(&verifier.header->processes) % SWEEP_INTERVAL == 0);
    enum pk_gap gap = claim_slot();
    if (gap) {
        verifier_note_gap(gap);
        return false;
    }
    verifier.process->pid = pk_owner_pid(slot.self);
    memcpy(verifier.process->name, slot.name, sizeof slot.name);
    verifier.process->used = sizeof *verifier.process;
    /* These lie in the first window, so there is room for a finding whatever happens later. */
    add_part(PK_TABLE_MODULES, 0);
    add_part(PK_TABLE_NODES, 0);
    add_part(PK_TABLE_FINDINGS, 0);
    return true;
}
