/* Keeps the observers of system calls, has the modules patched for them, and calls them. */
#include "agent/syscalls/sites.h"

#include "agent/agent.h"
#include "agent/process/forks.h"
#include "agent/syscalls/known_sites.h"
#include "base/linux.h"
#include "base/macros.h"
#include "runtime/loader.h"
#include "runtime/region.h"
#include "runtime/sandbox/entering.h"
#include "runtime/sandbox/program_call.h"
#include "runtime/side_call.h"
#include "wire/hash.h"
#include "wire/syscall.h"

#include <sys/auxv.h>
#include <time.h>

enum {
    MOST_OBSERVERS = 4,
    NESTED_CLONES = 2,
    IDENTIFYING_BYTES = 2048,
};

__thread bool pk_syscalls_are_own;

static const struct pk_syscall_observer *observers[MOST_OBSERVERS];
static unsigned observer_count;
static const struct pk_syscall_observer *innermost; /* until it is added, as the last */
/* A bit for each observer. The last entry is for all higher numbers. */
static uint8_t wanted[PK_SYSTEM_CALLS + 1];
static const struct link_map *last_at_start;

/* libc's own, since a program may bring another that shows a false time. */
static int (*read_clock)(clockid_t clock, struct timespec *out);
static __thread bool is_observing;

struct notes {
    unsigned observers;
    uint64_t from_before[MOST_OBSERVERS];
};

/* The child of a vfork overwrites the stack, so what its parent needs afterwards is kept here. */
static __thread struct {
    unsigned depth;
    struct {
        struct pk_system_call call;
        struct notes notes;
    } open[NESTED_CLONES];
} clones;

static unsigned observers_of(long number)
{
    /* The kernel looks at the low half only. */
    return wanted[MIN((unsigned)number, PK_SYSTEM_CALLS)];
}

bool pk_syscall_needs_own_stack(long number)
{
#ifdef SYS_vfork
    if (number == SYS_vfork || number == SYS_fork)
        return true;
#endif
    return number == SYS_clone || number == SYS_clone3 || number == SYS_rt_sigreturn;
}

static bool may_confine(long number)
{
    return number == SYS_seccomp || number == SYS_prctl;
}

bool pk_syscall_is_wanted(long number)
{
    return observers_of(number) || may_confine(number) ||
           (pk_syscall_needs_own_stack(number) && number != SYS_rt_sigreturn);
}

int64_t pk_boot_time(void)
{
    struct timespec now = {0};
    read_clock(CLOCK_BOOTTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* With some clock sources, an observer that reads the time enters the kernel through a patch. */
static bool is_own(const struct pk_system_call *call)
{
    return pk_syscalls_are_own || (is_observing && call->number == SYS_clock_gettime) ||
           pk_is_on_side_stack(call->caller.sp);
}

struct observing {
    int saved_errno;
    bool was_observing;
};

static ALWAYS_INLINE void end_observing(const struct observing *observing)
{
    is_observing = observing->was_observing;
    errno = observing->saved_errno;
}

#define OBSERVING                                                                \
    CLEANUP(end_observing)                                                       \
    __attribute__((unused)) struct observing observing_ = {errno, is_observing}; \
    is_observing = true

static ALWAYS_INLINE void tell_before(struct pk_system_call *call, struct notes *notes)
{
    pk_leave_if_over();
    notes->observers = observers_of(call->number);
    if (!notes->observers || pk_are_agents_quiet || is_own(call)) {
        notes->observers = 0;
        return;
    }
    OBSERVING;
    call->may_be_vfork_child = clones.depth;
    for (unsigned i = 0; i < observer_count; i++) {
        if (notes->observers >> i & 1)
            notes->from_before[i] = observers[i]->before ? observers[i]->before(call) : 0;
    }
}

static ALWAYS_INLINE void tell_after(const struct pk_system_call *call, const struct notes *notes)
{
    if (!notes->observers || pk_are_agents_quiet)
        return;
    OBSERVING;
    for (unsigned i = observer_count; i--;) {
        if (notes->observers >> i & 1 && observers[i]->after)
            observers[i]->after(call, notes->from_before[i]);
    }
}

static ALWAYS_INLINE void make(struct pk_system_call *call)
{
    struct notes notes;
    const long *arguments = call->arguments;
    tell_before(call, &notes);
    call->result = pk_syscall(call->number, arguments[0], arguments[1], arguments[2], arguments[3],
                              arguments[4], arguments[5]);
    if (call->result || !pk_syscall_needs_own_stack(call->number))
        tell_after(call, &notes);
}

static NOINLINE void leave_to_stub(struct pk_system_call *call)
{
    struct notes notes;
    tell_before(call, &notes);
    if (call->number == SYS_rt_sigreturn)
        return;
    unsigned at = clones.depth++ % NESTED_CLONES;
    clones.open[at].call = *call;
    clones.open[at].notes = notes;
}

bool pk_syscall_enter(struct pk_system_call *call)
{
    if (UNLIKELY(pk_syscall_needs_own_stack(call->number))) {
        leave_to_stub(call);
        return false;
    }
    /* The calls that go through libc's functions have their own hooks, and do not come here. */
    if (UNLIKELY(may_confine(call->number)))
        pk_sandbox_expect(call->number, call->arguments[0], call->arguments[1], call->arguments[2]);
    make(call);
    return true;
}

bool pk_syscall_return(struct pk_system_call *call)
{
    long result = call->number; /* one register holds both, on x86-64 */
#ifdef __aarch64__
    result = call->arguments[0];
#endif
    unsigned at = (clones.depth - 1) % NESTED_CLONES;
    struct pk_system_call made = clones.open[at].call;
    struct notes notes = clones.open[at].notes;
    clones.depth -= clones.depth > 0;
    made.result = call->result = result;
    tell_after(&made, &notes);
    return true;
}

long pk_syscall_cancellable(struct pk_system_call *call, pk_cancel_bridge *bridge, void *flags)
{
    struct notes notes;
    const long *arguments = call->arguments;
    tell_before(call, &notes);
    call->result = bridge(flags, call->number, arguments[0], arguments[1], arguments[2],
                          arguments[3], arguments[4], arguments[5]);
    tell_after(call, &notes);
    return call->result;
}

long pk_syscall_observed(struct pk_caller caller, long number, const long arguments[6])
{
    struct pk_system_call call = {.number = number, .caller = caller};
    memcpy(call.arguments, arguments, sizeof call.arguments);
    make(&call);
    return call.result;
}

long pk_observed_program_call(long number, long a, long b, long c, long d, long e)
{
    return pk_syscall_observed(PK_CALLER, number, (long[6]){a, b, c, d, e});
}

void pk_syscalls_forget(void)
{
    observer_count = 0;
    memset(wanted, 0, sizeof wanted);
}

static void add_observer(const struct pk_syscall_observer *observer)
{
    uint8_t bit = (uint8_t)(1 << observer_count);
    observers[observer_count++] = observer;
    for (const short *number = observer->numbers; number && *number >= 0; number++)
        wanted[*number] |= bit;
    for (size_t i = 0; !observer->numbers && i < COUNT_OF(wanted); i++)
        wanted[i] |= bit;
}

void pk_syscalls_observe(const struct pk_syscall_observer *observer)
{
    read_clock = (void *)pk_function_find(pk_libc(), "clock_gettime").start;
    if (observer->is_innermost)
        innermost = observer;
    else
        add_observer(observer);
}

static unsigned count_places(const struct pk_segment *segment)
{
    unsigned places = 0;
    for (uint8_t *at = segment->start; (at = pk_sites_next(at, segment->end)) < segment->end; at++)
        places++;
    return places;
}

/* Returns how many it could not patch. */
static unsigned patch_sites(const struct pk_segment *segment, const struct pk_site_list *list)
{
    struct pk_batch batch;
    if (!list->count || !pk_batch_init(&batch, segment->start, list->count + PK_SPARE_PATCHES,
                                       pk_hash_bytes(0, wanted, sizeof wanted)))
        return (unsigned)list->count;
    unsigned missed = 0;
    for (size_t i = 0; i < list->count; i++)
        missed += !pk_site_plan(segment, list->items[i], &batch);
    return pk_batch_commit(&batch) ? missed : (unsigned)list->count;
}

/* `key` is 0 for a module that is not worth sharing, or may have no build id. */
static struct pk_site_counts patch_segment(const struct pk_segment *segment, uint64_t key,
                                           bool may_patch)
{
    static struct pk_site known[PK_KNOWN_SITES];
    struct pk_site_list list = {.items = known};
    unsigned places = 0;
    if (!key || !pk_known_sites_take(segment, key, &list)) {
        places = count_places(segment);
        list = (struct pk_site_list){.items = places ? pk_region_map(places * sizeof *list.items)
                                                     : NULL};
        if (!list.items)
            return (struct pk_site_counts){.found = places, .missed = places};
        pk_sites_find(segment, &list);
        if (key)
            pk_known_sites_give(segment, key, &list);
    }
    list.counts.missed =
        may_patch ? list.counts.missed + patch_sites(segment, &list) : list.counts.found;
    if (places)
        pk_region_unmap(list.items, places * sizeof *list.items);
    return list.counts;
}

/* A module's first bytes have its headers and its build id. */
static uint64_t key_of(struct pk_image image, const Elf64_Phdr *load)
{
    uint64_t hash = pk_hash_bytes(load->p_vaddr, wanted, sizeof wanted);
    return pk_hash_bytes(hash, image.header, IDENTIFYING_BYTES) | 1;
}

static void find_tables(struct pk_image image, uintptr_t bias, struct pk_tables *tables)
{
    const Elf64_Phdr *first = pk_image_segments(image), *end = first + image.header->e_phnum;
    for (const Elf64_Phdr *index = first; index < end; index++) {
        for (const Elf64_Phdr *load = first; index->p_type == PT_GNU_EH_FRAME && load < end;
             load++) {
            if (load->p_type == PT_LOAD && index->p_vaddr - load->p_vaddr < load->p_filesz)
                pk_tables_from_segment(
                    tables, bytes_of((const void *)(bias + load->p_vaddr), load->p_filesz),
                    load->p_vaddr, index->p_vaddr);
        }
    }
}

static struct pk_site_counts patch_module(const struct link_map *module, bool is_system)
{
    struct pk_site_counts total = {0};
    struct pk_image image;
    if (!pk_loader_find((uintptr_t)module->l_ld, &image))
        return total;
    struct pk_tables tables = {0};
    find_tables(image, module->l_addr, &tables);
    /* A sanitizer makes calls where its own hooks, which ours would reach, must not run. */
    bool may_patch = !pk_module_is_sanitizer(module);
    const Elf64_Phdr *first = pk_image_segments(image), *end = first + image.header->e_phnum;
    for (const Elf64_Phdr *load = first; load < end; load++) {
        if (load->p_type != PT_LOAD || (load->p_flags & (PF_R | PF_X)) != (PF_R | PF_X))
            continue;
        uint8_t *start = (uint8_t *)(module->l_addr + load->p_vaddr);
        struct pk_segment segment = {start, start + load->p_filesz, module->l_addr, &tables,
                                     is_system};
        struct pk_site_counts counts = patch_segment(&segment, is_system ? key_of(image, load) : 0,
                                                     may_patch && !(load->p_flags & PF_W));
        total.found += counts.found;
        total.missed += counts.missed;
    }
    return total;
}

static bool is_wanted_by(const struct pk_syscall_observer *observer, const struct link_map *module)
{
    return observer->wants_all_modules &&
           (!observer->should_search || observer->should_search(module));
}

static void search(const struct link_map *module, bool is_system)
{
    /* The calls of libpikes are not the program's. */
    if (module != pk_first_module() && pk_function_find(module, "pikes_register").start)
        return;
    bool is_wanted = is_system;
    for (unsigned i = 0; i < observer_count && !is_wanted; i++)
        is_wanted = is_wanted_by(observers[i], module);
    if (!is_wanted)
        return;
    struct pk_site_counts counts = patch_module(module, is_system);
    for (unsigned i = 0; i < observer_count; i++) {
        if (observers[i]->searched && (is_system || observers[i]->wants_all_modules))
            observers[i]->searched(module, counts.found, counts.missed);
    }
}

static void forget_clones(void)
{
    clones.depth = 0;
}

void pk_syscalls_start(void)
{
    if (innermost)
        add_observer(innermost);
    innermost = NULL;
    if (!observer_count)
        return;
    pk_on_every_fork(NULL, forget_clones);
    const struct link_map *libc = pk_libc(), *threads = pk_libpthread(), *own = pk_own_module();
    const struct link_map *vdso = pk_module_holding((const void *)getauxval(AT_SYSINFO_EHDR));
    for (const struct link_map *module = pk_first_module(); module; module = module->l_next) {
        if (module != own)
            search(module, module == libc || module == threads || module == vdso ||
                               module->l_addr == _r_debug.r_ldbase);
        last_at_start = module;
    }
}

void pk_syscalls_module_loaded(const struct link_map *module)
{
    if (pk_module_follows(module, last_at_start))
        search(module, false);
}
