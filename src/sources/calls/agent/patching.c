/* Makes a hook for each point, and a stub that leads to it. */
#include "sources/calls/agent/patching.h"

#include "agent/agent.h"
#include "agent/patch/batch.h"
#include "agent/patch/x86_length.h"
#include "agent/patch/x86_run.h"
#include "agent/patch/x86_vectors.h"
#include "base/bytes.h"
#include "base/macros.h"
#include "runtime/loader.h"
#include "runtime/region.h"

#include <stdio.h>

#ifdef __x86_64__

enum {
    MOST_HOOKS = 4 * PK_POINTS,
    MOST_PROVIDERS = 32,
    MOST_NAMED_FAILURES = 4,
    NOP = 0x90,
    ROOM_FOR_PROBE = 64,
};

static PK_PIECES(struct pk_hook, MOST_HOOKS, 32) hooks;
static uint32_t hook_count;
static uint16_t hook_numbers[2 * MOST_HOOKS]; /* a hash table; each is an index plus 1 */

static struct named_provider {
    struct pikes_provider provider;
    bool is_registered;
    char name[sizeof((struct pk_point *)0)->provider];
} providers[MOST_PROVIDERS];

static const struct pk_hook *raised[PK_POINTS]; /* whose semaphores leaving must lower */
static size_t semaphore_count;

static struct pikes_provider *provider_named(const char *name)
{
    struct named_provider *entry = providers;
    while (entry < providers + MOST_PROVIDERS && *entry->name && strcmp(entry->name, name) != 0)
        entry++;
    if (entry == providers + MOST_PROVIDERS)
        return NULL;
    if (!*entry->name)
        entry->provider = (struct pikes_provider)PIKES_PROVIDER_INIT;
    strcpy(entry->name, name);
    if (!entry->is_registered)
        pikes_register(&entry->provider, &(struct pikes_provider_options){
                                             sizeof(struct pikes_provider_options), entry->name});
    entry->is_registered = true;
    return &entry->provider;
}

static void describe_values(struct pk_hook *hook)
{
    const struct pk_point *point = &hook->point;
    hook->is_plain = point->kind <= PK_POINT_PROBE;
    hook->has_floats = point->has_result && point->result.base >= PK_XMM0;
    hook->payload_size = point->kind == PK_POINT_FUNCTION ? sizeof(uint64_t) : 0;
    for (const struct pk_value *value = point->values; value < point->values + point->value_count;
         value++) {
        hook->is_plain &=
            value->kind != PK_VALUE_TEXT && (!value->is_in_memory || value->base == PK_RSP);
        hook->has_floats |= value->base >= PK_XMM0 && value->base != PK_NO_REGISTER;
        hook->payload_size += pk_value_stored_size(value);
    }
}

/* A later join, or a library that is loaded again, finds the hook that it had. */
static struct pk_hook *hook_for(const struct link_map *module, uint64_t key,
                                const struct pk_point *point)
{
    struct pikes_provider *provider = provider_named(point->provider);
    uint16_t *number;
    for (uint64_t at = pk_hash_word(module->l_addr, point->site);; at++) {
        if (!*(number = &hook_numbers[at % COUNT_OF(hook_numbers)]))
            break;
        struct pk_hook *known = PK_ITEM(hooks, *number - 1);
        if (known->bias == module->l_addr && known->module_key == key &&
            bytes_equal(bytes_of(&known->point, sizeof *point), bytes_of(point, sizeof *point)))
            return known;
    }
    struct pk_hook *hook =
        provider && hook_count < MOST_HOOKS ? PK_ITEM_MAP(hooks, hook_count) : NULL;
    if (!hook)
        return NULL;
    *number = (uint16_t)++hook_count;
    memcpy(&hook->point, point, sizeof *point);
    hook->bias = module->l_addr;
    hook->module_key = key;
    hook->provider = provider;
    hook->is_in_libc = module == pk_libc() || module == pk_libpthread();
    hook->start = (struct pikes_event){.descriptor = {.level = PIKES_INFO, .opcode = point->opcode},
                                       .metadata = hook->point.start,
                                       .metadata_size = point->start_size};
    hook->stop = (struct pikes_event){.descriptor = {.level = PIKES_INFO, .opcode = PK_CALL_STOP},
                                      .metadata = hook->point.stop,
                                      .metadata_size = point->stop_size};
    describe_values(hook);
    return hook;
}

/* An instruction that names one of the words at the stub's start. */
static void put_with_word(struct pk_code_buffer *stub, uint8_t operand, size_t word)
{
    uint8_t bytes[6] = {0xff, operand};
    store_u32(bytes + 2, (uint32_t)(word * sizeof(void *) - stub->size - sizeof bytes));
    pk_code_put(stub, bytes, sizeof bytes);
}

enum {
    PUSH_WORD = 0x35,
    JUMP_TO_WORD = 0x25,
    CALL_WORD = 0x15,
};

/* Code elsewhere in the file jumps into the bytes that the patch would cover. */
static bool is_entered_within(const struct pk_hook *hook, const uint8_t *patch)
{
    size_t second = (uintptr_t)patch + 1 - (hook->bias + hook->point.site) + PK_ENTRIES_BEFORE_SITE;
    return hook->point.entries >> second & ((1 << (PK_X86_JUMP_SIZE - 1)) - 1);
}

static bool plan_function(struct pk_hook *hook, struct pk_batch *batch)
{
    struct pk_function site = pk_code_patch_site(
        (struct pk_function){(uint8_t *)(hook->bias + hook->point.function), hook->point.size});
    struct pk_code_buffer stub = pk_batch_next_stub(batch), jump = {.address = site.start};
    const void *words[] = {hook, (const void *)pk_hook_enter};
    pk_code_put(&stub, words, sizeof words);
    put_with_word(&stub, PUSH_WORD, 0);
    put_with_word(&stub, JUMP_TO_WORD, 1);
    uintptr_t original = (uintptr_t)stub.address + stub.size;
    if (!site.start || is_entered_within(hook, site.start) || !pk_code_put_moved_start(&stub, site))
        return false;
    hook->original = original;
    pk_code_put_near_jump(&jump, stub.address + sizeof words);
    pk_code_pad_jump(&jump);
    pk_batch_add(batch, &stub, &jump);
    batch->patches[batch->count - 1].onward = &hook->original;
    return true;
}

struct planning {
    struct pk_batch batch;
    struct pk_x86_function function; /* of the last probe */
    bool is_function_read;
    const uint8_t *floor; /* the end of the last patch */
};

static bool read_function(struct planning *planning, const struct pk_hook *hook)
{
    struct pk_x86_function *function = &planning->function;
    uint8_t *start = (uint8_t *)(hook->bias + hook->point.function);
    if (function->start != start) {
        function->start = start;
        function->end = start + hook->point.size;
        pk_x86_function_take_padding(function);
        planning->is_function_read = function->marks &&
                                     function->end - start < PK_X86_LONGEST_FUNCTION &&
                                     pk_x86_function_read(function);
    }
    uint8_t *at = (uint8_t *)(hook->bias + hook->point.site) - PK_ENTRIES_BEFORE_SITE;
    for (uint64_t bits = hook->point.entries; bits && planning->is_function_read;
         bits >>= 1, at++) {
        if (bits & 1 && at >= start && at < function->end)
            *pk_x86_mark(function, at) |= PK_X86_IS_ENTRY;
    }
    return planning->is_function_read;
}

/* A probe is a `nop`, so its hook may as well come just before the next instruction. */
static bool choose_run(const struct planning *planning, const uint8_t *ceiling,
                       struct pk_x86_run *run)
{
    const struct pk_x86_function *function = &planning->function;
    uint8_t *next = run->site + 1;
    if (pk_x86_run_choose(function, planning->floor, ceiling, false, run))
        return true;
    if (next < function->end && next < ceiling &&
        !(*pk_x86_mark(function, next) & PK_X86_IS_ENTRY) &&
        pk_x86_decode(next).length >= PK_X86_JUMP_SIZE) {
        *run = (struct pk_x86_run){next, next, next, next + pk_x86_decode(next).length};
        return true;
    }
    return pk_x86_run_choose(function, planning->floor, ceiling, !function->has_computed_jump, run);
}

/* `ceiling` is the next point. */
static bool plan_probe(struct planning *planning, struct pk_hook *hook, const uint8_t *ceiling)
{
    struct pk_x86_run run = {.site = (uint8_t *)(hook->bias + hook->point.site)};
    struct pk_code_buffer stub = pk_batch_next_stub(&planning->batch);
    const void *words[] = {run.site + 1, hook, (const void *)pk_hook_probe};
    pk_code_put(&stub, words, sizeof words);
    if (*run.site != NOP || run.site < planning->floor || !read_function(planning, hook) ||
        !(*pk_x86_mark(&planning->function, run.site) & PK_X86_IS_START) ||
        !choose_run(planning, ceiling, &run) || !pk_x86_run_fits(&run, stub, ROOM_FOR_PROBE))
        return false;
    pk_x86_put_moved(&stub, run.start, run.site);
    pk_code_put(&stub, "\x48\x8d\x64\x24\x80", 5); /* lea -128(%rsp), %rsp */
    put_with_word(&stub, PUSH_WORD, 0);
    put_with_word(&stub, PUSH_WORD, 1);
    put_with_word(&stub, CALL_WORD, 2);
    pk_code_put(&stub, "\x48\x8d\xa4\x24\x90\0\0", 8); /* lea 144(%rsp), %rsp */
    pk_x86_put_moved(&stub, run.after_site, run.end);
    pk_code_put_near_jump(&stub, run.end);
    struct pk_code_buffer jump = pk_x86_run_jump(&run, stub.address + sizeof words);
    pk_batch_add(&planning->batch, &stub, &jump);
    planning->floor = run.end;
    return true;
}

static bool plan(struct planning *planning, struct pk_hook *hook, const struct pk_point *next)
{
    const struct pk_point *point = &hook->point;
    const uint8_t *site = (const uint8_t *)(hook->bias + point->site);
    /* It must be the build that was read, though another agent may have put a jump there. */
    if (memcmp(site, point->code,
               MIN(sizeof point->code, point->function + point->size - point->site)) != 0 &&
        !memchr(site, 0xe9, sizeof point->code))
        return false;
    if (point->kind == PK_POINT_PROBE)
        return plan_probe(planning, hook,
                          (const uint8_t *)(next ? hook->bias + next->site : UINTPTR_MAX));
    if (site < planning->floor || !plan_function(hook, &planning->batch))
        return false;
    const struct pk_patch *patch = &planning->batch.patches[planning->batch.count - 1];
    planning->floor = patch->address + patch->size;
    return true;
}

struct failures {
    size_t count;
    char names[MOST_NAMED_FAILURES * 64];
};

static void add_failure(struct failures *failures, const struct pk_point *point)
{
    size_t length = strlen(failures->names);
    if (failures->count++ < MOST_NAMED_FAILURES)
        snprintf(failures->names + length, sizeof failures->names - length, "%s%.60s",
                 length ? ", " : "", point->start + 1);
}

static void report(const struct failures *failures)
{
    char reason[sizeof failures->names + 100], more[40] = "";
    if (failures->count > MOST_NAMED_FAILURES)
        snprintf(more, sizeof more, " and %zu more", failures->count - MOST_NAMED_FAILURES);
    snprintf(reason, sizeof reason, "%s%s cannot be patched safely", failures->names, more);
    if (failures->count)
        pk_agent_unobserved("calls", reason);
}

static uint16_t *semaphore_of(const struct pk_hook *hook)
{
    return (uint16_t *)(hook->bias + hook->point.semaphore);
}

static void raise_semaphore(const struct pk_hook *hook)
{
    if (!hook->point.semaphore)
        return;
    ADD(semaphore_of(hook), 1);
    if (pk_is_joined() && semaphore_count < COUNT_OF(raised))
        raised[semaphore_count++] = hook;
}

/* Its module may have been unloaded since. */
static void lower_semaphore(const struct pk_hook *hook)
{
    struct pk_image image;
    if (pk_loader_find((uintptr_t)semaphore_of(hook), &image) &&
        pk_image_extent(image).bias == hook->bias &&
        pk_module_key(image.header) == hook->module_key && LOAD(semaphore_of(hook)))
        ADD(semaphore_of(hook), -1);
}

void pk_points_hook(const struct link_map *module, uint64_t key, const struct pk_point *points,
                    size_t count)
{
    struct planning planning = {0};
    struct failures failures = {0};
    const uint8_t *code = (const uint8_t *)(module->l_addr + points->site);
    uint64_t choice = pk_hash_bytes(0, points, count * sizeof *points);
    if (!pk_batch_init(&planning.batch, code, count, choice)) {
        pk_detour_tell_failure("calls", module, "there is no free memory near its code");
        return;
    }
    pk_vectors_measure();
    planning.function.marks = pk_region_map(PK_X86_LONGEST_FUNCTION);
    for (const struct pk_point *point = points; point < points + count; point++) {
        struct pk_hook *hook = hook_for(module, key, point);
        if (hook && plan(&planning, hook, point + 1 < points + count ? point + 1 : NULL))
            raise_semaphore(hook);
        else
            add_failure(&failures, point);
    }
    if (planning.function.marks)
        pk_region_unmap(planning.function.marks, PK_X86_LONGEST_FUNCTION);
    if (!pk_batch_commit(&planning.batch))
        pk_detour_tell_failure("calls", module,
                               "the system does not let a program change its code");
    report(&failures);
}

void pk_points_turn_off(void)
{
    for (struct named_provider *entry = providers; entry < providers + MOST_PROVIDERS; entry++) {
        if (entry->is_registered)
            pikes_unregister(&entry->provider);
        entry->is_registered = false;
    }
    while (semaphore_count)
        lower_semaphore(raised[--semaphore_count]);
}

#endif
