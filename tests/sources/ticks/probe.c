/* Writes all the ticks, in the name of the command's process, as it starts. */
#include "record/recorder.h"
#include "ticks.h"

struct ticks_probe {
    struct probe probe;
    uint64_t count;
    uint64_t step;
    struct origin origin;
};

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    struct ticks_probe *ticks = CONTAINER_OF(probe, struct ticks_probe, probe);
    static const struct pikes_event events[] = {PK_AS_EVENT(0, 0, "Tick", TICK_FIELDS)};
    struct type_description description = type_description_of(TICKS_PROVIDER, events);
    ticks->origin = (struct origin){.pid = (uint32_t)child, .tid = (uint32_t)child};
    struct outgoing_event event = {.origin = &ticks->origin};
    TRY(writer_type(&recorder->writer, &description, &event.type));
    for (uint64_t i = 1; i <= ticks->count; i++) {
        struct tick tick = {.worth = i * ticks->step};
        event.time = timeline_now(&recorder->timeline).trace;
        event.payload = bytes_of(&tick, sizeof tick);
        TRY(writer_event(&recorder->writer, &event));
    }
    return NULL;
}

static void destroy(struct probe *probe)
{
    free(CONTAINER_OF(probe, struct ticks_probe, probe));
}

pk_error *ticks_probe_create(uint64_t count, uint64_t step, struct probe **out)
{
    struct ticks_probe *ticks = malloc(sizeof *ticks);
    TRY_ALLOC(ticks);
    *ticks = (struct ticks_probe){
        .probe = {.attach = attach, .destroy = destroy}, .count = count, .step = step};
    *out = &ticks->probe;
    return NULL;
}
