/*
 * The memory that the tool shares with the processes that it verifies, in System V segments: a
 * header, and sparse banks with a slot for each process. The first bank is vast; the tool makes
 * others for processes that cannot attach it under their limit on addresses. A process fills its
 * slot with tables; the tool may read it at any time, treats it as untrusted, and saves and
 * empties it once the process has ended. Both sides come from one release, so unlike the events
 * this layout may change.
 */
#pragma once

#include "sources/verifier/wire/verifier_names.h"
#include "sources/verifier/wire/verifier_tables.h"
#include "sources/verifier/wire/verifier_watch.h"
#include "wire/atomic.h"
#include "wire/owner.h"

#include <errno.h>
#include <stddef.h>
#include <sys/shm.h>

/* Its value is the header's segment id and its nonce, in decimal with a colon between. */
#define PK_VERIFIER_VARIABLE "PIKES_VERIFIER"
#define PK_VERIFIER_MAGIC UINT64_C(0x3276726576736b70)

enum {
    PK_VERIFIER_BANKS = 1024,
    PK_VERIFIER_SLOTS = 1 << 15,
    PK_VERIFIER_ALIGNMENT = 1 << 16, /* of a slot: the largest page size */
    PK_VERIFIER_LEAST_SLOT = 512 << 10,
    PK_VERIFIER_LEAST_BANK = 1 << 20,
    PK_VERIFIER_GAPS = 512,
    PK_VERIFIER_PATTERNS = 32,
    PK_VERIFIER_MODULES = 1 << 14,
    PK_VERIFIER_FINDINGS = 1024, /* and a few more that stop the process */
    PK_VERIFIER_MOST_FINDINGS = PK_VERIFIER_FINDINGS + 64,
    PK_VERIFIER_RELATED = 8,
    PK_VERIFIER_NODES = 1 << 23,
    PK_VERIFIER_BLOCKS = 1 << 20,
    PK_VERIFIER_MAX_LOG = 1 << 20,
    PK_VERIFIER_ARENAS = 16,
    PK_ARENA_MODULES = 8,
};

enum pk_guard_mode {
    PK_GUARD_SAMPLE,
    PK_GUARD_ALL,
    PK_GUARD_NONE,
};

enum pk_guard_method {
    PK_GUARD_BY_MADVISE,
    PK_GUARD_BY_MPROTECT,
};

/* Why a process did not trap the accesses to all of its guarded blocks. */
enum pk_trap_limit {
    PK_TRAPS_UNLIMITED,
    PK_TRAPS_BUDGET,
    PK_TRAPS_THREAD,
    PK_TRAPS_PROGRAM,
    PK_TRAPS_SIGNAL,
    PK_TRAPS_SYSTEM_CALL,
    PK_TRAPS_DEBUGGER,
    PK_TRAPS_SYSTEM,
    PK_TRAP_LIMITS
};

/* These words are stored. */
static inline const char *pk_trap_limit_name(unsigned limit)
{
    static const char *const names[PK_TRAP_LIMITS] = {
        "", "budget", "thread", "program", "signal", "system-call", "debugger", "system"};
    return limit < PK_TRAP_LIMITS ? names[limit] : "";
}

/* What may be made to fail. */
enum pk_fail_calls {
    PK_FAIL_ALLOCATIONS = 1,
    PK_FAIL_IO = 2,
};

/* The tool may change these at any time, and then rings `changed`. 0 turns a limit off. */
struct pk_hang_settings {
    uint32_t completion_ms;
    uint32_t cancel_ms;
    uint32_t force_cancellation;
    uint32_t changed; /* a futex */
};

struct pk_verifier_settings {
    uint32_t checks;   /* enum pk_check */
    uint32_t clock;    /* enum pk_clock */
    uint32_t log_size; /* entries in each ring; a power of two */
    uint32_t module_count;
    char modules[PK_VERIFIER_PATTERNS][256]; /* with none, every module is verified */
    struct pk_hang_settings hang;            /* what each process starts with */
    uint32_t watches_peers;                  /* a wait on a pipe or a socket can be a hang */

    uint32_t guard_mode;
    uint32_t guard_method; /* the first to try */
    uint32_t guard_at_start;
    uint32_t alignment;    /* the least that a guarded block gets */
    uint64_t guard_budget; /* bytes */
    uint64_t trap_budget;  /* nanoseconds, for each process */

    uint64_t seed;
    uint64_t fail_threshold;    /* a probability, times 2^32 */
    uint64_t pending_threshold; /* likewise */
    uint64_t fail_delay;        /* nanoseconds from the start of the run */
    uint64_t fail_skip;         /* calls that pass, at the start of each process */
    uint64_t fail_site;         /* if not 0, only the first call from this site fails */
    uint32_t fail_calls;
    uint32_t tag_count;
    uint32_t tags[PK_VERIFIER_PATTERNS];
    uint32_t is_brief;  /* the tool saves no logs and no blocks */
    uint32_t is_survey; /* nothing fails, and the sites and lost blocks are listed */
};

struct pk_verifier_bank {
    int32_t id;     /* of its segment */
    uint32_t first; /* the number of its first slot */
    uint32_t count;
    uint32_t used; /* no later slot has ever been taken */
    uint64_t slot_size;
};

/* Why a process was not checked, or not wholly. The words are in record/verifier/gaps.c. */
enum pk_gap {
    PK_GAP_NONE,
    PK_GAP_SLOTS,
    PK_GAP_ADDRESSES,
    PK_GAP_ACCESS,
    PK_GAP_STACKS,
    PK_GAP_MODULES,
    PK_GAP_FINDINGS,
    PK_GAP_HELD_LOCKS,
    PK_GAP_LOCK_ORDERS,
    PK_GAP_CYCLES,
    PK_GAP_GATES,
    PK_GAP_REQUESTS,
    PK_GAP_DESCRIPTORS,
    PK_GAP_INTERRUPTED,
    PK_GAP_SEARCH,
    PK_GAPS
};

/* A process takes one by setting `pid`, and then sets `gap`. The tool clears both. */
struct pk_gap_note {
    uint32_t pid;
    uint32_t gap;
    char name[16];
};

struct pk_verifier_header {
    uint64_t magic;
    uint64_t nonce;
    uint64_t tool;      /* an owner word */
    int64_t start;      /* CLOCK_MONOTONIC */
    int64_t start_time; /* the same moment in a trace */
    uint64_t start_ticks;
    char command[2][8192];    /* what reproduces the run: the options, and what follows them */
    uint32_t processes;       /* how many have had a slot */
    uint32_t user;            /* the tool's, who owns the segments */
    uint32_t is_closed;       /* the tool saves nothing more */
    uint32_t seccomp_filters; /* how many the first process started with, plus 1 */
    uint64_t traps_spent;     /* by all the processes */
    struct pk_verifier_settings settings;

    uint64_t largest_bank; /* in bytes, that the tool can make */
    uint64_t wanted_banks; /* bit N: a process waits for a slot in a bank of at most 2^N bytes */
    uint32_t offers;       /* a futex that the tool rings when it has answered */
    uint32_t refusals;     /* how often it could make no bank */
    uint32_t bank_count;
    uint32_t unnamed_gaps; /* for which `gaps` had no room */
    struct pk_verifier_bank banks[PK_VERIFIER_BANKS];
    struct pk_gap_note gaps[PK_VERIFIER_GAPS];
    uint64_t owners[PK_VERIFIER_SLOTS]; /* owner words; 0 if free */
};

struct pk_pool_use {
    uint64_t blocks;
    uint64_t bytes;
    uint64_t peak_blocks;
    uint64_t peak_bytes;
};

/* The peaks are the highest that the other two have been. */
struct pk_pool_change {
    int64_t blocks, bytes, peak_blocks, peak_bytes;
};

static inline void pk_pool_use_change(struct pk_pool_use *use, struct pk_pool_change change)
{
    uint64_t blocks = use->blocks + (uint64_t)change.peak_blocks;
    uint64_t bytes = use->bytes + (uint64_t)change.peak_bytes;
    use->peak_blocks = blocks > use->peak_blocks ? blocks : use->peak_blocks;
    use->peak_bytes = bytes > use->peak_bytes ? bytes : use->peak_bytes;
    use->blocks += (uint64_t)change.blocks;
    use->bytes += (uint64_t)change.bytes;
}

/* What one of the allocator's arenas has counted, and not yet added to the process's totals. */
struct pk_verifier_arena {
    _Alignas(128) uint64_t attempted;
    uint64_t succeeded;
    uint64_t tagged;
    uint64_t logged;              /* ever, in its ring */
    struct pk_pool_change latest; /* all of one module's, and not yet in the two below */
    uint16_t latest_module;
    struct pk_pool_change paged;
    uint16_t modules[PK_ARENA_MODULES]; /* each at the remainder of its number */
    struct pk_pool_change by_module[PK_ARENA_MODULES];
};

struct pk_verifier_statistics {
    uint64_t raises;       /* of a thread's level */
    uint64_t spin_locks;   /* acquired */
    uint64_t synchronized; /* mutexes and read-write locks acquired */
    uint64_t trims;        /* times that the verifier gave a freed block's pages to the system */
    uint64_t attempted;
    uint64_t succeeded;
    uint64_t special;
    uint64_t untagged;
    uint64_t failed;
    uint64_t failed_deliberately;
    uint64_t over_budget; /* blocks that would have had a guard page */
    uint64_t io_failed_deliberately;
    uint64_t delayed_calls; /* that could not fail, because of the delay or of fail_skip */
    uint64_t unlisted_findings;
    /* Blocks for whose whole life a direct read of the next byte on that side would be found. */
    uint64_t exact_start, exact_end;
    struct pk_pool_use paged;
    struct pk_pool_use nonpaged;
};

enum pk_module_role {
    PK_MODULE_PROGRAM, /* the executable or one of its libraries */
    PK_MODULE_RUNTIME, /* libc or libstdc++, whose calls belong to their callers */
    PK_MODULE_LOADER,
    PK_MODULE_AGENT,
};

/* A library that is loaded again at another address is a new module. */
struct pk_verifier_module {
    uint8_t role;
    uint8_t is_verified;
    uint8_t is_unloaded;
    uint8_t build_id_size;
    uint8_t build_id[36];
    uint64_t base;
    uint64_t size;
    uint64_t bias;
    uint64_t data; /* where its last segment starts */
    struct pk_pool_use paged;
    struct pk_pool_use nonpaged;
    char path[1024];
};

enum pk_node_flag {
    PK_NODE_RETURN = 1, /* the address follows a call */
    PK_NODE_CUT = 2,
    PK_NODE_VERIFIED = 4,   /* its owner is */
    PK_NODE_BY_RUNTIME = 8, /* libc or libstdc++ made the call for its owner */
    PK_NODE_BY_LOADER = 16, /* the dynamic loader did */
};

/* A frame and its callers. Nodes and modules are numbered from 1, and a caller's number is lower.
 */
struct pk_verifier_node {
    uint64_t address;
    uint64_t site; /* a hash of the stack that is the same in every run */
    uint32_t number;
    uint32_t caller;
    uint32_t calls; /* how often a failure was considered here */
    uint16_t module;
    uint16_t owner; /* the nearest module that is part of the program, or 0 */
    uint16_t flags;
    union {
        uint16_t guarded; /* how many blocks from here were */
        uint16_t pends;   /* how often forcing a result was considered here */
    };
};

/* An outstanding block, if its address is not 0. */
struct pk_verifier_block {
    uint64_t address;
    uint64_t size;
    uint32_t stack;
    uint32_t tag;
    uint32_t next_free;
    uint16_t module;
    uint8_t is_nonpaged;
};

struct pk_verifier_finding {
    uint64_t key; /* 0 while it is free */
    uint64_t count;
    uint64_t time;
    uint64_t address;
    uint64_t size;
    uint32_t kind;
    uint32_t stack;
    uint32_t tid;
    uint32_t cpu;
    uint32_t tag;
    uint16_t module;
    uint8_t is_ready; /* it has been filled in */
    uint8_t is_fatal; /* the process ended with it */
    struct {
        uint32_t stack;
        char role[60]; /* "" ends the list */
    } related[PK_VERIFIER_RELATED];
    char message[400];
};

/* What the members mean in each log is in verifier_events.h. */
struct pk_log_entry {
    uint64_t sequence; /* its position plus 1; 0 while it is being written */
    uint64_t time;
    uint64_t address;
    uint64_t size;
    uint32_t stack;
    uint32_t tid;
    int32_t detail;
    uint16_t cpu;
    uint16_t action; /* enum pk_log_action */
    char name[16];   /* with no NUL if it is full */
};

enum pk_table {
    PK_TABLE_MODULES,
    PK_TABLE_NODES,
    PK_TABLE_FINDINGS,
    PK_TABLE_TOOL_FINDINGS, /* such as hangs */
    PK_TABLE_CALLS,
    PK_TABLE_REQUESTS,
    PK_TABLE_BLOCKS,
    PK_TABLE_LOGS,                                /* a ring for each, but the pool's is unused */
    PK_TABLE_POOL_LOGS = PK_TABLE_LOGS + PK_LOGS, /* a ring for each arena */
    PK_TABLES = PK_TABLE_POOL_LOGS + PK_VERIFIER_ARENAS
};

/* The start of a slot. The parts of its tables follow, in the order in which they were needed. */
struct pk_verifier_process {
    uint32_t number; /* counts from 1 in the run; 0 until the slot is ready */
    uint32_t pid;
    char name[16];
    uint32_t guard_method;
    uint32_t trap_limit;
    uint32_t module_count; /* this and the next two include the unused number 0 */
    uint32_t node_count;
    uint32_t block_count;
    uint32_t finding_count;
    uint32_t tool_finding_count;
    uint32_t used_arenas; /* a bit for each */
    struct pk_hang_settings hang;
    struct pk_verifier_statistics statistics;
    uint64_t logged[PK_LOGS]; /* ever */
    struct pk_watch watch;

    _Alignas(64) uint64_t used;                /* bytes of the slot */
    uint64_t parts[PK_TABLES][PK_TABLE_PARTS]; /* offsets in it, or 0 */
    struct pk_verifier_arena arenas[PK_VERIFIER_ARENAS];
};

/* A module's use, or with 0 that of the process, from its total and what the arenas have pending.
 */
static inline struct pk_pool_use pk_paged_use(const struct pk_verifier_process *process,
                                              unsigned module, struct pk_pool_use total)
{
    for (unsigned i = 0, place = module % PK_ARENA_MODULES; i < PK_VERIFIER_ARENAS; i++) {
        const struct pk_verifier_arena *arena = &process->arenas[i];
        if (!(process->used_arenas & BIT(i)))
            continue;
        if (!module || arena->modules[place] == module)
            pk_pool_use_change(&total, module ? arena->by_module[place] : arena->paged);
        if (!module || arena->latest_module == module)
            pk_pool_use_change(&total, arena->latest);
    }
    return total;
}

static inline struct pk_table_shape pk_table_shape(enum pk_table table)
{
    switch (table) {
    case PK_TABLE_MODULES:
        return (struct pk_table_shape){sizeof(struct pk_verifier_module), 16};
    case PK_TABLE_NODES:
        return (struct pk_table_shape){sizeof(struct pk_verifier_node), 512};
    case PK_TABLE_FINDINGS:
    case PK_TABLE_TOOL_FINDINGS:
        return (struct pk_table_shape){sizeof(struct pk_verifier_finding), 8};
    case PK_TABLE_CALLS:
    case PK_TABLE_REQUESTS:
        return (struct pk_table_shape){sizeof(struct pk_watched), PK_WATCHED_FIRST};
    case PK_TABLE_BLOCKS:
        return (struct pk_table_shape){sizeof(struct pk_verifier_block), 64};
    default:
        return (struct pk_table_shape){sizeof(struct pk_log_entry), 32};
    }
}

/* The offset of so many unused bytes, or 0. The process and the tool both take them. */
static inline size_t pk_place_take(struct pk_verifier_process *process, size_t slot_size,
                                   size_t size)
{
    for (;;) {
        uint64_t used = LOAD(&process->used);
        if (used < sizeof *process || used % 64 || used > slot_size || size > slot_size - used)
            return 0;
        if (SWAP_IF(&process->used, used, used + size))
            return used;
    }
}

/* The owner word of a slot whose process has ended, or has gone on to another program. */
static inline uint64_t pk_verifier_as_ended(uint64_t owner)
{
    return pk_owner_with_tid(owner, 1);
}

/* The start of a bank holds nothing, since every process keeps its first page mapped. */
static inline size_t pk_verifier_slot_start(struct pk_verifier_bank bank, size_t index)
{
    return PK_VERIFIER_ALIGNMENT + index * bank.slot_size;
}

static inline size_t pk_verifier_bank_size(struct pk_verifier_bank bank)
{
    return pk_verifier_slot_start(bank, bank.count);
}

static inline bool pk_verifier_bank_is_sound(struct pk_verifier_bank bank)
{
    return (uint64_t)bank.first + bank.count <= PK_VERIFIER_SLOTS &&
           bank.slot_size >= PK_VERIFIER_LEAST_SLOT && bank.slot_size <= UINT32_MAX &&
           bank.slot_size % PK_VERIFIER_ALIGNMENT == 0;
}

/* NULL, with errno, unless the segment has that size, and there is room for it. */
static inline void *pk_verifier_attach(int id, size_t size)
{
    struct shmid_ds facts;
    errno = EINVAL;
    if (shmctl(id, IPC_STAT, &facts) != 0 || facts.shm_segsz != size)
        return NULL;
    void *memory = shmat(id, NULL, 0);
    return (intptr_t)memory == -1 ? NULL : memory;
}
