/* Saves each verified process when it has ended, and the rest when the recording does. */
#include "sources/verifier/probe/probe.h"

#include "record/recorder.h"
#include "sources/verifier/probe/gaps.h"
#include "sources/verifier/probe/save.h"
#include "sources/verifier/probe/watch.h"

/* Looking costs a system call for each process, so the more are alive, the less often it is done.
 */
#define CHECK_INTERVAL (50 * NS_PER_MS)
#define INTERVAL_FOR_EACH (NS_PER_MS / 20)

struct verifier_probe {
    struct probe probe;
    struct pk_verifier_settings settings;
    struct reproduction reproduction;
    struct arena arena;
    struct segment segment;
    struct verifier_writer writer;
    struct hang_watch hangs;
    int64_t next_check;
};

static struct verifier_probe *own(struct probe *probe)
{
    return CONTAINER_OF(probe, struct verifier_probe, probe);
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    struct verifier_probe *self = own(probe);
    if (!target->command)
        return error_usage("the verifier must start the program: give \"-- COMMAND\"");
    self->writer.writer = &recorder->writer;
    self->hangs.notes = target->notes;
    recorder->flush_interval = MIN(recorder->flush_interval, CHECK_INTERVAL);
    TRY(segment_init(&self->segment, &self->settings, self->reproduction,
                     timeline_now(&recorder->timeline).trace));
    return segment_export(&self->segment, target->environment);
}

static pk_error *save_slot(struct verifier_probe *self, struct recorder *recorder,
                           const struct process_slot *slot)
{
    if (!slot->process)
        return gaps_note(&recorder->writer, PK_GAP_SLOTS, pk_owner_pid(slot->owner), "a process");
    if (!process_slot_is_ready(slot))
        return NULL;
    return verifier_save(&self->writer, &self->segment, slot,
                         timeline_now(&recorder->timeline).trace);
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    struct verifier_probe *self = own(probe);
    int64_t now = clock_now(CLOCK_MONOTONIC);
    TRY(gaps_save(&recorder->writer, &self->segment));
    if (now >= self->next_check) {
        self->next_check = now + CHECK_INTERVAL;
        hang_watch_pass(&self->hangs, &self->segment);
        for (struct process_slot slot = {0}; segment_next_slot(&self->segment, &slot);) {
            if (!slot.process || !segment_slot_has_ended(&self->segment, &slot)) {
                self->next_check += INTERVAL_FOR_EACH;
                continue;
            }
            TRY(save_slot(self, recorder, &slot));
            segment_empty_slot(&self->segment, &slot);
        }
    }
    segment_serve(&self->segment);
    return NULL;
}

static pk_error *finish(struct probe *probe, struct recorder *recorder)
{
    struct verifier_probe *self = own(probe);
    STORE(&self->segment.header->is_closed, true);
    for (struct process_slot slot = {0}; segment_next_slot(&self->segment, &slot);)
        TRY(save_slot(self, recorder, &slot));
    TRY(gaps_save(&recorder->writer, &self->segment));
    return NULL;
}

static void destroy(struct probe *probe)
{
    struct verifier_probe *self = own(probe);
    if (self->segment.header)
        STORE(&self->segment.header->is_closed, true);
    segment_deinit(&self->segment);
    arena_deinit(&self->arena);
    free(self);
}

pk_error *verifier_probe_create(const struct pk_verifier_settings *settings,
                                struct reproduction reproduction, struct probe **out)
{
    struct verifier_probe *self = calloc(1, sizeof *self);
    TRY_ALLOC(self);
    self->probe =
        (struct probe){.start = start, .work = work, .finish = finish, .destroy = destroy};
    self->settings = *settings;
    self->reproduction.options = arena_strdup(&self->arena, reproduction.options);
    self->reproduction.program = arena_strdup(&self->arena, reproduction.program);
    if (!self->reproduction.options || !self->reproduction.program) {
        destroy(&self->probe);
        return error_no_memory();
    }
    *out = &self->probe;
    return NULL;
}
