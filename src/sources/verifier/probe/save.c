/* Saves a process's slot as events. Each value is copied and then checked, as it can change. */
#include "sources/verifier/probe/save.h"

#include "base/cleanup.h"
#include "sources/verifier/probe/gaps.h"
#include "sources/verifier/tables/fields.h"
#include "wire/clock.h"

#include <inttypes.h>
#include <stdio.h>

#define END_TEXT(array) ((array)[sizeof(array) - 1] = 0)

struct saver {
    struct verifier_writer *writer;
    const struct segment *segment;
    const struct process_slot *slot;
    const struct pk_verifier_process *process;
    uint64_t number;
    int64_t now;
    uint64_t now_ticks;
    double tick_length; /* in nanoseconds */
    struct origin origin;
    struct buffer payload;

    struct pk_verifier_module *modules;
    uint32_t module_count, node_count;
    uint32_t *stacks;         /* the dictionary's number for each node, or 0 */
    uint32_t *module_numbers; /* likewise */
    ARRAY(uint32_t) path;
    ARRAY(struct pk_log_entry) entries; /* of the pool, newest first */
};

static pk_error *number_module(struct saver *saver, uint32_t index, uint32_t *number)
{
    index = index < saver->module_count ? index : 0;
    const struct pk_verifier_module *from = &saver->modules[index];
    struct code_module module = {
        .path = from->path,
        .base = from->base,
        .size = from->size,
        .bias = from->bias,
        .build_id = bytes_of(from->build_id, MIN(from->build_id_size, sizeof from->build_id)),
        .kind = strncmp(from->path, "linux-vdso", strlen("linux-vdso")) ? MODULE_ELF : MODULE_VDSO};
    if (index && !saver->module_numbers[index])
        TRY(dictionary_module(&saver->writer->writer->dictionary, &module,
                              &saver->module_numbers[index]));
    *number = saver->module_numbers[index];
    return NULL;
}

static pk_error *number_stack(struct saver *saver, uint32_t node, uint32_t *stack)
{
    struct dictionary *dictionary = &saver->writer->writer->dictionary;
    node = node < saver->node_count ? node : 0;
    while (node && !saver->stacks[node]) {
        TRY_ALLOC(ARRAY_PUSH(&saver->path, node));
        uint32_t caller = process_slot_node(saver->slot, node).caller;
        node = caller < node ? caller : 0;
    }
    for (*stack = saver->stacks[node]; saver->path.count; saver->stacks[node] = *stack) {
        node = saver->path.items[--saver->path.count];
        struct pk_verifier_node frame = process_slot_node(saver->slot, node);
        uint32_t module, location;
        unsigned flags = (frame.flags & PK_NODE_RETURN ? FRAME_RETURN : 0) |
                         (frame.flags & PK_NODE_CUT ? FRAME_CUT : 0);
        TRY(number_module(saver, frame.module, &module));
        TRY(dictionary_location(dictionary, module, frame.address, flags, &location));
        TRY(dictionary_push(dictionary, stack, location));
    }
    return NULL;
}

static pk_error *write_event(struct saver *saver, enum pk_verifier_event id,
                             struct outgoing_event *event, const void *fields)
{
    struct verifier_writer *to = saver->writer;
    struct pikes_event kind = verifier_events[id];
    if (id == PK_VERIFIER_FINDING || id == PK_VERIFIER_FINDING_STACK)
        kind.descriptor.level = PIKES_ERROR;
    TRY(writer_own_type(to->writer, PK_VERIFIER_PROVIDER, &kind, &to->types[id]));
    buffer_clear(&saver->payload);
    FOR_EACH_VERIFIER_FIELD(field, id) {
        uint64_t member = load_u64((const char *)fields + field.offset);
        if (field.type == IN_STRING)
            buffer_append(&saver->payload, (const char *)member, strlen((const char *)member) + 1);
        else
            buffer_append(&saver->payload, &member, sizeof member);
    }
    TRY(buffer_check(&saver->payload));
    event->type = to->types[id];
    event->payload = buffer_bytes(&saver->payload);
    return writer_event(to->writer, event);
}

/* When and where something happened. Zeros are now, and the main thread. */
struct moment {
    uint64_t ticks;
    uint32_t tid;
    uint32_t cpu;
    uint32_t node;
};

static pk_error *emit(struct saver *saver, enum pk_verifier_event id, struct moment moment,
                      const void *fields)
{
    uint64_t start = MIN(saver->segment->header->start_ticks, saver->now_ticks);
    uint64_t ticks =
        moment.ticks ? MIN(MAX(moment.ticks, start), saver->now_ticks) : saver->now_ticks;
    struct outgoing_event event = {
        saver->now - (int64_t)((double)(saver->now_ticks - ticks) * saver->tick_length),
        .origin = &saver->origin};
    uint32_t tid = moment.tid ? moment.tid : saver->origin.pid;
    if (tid != saver->origin.tid || moment.cpu != saver->origin.cpu) {
        saver->origin.tid = tid;
        saver->origin.cpu = moment.cpu;
        saver->origin.place = (struct chunk_place){0};
    }
    TRY(number_stack(saver, moment.node, &event.stack));
    return write_event(saver, id, &event, fields);
}

static const char *tag_text(uint32_t tag, char text[sizeof tag + 1])
{
    store_u32(text, tag);
    text[sizeof tag] = 0;
    return text;
}

/* False if it has been overwritten, or has had no room. */
static bool read_entry(const struct saver *saver, enum pk_table table, uint64_t position,
                       struct pk_log_entry *out)
{
    const struct pk_log_entry *shared = process_slot_find(
        saver->slot, table, (uint32_t)(position % saver->segment->settings.log_size));
    if (!shared)
        return false;
    /* These pair with the stores in log_begin_at and log_end. */
    uint64_t before = LOAD_ACQUIRE(&shared->sequence);
    *out = *shared;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return before == position + 1 && LOAD_RELAXED(&shared->sequence) == before;
}

static pk_error *save_entry(struct saver *saver, enum pk_log log, const struct pk_log_entry *entry)
{
    char name[sizeof entry->name + 1] = "";
    memcpy(name, entry->name, sizeof entry->name);
    struct pk_log_event event = {saver->number, entry->sequence, pk_action_name(entry->action),
                                 name,          entry->address,  entry->size,
                                 entry->detail};
    return emit(saver, PK_VERIFIER_FAULT + log,
                (struct moment){entry->time, entry->tid, entry->cpu, entry->stack}, &event);
}

static pk_error *save_log(struct saver *saver, enum pk_log log)
{
    uint64_t size = saver->segment->settings.log_size, end = LOAD(&saver->process->logged[log]);
    for (uint64_t position = end - MIN(end, size); position < end; position++) {
        struct pk_log_entry entry;
        if (read_entry(saver, PK_TABLE_LOGS + log, position, &entry))
            TRY(save_entry(saver, log, &entry));
    }
    return NULL;
}

static bool uses_arena(const struct saver *saver, unsigned number)
{
    return saver->process->used_arenas & BIT(number);
}

/* An arena's ring, read from the newest entry back. */
struct pool_ring {
    uint64_t first, next;
    struct pk_log_entry entry; /* its sequence is 0 once there are no more */
};

static void step_back(const struct saver *saver, unsigned arena, struct pool_ring *ring)
{
    while (ring->next > ring->first) {
        if (read_entry(saver, PK_TABLE_POOL_LOGS + arena, --ring->next, &ring->entry))
            return;
    }
    ring->entry.sequence = 0;
}

/* Merges the arenas' rings by time, into what one ring would have held. */
static pk_error *save_pool_log(struct saver *saver)
{
    struct pool_ring rings[PK_VERIFIER_ARENAS] = {0};
    uint64_t size = saver->segment->settings.log_size;
    for (unsigned i = 0; i < PK_VERIFIER_ARENAS; i++) {
        rings[i].next = uses_arena(saver, i) ? LOAD(&saver->process->arenas[i].logged) : 0;
        rings[i].first = rings[i].next - MIN(rings[i].next, size);
        step_back(saver, i, &rings[i]);
    }
    while (saver->entries.count < size) {
        struct pool_ring *newest = NULL;
        uint64_t sequence = 0;
        for (struct pool_ring *ring = rings; ring < rings + PK_VERIFIER_ARENAS; ring++) {
            sequence += ring->entry.sequence ?: ring->first;
            if (ring->entry.sequence && (!newest || ring->entry.time > newest->entry.time))
                newest = ring;
        }
        if (!newest)
            break;
        newest->entry.sequence = sequence;
        TRY_ALLOC(ARRAY_PUSH(&saver->entries, newest->entry));
        step_back(saver, (unsigned)(newest - rings), newest);
    }
    while (saver->entries.count)
        TRY(save_entry(saver, PK_LOG_POOL, &saver->entries.items[--saver->entries.count]));
    return NULL;
}

static pk_error *save_finding(struct saver *saver, struct pk_verifier_finding finding, size_t index)
{
    if (finding.kind >= PK_FINDING_KINDS)
        return NULL;
    END_TEXT(finding.message);
    struct moment moment = {finding.time, finding.tid, finding.cpu, finding.stack};
    const char *module =
        saver->modules[finding.module < saver->module_count ? finding.module : 0].path;
    struct pk_finding_event event = {saver->number,
                                     index,
                                     pk_finding_name(finding.kind).word,
                                     finding.message,
                                     MAX(finding.count, 1),
                                     basename(module),
                                     finding.address,
                                     finding.size,
                                     tag_text(finding.tag, (char[5]){0}),
                                     finding.is_fatal != 0,
                                     finding.key};
    TRY(emit(saver, PK_VERIFIER_FINDING, moment, &event));
    for (size_t i = 0; i < PK_VERIFIER_RELATED && *finding.related[i].role; i++) {
        END_TEXT(finding.related[i].role);
        moment.node = finding.related[i].stack;
        TRY(emit(
            saver, PK_VERIFIER_FINDING_STACK, moment,
            &(struct pk_finding_stack_event){saver->number, index, i, finding.related[i].role}));
    }
    return NULL;
}

static pk_error *save_modules(struct saver *saver)
{
    const struct pk_verifier_settings *settings = &saver->segment->settings;
    uint64_t matched = 0;
    uint32_t patterns = MIN(settings->module_count, PK_VERIFIER_PATTERNS);
    for (uint32_t number = 1; number < saver->module_count; number++) {
        const struct pk_verifier_module *module = &saver->modules[number];
        if (!module->is_verified)
            continue;
        for (uint32_t i = 0; i < patterns; i++)
            matched |= pk_module_matches(settings->modules[i], module->path) ? BIT(i) : 0;
        struct pk_module_event event = {saver->number,
                                        number,
                                        basename(module->path),
                                        module->path,
                                        module->is_unloaded ? "unloaded" : "loaded",
                                        module->base,
                                        pk_paged_use(saver->process, number, module->paged),
                                        module->nonpaged};
        TRY(emit(saver, PK_VERIFIER_MODULE, (struct moment){0}, &event));
    }
    for (uint32_t i = 0; i < patterns; i++) {
        struct pk_module_event event = {saver->number, 0, basename(settings->modules[i]),
                                        settings->modules[i], "never loaded"};
        if (!(matched & BIT(i)))
            TRY(emit(saver, PK_VERIFIER_MODULE, (struct moment){0}, &event));
    }
    return NULL;
}

static pk_error *save_blocks(struct saver *saver)
{
    uint32_t count = MIN(LOAD(&saver->process->block_count), PK_VERIFIER_BLOCKS);
    for (uint32_t i = 1; i < count; i++) {
        const struct pk_verifier_block *shared = process_slot_find(saver->slot, PK_TABLE_BLOCKS, i);
        if (!shared)
            break;
        /* Pairs with the store in counters_add_range. */
        uint64_t address = LOAD_ACQUIRE(&shared->address);
        struct pk_verifier_block block = *shared;
        if (!address || block.address != address)
            continue;
        struct pk_block_event event = {saver->number,
                                       block.module,
                                       address,
                                       block.size,
                                       tag_text(block.tag, (char[5]){0}),
                                       block.is_nonpaged ? "nonpaged" : "paged"};
        TRY(emit(saver, PK_VERIFIER_BLOCK, (struct moment){.node = block.stack}, &event));
    }
    return NULL;
}

/* A delay is not repeatable, but the number of calls that it let through is. */
static void append_reproduction(struct buffer *out, const struct saver *saver, uint64_t delayed)
{
    const struct pk_verifier_header *header = saver->segment->header;
    buffer_printf(out, "%.*s", (int)sizeof header->command[0], header->command[0]);
    if (delayed)
        buffer_printf(out, " --fail-skip %" PRIu64, delayed);
    buffer_printf(out, "%.*s", (int)sizeof header->command[1], header->command[1]);
}

static struct pk_verifier_statistics statistics_of(const struct saver *saver)
{
    const struct pk_verifier_process *process = saver->process;
    struct pk_verifier_statistics all = process->statistics;
    all.paged = pk_paged_use(process, 0, all.paged);
    for (unsigned i = 0; i < PK_VERIFIER_ARENAS; i++) {
        if (!uses_arena(saver, i))
            continue;
        all.attempted += process->arenas[i].attempted;
        all.succeeded += process->arenas[i].succeeded;
        all.untagged += process->arenas[i].succeeded - process->arenas[i].tagged;
    }
    return all;
}

static pk_error *save_summary(struct saver *saver)
{
    static const char *const modes[] = {"sample", "all", "none"};
    const struct pk_verifier_process *process = saver->process;
    const struct pk_verifier_settings *settings = &saver->segment->settings;
    bool has_guards = settings->checks & PK_CHECK_SPECIAL_POOL;
    struct pk_verifier_statistics all = statistics_of(saver);
    struct pk_summary_event event = {
        .process = saver->number,
        .checks = settings->checks,
        .guard = modes[has_guards ? MIN(settings->guard_mode, PK_GUARD_NONE) : PK_GUARD_NONE],
        .guard_method = process->guard_method || settings->guard_method ? "mprotect" : "madvise",
        .log_size = settings->log_size,
        .completion_ms = process->hang.completion_ms,
        .cancel_ms = process->hang.cancel_ms,
        .force_cancellation = process->hang.force_cancellation,
        .exact_start = all.exact_start,
        .exact_end = all.exact_end,
        .trap_limit = pk_trap_limit_name(process->trap_limit),
#define FROM_STATISTICS(type, name, ...) .name = all.name,
        PK_STATISTICS_FIELDS(FROM_STATISTICS)};
    AUTO_BUFFER struct buffer command = {0};
    append_reproduction(&command, saver, all.delayed_calls);
    event.reproduce = buffer_string(&command);
    return emit(saver, PK_VERIFIER_SUMMARY, (struct moment){0}, &event);
}

static pk_error *save_all(struct saver *saver)
{
    TRY_ALLOC(saver->module_numbers = calloc(saver->module_count + 1, sizeof(uint32_t)));
    TRY_ALLOC(saver->modules = calloc(saver->module_count + 1, sizeof *saver->modules));
    /* With room for the nodes that a running process adds meanwhile. */
    TRY_ALLOC(saver->stacks = calloc(saver->node_count, sizeof *saver->stacks));
    for (uint32_t i = 1; i < saver->module_count; i++) {
        const struct pk_verifier_module *module =
            process_slot_find(saver->slot, PK_TABLE_MODULES, i);
        if (module)
            saver->modules[i] = *module;
        END_TEXT(saver->modules[i].path);
    }
    bool is_whole = !saver->segment->settings.is_brief;
    for (enum pk_log log = 0; is_whole && log < PK_LOGS; log++)
        TRY(log == PK_LOG_POOL ? save_pool_log(saver) : save_log(saver, log));
    uint32_t position = 0;
    for (const struct pk_verifier_finding *finding;
         (finding = process_slot_next_finding(saver->slot, &position));)
        TRY(save_finding(saver, *finding, position));
    if (LOAD(&saver->process->statistics.unlisted_findings))
        TRY(gaps_note(saver->writer->writer, PK_GAP_FINDINGS, saver->origin.pid,
                      saver->origin.process_name));
    TRY(save_modules(saver));
    TRY(is_whole ? save_blocks(saver) : NULL);
    return save_summary(saver);
}

pk_error *verifier_save(struct verifier_writer *writer, const struct segment *segment,
                        const struct process_slot *slot, int64_t now)
{
    const struct pk_verifier_header *header = segment->header;
    const struct pk_verifier_process *process = slot->process;
    struct saver saver = {writer,
                          segment,
                          slot,
                          process,
                          ++writer->processes,
                          now,
                          pk_clock_read(segment->settings.clock)};
    int64_t start = MIN(MAX(header->start_time, 0), now);
    saver.tick_length = (double)(now - start) /
                        (double)(saver.now_ticks - MIN(header->start_ticks, saver.now_ticks) + 1);
    saver.module_count = MIN(LOAD_ACQUIRE(&process->module_count), PK_VERIFIER_MODULES);
    saver.node_count = MIN((uint64_t)LOAD(&process->node_count) + 4096, PK_VERIFIER_NODES);
    saver.origin.pid = process->pid;
    snprintf(saver.origin.process_name, sizeof saver.origin.process_name, "%.*s",
             (int)sizeof process->name, process->name);
    pk_error *error = save_all(&saver);
    buffer_deinit(&saver.payload);
    free(saver.modules);
    free(saver.module_numbers);
    free(saver.stacks);
    ARRAY_DEINIT(&saver.path);
    ARRAY_DEINIT(&saver.entries);
    return error;
}
