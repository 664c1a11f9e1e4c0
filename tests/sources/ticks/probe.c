/* Writes all the ticks, in the name of the command's process, as it starts. */
#include "record/recorder.h"
#include "ticks.h"

#include <pikes/provider.h>

struct ticks_probe {
    struct probe probe;
    uint64_t count;
    uint64_t step;
    struct origin origin;
};

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    struct ticks_probe *ticks = CONTAINER_OF(probe, struct ticks_probe, probe);
    /* No tags, the event's name, and a field's name and type. */
    static const char metadata[] = "\0Tick\0worth\0\012";
    struct type_description description = {
        .provider_name = TICKS_PROVIDER,
        .metadata = bytes_of(metadata, sizeof metadata - 1),
        .pointer_size = 8,
        .wchar_size = 4,
    };
    pikes_guid_from_name(TICKS_PROVIDER, &description.provider_guid);
    ticks->origin = (struct origin){.pid = (uint32_t)child, .tid = (uint32_t)child};
    struct outgoing_event event = {.origin = &ticks->origin};
    TRY(writer_type(&recorder->writer, &description, &event.type));
    for (uint64_t i = 1; i <= ticks->count; i++) {
        uint64_t worth = i * ticks->step;
        event.time = timeline_now(&recorder->timeline).trace;
        event.payload = bytes_of(&worth, sizeof worth);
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
