/* Turns writes to a counter into AddRefs and Releases. An entry's `count` is the sum of those. */
#include "sources/refs/agent/watch/counter.h"

#include "agent/process/forks.h"
#include "agent/signals.h"
#include "base/bytes.h"
#include "runtime/region.h"
#include "sources/refs/agent/watch/instruction.h"
#include "sources/refs/agent/watch/points.h"
#include "sources/refs/runtime/events.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum {
    IS_WATCHED = PK_REF_OWN_STATES,
    IS_ATOMIC = PK_REF_OWN_STATES << 1,
    USUAL_OFFSET = 8, /* in a GObject, and in the control block of a std::shared_ptr */
    LARGEST_STEP = 64,
    LEANINGS = 1 << 16,
    FIRM_LEANING = 8,
    LISTED_SERIALS = 4
};

/*
 * Takes SIGTRAP for watchpoints. The program keeps its own use of that signal. A blocked trap would
 * come late and from the wrong place, so the signal is never blocked.
 */

/* Called in the thread that wrote to the address, just after the instruction. */
typedef void pk_trap_handler(uintptr_t address, uint64_t tag, const ucontext_t *context);

enum {
    CODE_PERF = 6 /* TRAP_PERF, which glibc's headers lack */
};

static pk_trap_handler *on_watchpoint;

static enum pk_signal_outcome examine(int number, siginfo_t *info, ucontext_t *context,
                                      bool is_fatal)
{
    (void)number, (void)is_fatal;
    if (info->si_code != CODE_PERF)
        return PK_SIGNAL_PASS_ON;
    /* si_perf_data follows si_addr. */
    on_watchpoint((uintptr_t)info->si_addr, load_u64(&info->si_addr + 1), context);
    return PK_SIGNAL_HANDLED;
}

static void pk_trap_take(pk_trap_handler *handler)
{
    on_watchpoint = handler;
    pk_signal_examine(SIGTRAP, examine);
    pk_signal_keep_unblocked(SIGTRAP);
}

enum verdict {
    UNASKED,
    ELSEWHERE,
    AT_SITE
};

static struct memory {
    PK_PIECES(uint8_t, PK_STACK_NODES, 1 << 16) verdicts;
    int8_t leanings[LEANINGS]; /* by stack: whether its instruction has been adding or taking */
} * memory;

static struct pk_ref_class *class;
static size_t offset = USUAL_OFFSET;
static bool has_watched, is_stopped;

/* The addend is gone from its register, and other threads may have written since. */
static int32_t judge_fetch(int32_t before, int32_t now, pk_stack stack)
{
    int8_t *leaning = &memory->leanings[stack % LEANINGS];
    int sum = LOAD_RELAXED(leaning) + COMPARE(now, before);
    STORE_RELAXED(leaning, (int8_t)MAX(MIN(sum, FIRM_LEANING), -FIRM_LEANING));
    /* Compilers fetch only where the result is used, and that is in a Release. */
    return sum > 0 ? 1 : -1;
}

static int64_t find_change(struct pk_ref_object *object, const ucontext_t *context, pk_stack stack)
{
    struct pk_atomic_write write = {PK_WRITE_OTHER};
    if (!pk_is_single_threaded())
        write = pk_atomic_write_before(context);
    if (write.kind != PK_WRITE_OTHER)
        SET_BITS(&object->state, IS_ATOMIC);
    if (write.kind == PK_WRITE_CHANGE)
        return write.value;
    int32_t now;
    if (!pk_ref_is(object, PK_REF_ALIVE) || !pk_count_peek(object->address + offset, &now))
        return -1;
    if (write.kind == PK_WRITE_FETCH)
        return judge_fetch(write.value, now, stack);
    /* The sum lags while another thread is on its way here. */
    int64_t change = (int64_t)now - LOAD(&object->count);
    return pk_ref_is(object, IS_ATOMIC) ? COMPARE(change, 0) : change;
}

static void apply(struct pk_ref_object *object, int64_t change, pk_stack stack)
{
    int step = COMPARE(change, 0);
    /* No count moves so far at once: the memory is being filled, or this is no counter. */
    for (int64_t left = llabs(change); left && left <= LARGEST_STEP; left--)
        pk_ref_write(step > 0 ? REFS_ADDREF : REFS_RELEASE, object, ADD(&object->count, step),
                     stack);
}

static void on_write(uintptr_t address, uint64_t serial, const ucontext_t *context)
{
    struct pk_ref_object *object = pk_ref_find(address - offset, NULL);
    if (!object)
        return;
    /* The trap comes after the write, whose own line is the one to name. */
    ucontext_t inside = *context;
#ifdef __x86_64__
    inside.uc_mcontext.gregs[REG_RIP]--;
#endif
    pk_stack stack = pk_stack_capture_context(&inside);
    if (LOAD(&object->serial) == serial) {
        apply(object, find_change(object, context, stack), stack);
        return;
    }
    /* Another thread has freed the object since this Release, and the address is in use again. */
    struct pk_ref_record record = pk_ref_record(REFS_RELEASE, object, REFS_COUNT_UNKNOWN, stack);
    record.payload.serial = serial;
    pk_ref_event_write(&record);
}

static void open_points(void)
{
    int saved_errno = errno;
    if (!is_stopped && !pk_points_open())
        pk_refs_tell("process %d was refused a hardware watchpoint: %m", getpid());
    errno = saved_errno;
}

bool pk_counters_start(void)
{
    const char *site = secure_getenv(PK_WATCH_SITE_VARIABLE);
    const char *given = secure_getenv(PK_WATCH_OFFSET_VARIABLE);
    if (!site || !pk_refs_socket_find() || !PK_REGION(memory) || !pk_ref_events_start() ||
        !(class = pk_ref_class(site)))
        return false;
    pk_trap_take(on_write);
    if (given && *given)
        offset = strtoul(given, NULL, 10);
    open_points();
    pk_on_every_fork(NULL, open_points);
    return true;
}

void pk_counters_stop(void)
{
    STORE(&is_stopped, true);
    pk_points_close();
}

static bool is_at_site(enum pk_refs_request kind, pk_stack stack)
{
    uint8_t *verdict = PK_ITEM_MAP(memory->verdicts, stack);
    if (!verdict)
        return pk_refs_ask(kind, stack);
    if (LOAD_RELAXED(verdict) == UNASKED)
        STORE_RELAXED(verdict, pk_refs_ask(kind, stack) ? AT_SITE : ELSEWHERE);
    return LOAD_RELAXED(verdict) == AT_SITE;
}

void pk_counter_made(enum pk_refs_request kind, uintptr_t address, size_t size, pk_stack stack)
{
    struct pk_ref_object *object;
    if (LOAD_RELAXED(&is_stopped) || size < offset + sizeof(int32_t) || !is_at_site(kind, stack) ||
        !(object = pk_ref_entry(address, NULL)))
        return;
    pk_ref_begin(object, class);
    if (!pk_ref_is_logged(object) || !pk_points_arm(address + offset, object->serial))
        return;
    SET_BITS(&object->state, IS_WATCHED);
    STORE(&has_watched, true);
    pk_ref_write(REFS_CREATE, object, (int32_t)MIN(size, INT32_MAX), stack);
    if (kind == PK_REFS_GOBJECT)
        apply(object, LOAD_RELAXED((const int32_t *)(address + offset)), stack);
}

void pk_counter_freed(uintptr_t address, struct pk_caller caller)
{
    struct pk_ref_object *object = pk_ref_find(address, NULL);
    if (LIKELY(!object) || !pk_ref_end(object) || !pk_ref_is_ours(object) ||
        !pk_ref_is(object, IS_WATCHED))
        return;
    pk_points_disarm(address + offset);
    pk_ref_write(REFS_DESTROY, object, 0, pk_stack_capture(caller));
}

/* Keeps the lowest serials, in order. */
static void rank(uint64_t lowest[LISTED_SERIALS], uint64_t serial)
{
    for (size_t i = 0; i < LISTED_SERIALS && serial; i++) {
        if (!lowest[i] || serial < lowest[i]) {
            uint64_t displaced = lowest[i];
            lowest[i] = serial;
            serial = displaced;
        }
    }
}

void pk_counters_finish(void)
{
    uint64_t unwatched = 0, lowest[LISTED_SERIALS] = {0};
    for (const struct pk_ref_object *object = pk_ref_newest_object(); object;
         object = object->older) {
        int32_t count;
        if (!pk_ref_is(object, PK_REF_ALIVE) || !pk_ref_is_ours(object))
            continue;
        if (!pk_ref_is(object, IS_WATCHED)) {
            unwatched++;
            rank(lowest, object->serial);
        } else if (pk_count_peek(object->address + offset, &count)) {
            pk_ref_write(REFS_COUNT, object, count, PK_STACK_NONE);
        }
    }
    char list[LISTED_SERIALS * 24];
    for (size_t i = 0, size = 0; i < LISTED_SERIALS && lowest[i]; i++)
        size += (size_t)snprintf(list + size, sizeof list - size, ",%" PRIu64, lowest[i]);
    if (unwatched)
        pk_refs_tell("%" PRIu64 " of the %" PRIu64 " objects from %s stayed alive and had no "
                     "watchpoint; run again with --objects %s",
                     unwatched, LOAD(&class->created), class->name, list + 1);
    else if (!pk_ref_forks && class->created && !LOAD(&has_watched))
        pk_refs_tell("%s made %" PRIu64 " objects, and none was watched", class->name,
                     LOAD(&class->created));
}
