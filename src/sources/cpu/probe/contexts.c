/* Reading the symbols takes longer than unwinding may be kept waiting. */
#include "sources/cpu/probe/contexts.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "symbols/kallsyms.h"
#include "trace/perf/context.h"

void contexts_deinit(struct contexts *contexts)
{
    if (contexts->state == SYMBOLS_READING)
        pthread_join(contexts->reader, NULL);
    kallsyms_destroy(contexts->symbols);
    error_destroy(contexts->error);
    pair_map_deinit(&contexts->known);
}

static void *read_symbols(void *argument)
{
    struct contexts *contexts = argument;
    contexts->error = kallsyms_share(&contexts->symbols);
    return NULL;
}

static pk_error *await_symbols(struct contexts *contexts, bool must_finish)
{
    if (contexts->state == SYMBOLS_UNREAD) {
        TRY(start_quiet_thread(&contexts->reader, read_symbols, contexts));
        contexts->state = SYMBOLS_READING;
    }
    if (contexts->state == SYMBOLS_READ ||
        (must_finish ? pthread_join : pthread_tryjoin_np)(contexts->reader, NULL) != 0)
        return NULL;
    contexts->state = SYMBOLS_READ;
    return TAKE_POINTER(contexts->error);
}

static pk_error *refine(struct contexts *contexts, const struct perf_frame *frames, size_t count,
                        uint8_t *out)
{
    for (size_t i = 0; i < count && frames[i].flags & FRAME_KERNEL; i++) {
        uint64_t address = frames[i].address - (frames[i].flags & FRAME_RETURN ? 1 : 0);
        uint64_t known = pair_map_get(&contexts->known, address, 1);
        if (!known) {
            struct kernel_symbol symbol;
            bool is_found = kallsyms_find(contexts->symbols, address, &symbol);
            known = perf_context_of(is_found ? symbol.name : NULL) + 1;
            TRY_ALLOC(pair_map_put(&contexts->known, address, 1, known));
        }
        if (known - 1 != PK_CONTEXT_USER) {
            *out = (uint8_t)(known - 1);
            break;
        }
    }
    return NULL;
}

pk_error *contexts_refine(struct contexts *contexts, struct event_queue *queue, bool must_finish,
                          bool *is_done)
{
    *is_done = false;
    for (size_t i = 0; i < queue->events.count; i++) {
        struct posted_event *posted = &queue->events.items[i];
        if (posted->event.id != PK_CPU_SAMPLE || !posted->frame_count ||
            !(queue->frames.items[posted->first_frame].flags & FRAME_KERNEL))
            continue;
        TRY(await_symbols(contexts, must_finish));
        if (contexts->state != SYMBOLS_READ)
            return NULL;
        TRY(refine(contexts, &queue->frames.items[posted->first_frame], posted->frame_count,
                   &posted->event.detail));
    }
    *is_done = true;
    return NULL;
}
