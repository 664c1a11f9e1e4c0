/* Writes the events of Pikes-Refs by hand: one leak, one cycle, and one object that a global holds.
 */
#include "sources/refs/events.h"

#include <pikes/provider.h>

static struct pikes_provider provider = PIKES_PROVIDER_INIT;

static struct pikes_event events[] = {REFS_EVENTS(PK_AS_EVENT)};

static __attribute__((noinline)) void pikes_ref_log(enum refs_operation operation, uint64_t serial,
                                                    int32_t value, uint64_t holder)
{
    struct refs_payload fixed = {0x1000 * serial, serial, value};
    size_t extra = holder ? sizeof holder : 0, size = sizeof fixed + extra + sizeof "Node";
    struct pikes_write write;
    for (unsigned char *to = pikes_write_begin(&write, &provider, &events[operation], size); to;
         to = pikes_write_next(&write)) {
        memcpy(to, &fixed, sizeof fixed);
        memcpy(to + sizeof fixed, &holder, extra);
        memcpy(to + sizeof fixed + extra, "Node", sizeof "Node");
    }
}

static void hold(uint64_t serial, uint64_t holder)
{
    pikes_ref_log(REFS_CREATE, serial, 64, 0);
    pikes_ref_log(REFS_ADDREF, serial, 1, 0);
    pikes_ref_log(REFS_TAKE, serial, REFS_PLACE_UNKNOWN, holder);
}

int main(void)
{
    static void *global;
    pikes_register(&provider,
                   &(struct pikes_provider_options){.size = sizeof(struct pikes_provider_options),
                                                    .name = REFS_PROVIDER_NAME});
    for (uint64_t serial = 1; serial <= 3; serial++) {
        pikes_ref_log(REFS_CREATE, serial, 64, 0);
        pikes_ref_log(REFS_ADDREF, serial, 1, 0); /* LEAKS */
        if (serial != 2)
            pikes_ref_log(REFS_RELEASE, serial, 0, 0);
    }
    hold(4, 0x5008);
    hold(5, 0x4008);
    hold(6, (uintptr_t)&global);
    hold(7, 0x6010);
    return 0;
}
