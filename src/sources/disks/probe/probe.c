/*
 * Writes an event for each request to a block device. A request is seen as a thread queues it, so
 * it has that thread's stack. It ends in an interrupt of any other, perhaps merged with its
 * neighbours, so its duration is not known.
 */
#include "sources/disks/probe/probe.h"

#include "base/cleanup.h"
#include "record/perf/sampler.h"
#include "record/perf/tracepoints.h"
#include "sources/syscalls/events.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SECTOR = 512,
    MINOR_BITS = 20,
    SHORTEST_LETTERS = 8,
    DEVICE_NAME_SIZE = 64,
};

struct disks {
    struct sampled_event event;
    struct tracepoint_field device, sectors, letters;
    struct encoder_type *type;
    uint32_t last_device;
    char last_name[DEVICE_NAME_SIZE];
};

static void name_device(struct disks *disks, uint32_t device)
{
    if (*disks->last_name && device == disks->last_device)
        return;
    char link[64], target[PATH_MAX] = "";
    snprintf(link, sizeof link, "/sys/dev/block/%u:%u", device >> MINOR_BITS,
             device & ((1U << MINOR_BITS) - 1));
    const char *name = readlink(link, target, sizeof target - 1) > 0 ? strrchr(target, '/') : NULL;
    snprintf(disks->last_name, sizeof disks->last_name, "/dev%.*s", DEVICE_NAME_SIZE - 5,
             name ?: link + strlen("/sys/dev"));
    disks->last_device = device;
}

static pk_error *write_request(void *context, struct writer *writer, struct event_sample *sample)
{
    struct disks *disks = context;
    struct bytes raw = bytes_of(sample->raw, sizeof sample->raw);
    char letters[SHORTEST_LETTERS + 1] = "";
    struct {
        struct pk_io_transfer fixed;
        char path[DEVICE_NAME_SIZE];
    } transfer = {.fixed = {.duration_ns = PK_IO_UNKNOWN_DURATION, .kind = PK_IO_DISK}};
    uint32_t device, sectors;
    if (!tracepoint_read(raw, disks->device, &device, sizeof device) ||
        !tracepoint_read(raw, disks->sectors, &sectors, sizeof sectors) ||
        !tracepoint_read(raw, disks->letters, letters, SHORTEST_LETTERS))
        return NULL;
    /* As in blktrace: F is a flush, R a read and W a write. Others, such as D, move no data. */
    if (!strpbrk(letters, sectors ? "RW" : "F"))
        return NULL;
    transfer.fixed.bytes = (uint64_t)sectors * SECTOR;
    transfer.fixed.operation = !sectors               ? PK_IO_FLUSH
                               : strchr(letters, 'W') ? PK_IO_WRITE
                                                      : PK_IO_READ;
    name_device(disks, device);
    strcpy(transfer.path, disks->last_name);
    static const struct pikes_event events[] = {PK_EACH_IO_EVENT(PK_AS_EVENT)};
    TRY(writer_own_type(writer, PK_IO_PROVIDER, &events[PK_IO_TRANSFER], &disks->type));
    sample->outgoing.type = disks->type;
    sample->outgoing.payload =
        bytes_of(&transfer, sizeof transfer.fixed + strlen(transfer.path) + 1);
    return writer_event(writer, &sample->outgoing);
}

pk_error *disks_probe_create(const char *cgroup, struct probe **out)
{
    static const char option[] = "--disks", tracepoint[] = "block/block_bio_queue";
    AUTO_FREE struct disks *disks = calloc(1, sizeof *disks);
    TRY_ALLOC(disks);
    TRY(tracepoint_need(option, tracepoint, "dev", &disks->device));
    TRY(tracepoint_need(option, tracepoint, "nr_sector", &disks->sectors));
    TRY(tracepoint_need(option, tracepoint, "rwbs", &disks->letters));
    disks->event = tracepoint_event(option, disks->device);
    struct sampler_options options = {.events = &disks->event,
                                      .event_count = 1,
                                      .interval = TRACEPOINT_INTERVAL,
                                      .cgroup = cgroup,
                                      .write = write_request,
                                      .destroy = free};
    options.context = TAKE_POINTER(disks);
    return sampler_create(&options, out);
}
