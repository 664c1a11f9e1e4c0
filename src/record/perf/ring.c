/* Maps a ring, and reads records where they lie unless they wrap round its end. */
#include "record/perf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_open(const struct perf_event_attr *attributes, int target, uint32_t cpu,
              unsigned long flags)
{
    struct perf_event_attr own = *attributes;
    own.size = sizeof own;
    own.use_clockid = 1;
    return (int)syscall(SYS_perf_event_open, &own, target, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

int ring_init(struct ring *ring, uint32_t cpu, size_t size, size_t watermark, clockid_t clock,
              const struct perf_layout *layout)
{
    const struct perf_event_attr owner = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .clockid = clock,
        .disabled = 1,
        .exclude_kernel = 1,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)watermark,
    };
    *ring = (struct ring){perf_open(&owner, 0, cpu, 0), cpu, layout, NULL, size};
    if (ring->fd < 0)
        return errno;
    void *memory =
        mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED)
        return errno;
    ring->control = memory;
    return 0;
}

void ring_deinit(struct ring *ring)
{
    if (ring->control)
        munmap(ring->control, (size_t)getpagesize() + ring->size);
    if (ring->fd >= 0)
        close(ring->fd);
}

pk_error *ring_drain(struct ring *ring,
                     pk_error *(*take)(void *context, const struct perf_record *record),
                     void *context)
{
    const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
    uint8_t joined[UINT16_MAX];
    /* Pairs with the kernel's store, which follows its writing of the records. */
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = ring->control->data_tail; tail < head;) {
        size_t offset = tail & (ring->size - 1), before_end = ring->size - offset;
        struct bytes bytes = {data + offset,
                              load_u16(data + offset + offsetof(struct perf_event_header, size))};
        if (bytes.size > before_end) {
            memcpy(joined, bytes.data, before_end);
            memcpy(joined + before_end, data, bytes.size - before_end);
            bytes.data = joined;
        }
        struct cursor in = cursor_over(bytes, "the kernel's perf buffer", tail);
        struct perf_record record;
        TRY(perf_record_read(&in, ring->layout, &record));
        record.cpu = ring->cpu;
        TRY(take(context, &record));
        tail += bytes.size;
        /* Pairs with the kernel's load before it writes over the room. */
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
    return NULL;
}
