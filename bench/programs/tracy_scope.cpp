/*
 * Times an empty scope with Tracy, at its best: no viewer reads its queue meanwhile, and that has
 * been filled and emptied once, so it needs no new memory.
 */
#include <tracy/Tracy.hpp>

#include <stdint.h>

static inline void zone()
{
    ZoneScopedN("Step");
}

static void warm_queue(uint64_t zones)
{
    for (uint64_t i = 0; i < zones; i++)
        zone();
    while (tracy::GetToken()->dequeue_bulk([](uint32_t) {}, [](tracy::QueueItem *, size_t) {}))
        continue;
}

#define PREPARE(events) warm_queue(events)
#define WRITE(id, status, path) zone()
#include "writer.h"

int main(int argc, char **argv)
{
    return run_writers(argc, argv);
}
