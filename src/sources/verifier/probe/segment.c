/* Makes the verifier's shared memory, marked for removal at once, and steps through its slots. */
#include "sources/verifier/probe/segment.h"

#include "base/proc.h"
#include "base/timestamp.h"
#include "record/preload.h"
#include "record/timeline.h"
#include "wire/hash.h"
#include "wire/maps.h"
#include "wire/owner.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

/* Beside its logs. It holds all the stacks that a process can have. */
#define FULL_SLOT ((size_t)512 << 20)
#define AMPLE_SLOT ((size_t)16 << 20)
#define LARGEST_ACCOUNTED_BANK ((size_t)128 << 20)

enum {
    SLOTS_IN_SMALL_BANK = 16,
    SLOTS_FOR_ONE_FAILURE = 256, /* many such runs go on at once */
    MOST_BANKS_AT_A_TIME = 16,
};

void verifier_default_settings(struct pk_verifier_settings *settings)
{
    const double certain = 4294967296.0;
    *settings = (struct pk_verifier_settings){
        .checks = PK_CHECKS_STANDARD,
        .clock = timeline_best_clock(),
        .log_size = 0x4000,
        .hang = {.completion_ms = 10000, .cancel_ms = 5000},
        .alignment = 16,
        .guard_budget = (uint64_t)64 << 20,
        .trap_budget = 100 * (uint64_t)NS_PER_MS,
        .seed = 1,
        .fail_threshold = (uint64_t)(0.06 * certain),
        .pending_threshold = (uint64_t)(0.25 * certain),
        .fail_calls = PK_FAIL_ALLOCATIONS | PK_FAIL_IO,
    };
}

/* NULL, with errno, if it cannot be made. */
static void *create(size_t size, int *id)
{
    *id = shmget(IPC_PRIVATE, size, SHM_NORESERVE | 0600);
    if (*id < 0)
        return NULL;
    void *memory = pk_verifier_attach(*id, size);
    int failure = errno;
    shmctl(*id, IPC_RMID, NULL);
    if (memory) {
        madvise(memory, size, MADV_DONTDUMP);
        madvise(memory, size, MADV_DONTFORK);
    }
    errno = failure;
    return memory;
}

static size_t full_slot_size(const struct segment *segment)
{
    size_t logs = sizeof(struct pk_log_entry) * PK_LOGS * segment->settings.log_size;
    return FULL_SLOT + (logs & -(size_t)PK_VERIFIER_ALIGNMENT);
}

/* A small bank has few slots, and those are smaller than a process could fill. */
static struct pk_verifier_bank plan_bank(const struct segment *segment, size_t size)
{
    const struct bank *last =
        segment->banks.count ? &segment->banks.items[segment->banks.count - 1] : NULL;
    uint32_t first = last ? last->shape.first + last->shape.count : 0;
    size_t room = size - PK_VERIFIER_ALIGNMENT;
    size_t slot_size = MAX(room / SLOTS_IN_SMALL_BANK, MIN(room / 2, AMPLE_SLOT));
    slot_size = MAX(MIN(slot_size, full_slot_size(segment)), PK_VERIFIER_LEAST_SLOT);
    slot_size &= -(size_t)PK_VERIFIER_ALIGNMENT;
    return (struct pk_verifier_bank){.first = first,
                                     .count =
                                         (uint32_t)MIN(room / slot_size, PK_VERIFIER_SLOTS - first),
                                     .slot_size = slot_size};
}

static void detach(struct bank *bank)
{
    if (bank->memory)
        munmap(bank->memory, pk_verifier_bank_size(bank->shape));
    bank->memory = NULL;
}

static void make_way(struct segment *segment)
{
    for (size_t i = 0; segment->is_cramped && i < segment->banks.count; i++)
        detach(&segment->banks.items[i]);
    if (segment->padding)
        munmap(segment->padding, segment->padding_size);
    segment->padding = NULL;
}

static void pad(struct segment *segment, size_t attached)
{
    if (!segment->is_cramped || attached >= segment->largest_bank)
        return;
    segment->padding_size = segment->largest_bank - attached;
    void *memory = mmap(NULL, segment->padding_size, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    segment->padding = memory == MAP_FAILED ? NULL : memory;
}

static void attach_bank(struct segment *segment, struct bank *bank)
{
    make_way(segment);
    size_t size = pk_verifier_bank_size(bank->shape);
    bank->memory = pk_verifier_attach(bank->shape.id, size);
    pad(segment, bank->memory ? size : 0);
    if (!bank->memory)
        return;
    madvise(bank->memory, size, MADV_DONTDUMP);
    madvise(bank->memory, size, MADV_DONTFORK);
}

/* Of at most `size` bytes. */
static bool add_bank(struct segment *segment, size_t size)
{
    struct bank bank = {plan_bank(segment, size)};
    size = pk_verifier_bank_size(bank.shape);
    if (!bank.shape.count || segment->banks.count == PK_VERIFIER_BANKS)
        return false;
    make_way(segment);
    if (!(bank.first_page = create(size, &bank.shape.id))) {
        pad(segment, 0);
        return false;
    }
    size_t page = (size_t)getpagesize();
    munmap(bank.first_page + page, size - page);
    attach_bank(segment, &bank);
    if (!bank.memory || !ARRAY_PUSH(&segment->banks, bank)) {
        detach(&bank);
        munmap(bank.first_page, page);
        return false;
    }
    segment->header->banks[segment->banks.count - 1] = bank.shape;
    /* Pairs with the load in a process's read_bank. */
    STORE_RELEASE(&segment->header->bank_count, (uint32_t)segment->banks.count);
    return true;
}

/* Such a system charges for all of a sparse segment. */
static bool forbids_overcommit(void)
{
    AUTO_BUFFER struct buffer text = {0};
    return *proc_read(&text, "/proc/sys/vm/overcommit_memory") == '2';
}

static size_t address_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

static bool add_first_bank(struct segment *segment)
{
    size_t slots = segment->settings.fail_site ? SLOTS_FOR_ONE_FAILURE : PK_VERIFIER_SLOTS / 2;
    size_t size = PK_VERIFIER_ALIGNMENT + slots * full_slot_size(segment);
    if (forbids_overcommit())
        size = LARGEST_ACCOUNTED_BANK;
    for (size = MIN(size, address_limit() / 8); size >= PK_VERIFIER_LEAST_BANK; size /= 4) {
        segment->header->largest_bank = segment->largest_bank = size;
        if (add_bank(segment, size))
            return true;
    }
    return false;
}

/* The more banks there are, the more are added, so that few processes ever wait. */
void segment_serve(struct segment *segment)
{
    struct pk_verifier_header *header = segment->header;
    uint64_t wanted = EXCHANGE(&header->wanted_banks, 0);
    if (!wanted)
        return;
    size_t count = MIN(segment->banks.count, MOST_BANKS_AT_A_TIME);
    while (wanted) {
        size_t size = BIT(pk_take_bit(&wanted)), added = 0;
        size = MIN(MAX(size, PK_VERIFIER_LEAST_BANK), segment->largest_bank);
        while (added < count && add_bank(segment, size))
            added++;
        if (!added)
            ADD(&header->refusals, 1);
    }
    pk_futex_ring(&header->offers);
}

static void copy_whole(char *to, size_t room, const char *text)
{
    snprintf(to, room, "%s", strlen(text) < room ? text : " ...");
}

pk_error *segment_init(struct segment *segment, const struct pk_verifier_settings *settings,
                       struct reproduction reproduction, int64_t start_time)
{
    *segment = (struct segment){.settings = *settings, .is_cramped = address_limit() != SIZE_MAX};
    struct pk_verifier_header *header = segment->header = create(sizeof *header, &segment->id);
    if (!header || !add_first_bank(segment))
        return error_errno(errno, "cannot make shared memory for the verifier");
    header->magic = PK_VERIFIER_MAGIC;
    header->tool = pk_owner_self();
    header->user = geteuid();
    header->start = clock_now(CLOCK_MONOTONIC);
    header->start_time = start_time;
    header->start_ticks = pk_clock_read(settings->clock);
    header->nonce = pk_hash_word(header->tool, header->start_ticks) | 1;
    header->settings = *settings;
    copy_whole(header->command[0], sizeof header->command[0], reproduction.options);
    copy_whole(header->command[1], sizeof header->command[1], reproduction.program);
    return NULL;
}

void segment_deinit(struct segment *segment)
{
    if (segment->header)
        shmdt(segment->header);
    segment->header = NULL;
    make_way(segment);
    for (size_t i = 0; i < segment->banks.count; i++) {
        struct bank *bank = &segment->banks.items[i];
        detach(bank);
        if (bank->first_page)
            munmap(bank->first_page, (size_t)getpagesize());
    }
    ARRAY_DEINIT(&segment->banks);
}

pk_error *segment_export(const struct segment *segment, struct environment *environment)
{
    char value[48];
    snprintf(value, sizeof value, "%d:%" PRIu64, segment->id, segment->header->nonce);
    TRY(environment_set(environment, PK_VERIFIER_VARIABLE, value));
    static const struct preloaded_agent agent = {.name = "verifier",
                                                 .source = "verifier",
                                                 .library = LIBRARY_VERIFIER,
                                                 .checks_to_the_end = true};
    return preload_add(environment, &agent);
}

static bool attach(struct segment *segment)
{
    const struct pk_verifier_header *header = segment->header =
        pk_verifier_attach(segment->id, sizeof *header);
    if (!header || header->magic != PK_VERIFIER_MAGIC)
        return false;
    segment->settings = header->settings;
    uint32_t log_size = segment->settings.log_size;
    segment->is_cramped = true;
    for (size_t i = 0; i < MIN(LOAD_ACQUIRE(&header->bank_count), PK_VERIFIER_BANKS); i++) {
        struct bank bank = {header->banks[i]};
        if (!pk_verifier_bank_is_sound(bank.shape) || !ARRAY_PUSH(&segment->banks, bank))
            break;
    }
    return log_size && log_size <= PK_VERIFIER_MAX_LOG;
}

static bool next_living_slot(struct segment *segment, struct process_slot *slot)
{
    while (segment_next_slot(segment, slot)) {
        if (process_slot_is_ready(slot) && !segment_slot_has_ended(segment, slot))
            return true;
    }
    return false;
}

/* The tool's own pid stands for the first process that it still verifies. */
static bool find_slot(struct segment *segment, pid_t pid, struct process_slot *slot)
{
    uint32_t first = UINT32_MAX;
    bool is_tool = pk_owner_pid(segment->header->tool) == (uint32_t)pid;
    for (*slot = (struct process_slot){0}; is_tool && next_living_slot(segment, slot);)
        first = MIN(first, slot->process->number);
    for (*slot = (struct process_slot){0}; next_living_slot(segment, slot);) {
        if (is_tool ? slot->process->number == first : pk_owner_pid(slot->owner) == (uint32_t)pid)
            return true;
    }
    return false;
}

pk_error *segment_init_from_process(struct segment *segment, pid_t pid, struct process_slot *slot)
{
    *segment = (struct segment){0};
    if (kill(pid, 0) != 0 && errno == ESRCH)
        return error_new("there is no process %d", pid);
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    if (!pk_maps_open_process(&mapping, pid))
        return error_errno(mapping.failure, "/proc/%d/maps", pid);
    while (pk_maps_next(&mapping)) {
        if (!pk_mapping_is_segment(&mapping))
            continue;
        segment->id = (int)mapping.inode;
        if (attach(segment) && find_slot(segment, pid, slot))
            return NULL;
        segment_deinit(segment);
    }
    return error_new(
        "process %d is not being verified; start it with \"pikes verifier -- COMMAND\"", pid);
}

bool segment_next_slot(struct segment *segment, struct process_slot *slot)
{
    for (; slot->bank < segment->banks.count; slot->bank++, slot->next = 0) {
        struct bank *bank = &segment->banks.items[slot->bank];
        uint32_t used = LOAD(&segment->header->banks[slot->bank].used);
        while (slot->next < MIN(used, bank->shape.count)) {
            size_t start = pk_verifier_slot_start(bank->shape, slot->next);
            if (!(slot->owner = LOAD(&segment->header->owners[bank->shape.first + slot->next++])))
                continue;
            if (!bank->memory)
                attach_bank(segment, bank);
            slot->process = bank->memory ? (void *)(bank->memory + start) : NULL;
            slot->size = bank->shape.slot_size;
            return true;
        }
    }
    return false;
}

bool segment_slot_has_ended(const struct segment *segment, const struct process_slot *slot)
{
    return pk_owner_tid(slot->owner) || pk_owner_is_dead(slot->owner, segment->header->tool);
}

void segment_empty_slot(const struct segment *segment, const struct process_slot *slot)
{
    /* A slot that cannot be emptied stays taken, and is only marked as saved. */
    if (madvise(slot->process, slot->size, MADV_REMOVE) != 0) {
        slot->process->number = 0;
        return;
    }
    uint32_t number = segment->banks.items[slot->bank].shape.first + slot->next - 1;
    STORE(&segment->header->owners[number], 0);
}

void segment_set_hang(const struct process_slot *slot, struct pk_hang_settings hang)
{
    struct pk_hang_settings *to = &slot->process->hang;
    STORE(&to->completion_ms, hang.completion_ms);
    STORE(&to->cancel_ms, hang.cancel_ms);
    STORE(&to->force_cancellation, hang.force_cancellation);
    pk_futex_ring(&to->changed);
}
