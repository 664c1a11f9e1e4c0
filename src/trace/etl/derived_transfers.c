/*
 * Derives transfers from DiskIo, FileIo, TcpIp and UdpIp, or else from the manifest providers that
 * repeat them. An IRP ties a request to its end.
 */
#include "sources/syscalls/events.h"
#include "trace/etl/survey.h"

#include <arpa/inet.h>
#include <stdio.h>

#define STATUS_END_OF_FILE UINT32_C(0xc0000011)

enum {
    STATUS_SEVERITY_SHIFT = 30,
    SEVERITY_ERROR = 3,
    /* A network event has the pid, the size, two addresses and two ports, each pair "d" first. */
    ADDRESSES_OFFSET = 8,
    IPV6_IDS = 16,         /* more than those of IPv4 */
    PROVIDER_UDP_IDS = 32, /* more than those of TCP */
};

struct request {
    bool is_open;
    struct event owner;
    enum pk_io_operation operation;
    const char *path;
};

static enum pk_io_operation operation_of(const struct deriving *from)
{
    unsigned id = from->record->identity.descriptor.id;
    if (from->layout->role == ROLE_TCP || from->layout->role == ROLE_UDP)
        return id % IPV6_IDS == 10 ? PK_IO_WRITE : PK_IO_READ;
    /* Those of a disk, an optical disk, the file group and the file provider. */
    if (id == 10 || id == 55 || id == 67 || id == 15)
        return PK_IO_READ;
    return id == 11 || id == 56 || id == 68 || id == 16 ? PK_IO_WRITE : PK_IO_FLUSH;
}

/* A provider's event has the thread that wrote it, which for a completion is any thread. */
static struct event owner_of_completion(const struct deriving *from)
{
    struct event owner = *from->event;
    uint32_t pid = (uint32_t)layout_number(from->layout, PART_PID, owner.payload, UNKNOWN_ID);
    if (!class_is_provider(from->layout->class) || pid == owner.pid)
        return owner;
    return (struct event){.pid = pid,
                          .tid = UNKNOWN_ID,
                          .cpu = owner.cpu,
                          .process_name = machine_process_name(&from->trace->machine, pid),
                          .thread_name = ""};
}

/* A file's request and its disk's may have the same IRP, whose address is even. */
static pk_error *find_request(const struct deriving *from, enum pk_io_kind kind,
                              struct request **out)
{
    return derived_state(from, &from->trace->derived.requests,
                         derived_number(from, PART_REQUEST) ^ kind, sizeof **out, (void **)out);
}

static pk_error *start_on_disk(const struct deriving *from)
{
    struct request *request;
    TRY(find_request(from, PK_IO_DISK, &request));
    if (request)
        *request = (struct request){.is_open = true, .owner = *from->event};
    return NULL;
}

/* It ends on whatever thread is interrupted, so only its start has a stack that tells who asked. */
static pk_error *end_on_disk(const struct deriving *from)
{
    struct request *request;
    const char *path;
    TRY(find_request(from, PK_IO_DISK, &request));
    TRY(derived_path(from, &path));
    struct event owner = owner_of_completion(from);
    if (request && request->is_open) {
        owner = from->layout->parts[PART_TID].field &&
                        layout_number(from->layout, PART_TID, from->record->payload, 0)
                    ? owner
                    : request->owner;
        owner.stack = request->owner.stack;
        request->is_open = false;
    }
    unsigned __int128 scaled = (unsigned __int128)derived_number(from, PART_TICKS) * 1000000000;
    uint64_t frequency = from->trace->file.counter_frequency ?: from->trace->file.clock.frequency;
    struct pk_io_transfer transfer = {.duration_ns = (uint64_t)MIN(scaled / frequency, UINT64_MAX),
                                      .bytes = derived_number(from, PART_SIZE),
                                      .kind = PK_IO_DISK,
                                      .operation = operation_of(from)};
    return derived_add(from, DERIVED_TRANSFER, &owner, MAP_KEY(transfer), path);
}

static pk_error *start_on_file(const struct deriving *from)
{
    struct request made = {.is_open = true, .owner = *from->event, .operation = operation_of(from)};
    TRY(derived_path(from, &made.path));
    struct request *request = NULL;
    const struct derived *derived = &from->trace->derived;
    uint64_t roles =
        class_is_provider(from->layout->class) ? derived->provider_roles : derived->kernel_roles;
    TRY(roles & ROLE_BIT(ROLE_FILE_END) ? find_request(from, PK_IO_FILE, &request) : NULL);
    if (request) {
        *request = made;
        return NULL;
    }
    struct pk_io_transfer transfer = {.duration_ns = PK_IO_UNKNOWN_DURATION,
                                      .bytes = derived_number(from, PART_SIZE),
                                      .kind = PK_IO_FILE,
                                      .operation = made.operation};
    return derived_add(from, DERIVED_TRANSFER, from->event, MAP_KEY(transfer), made.path);
}

static pk_error *end_on_file(const struct deriving *from)
{
    struct request *request;
    TRY(find_request(from, PK_IO_FILE, &request));
    if (!request || !request->is_open)
        return NULL;
    request->is_open = false;
    uint32_t status = (uint32_t)derived_number(from, PART_STATUS);
    bool has_failed = status >> STATUS_SEVERITY_SHIFT == SEVERITY_ERROR;
    if (has_failed && status != STATUS_END_OF_FILE)
        return NULL;
    bool has_bytes = !has_failed && request->operation != PK_IO_FLUSH;
    struct pk_io_transfer transfer = {.duration_ns =
                                          (uint64_t)MAX(from->event->time - request->owner.time, 0),
                                      .bytes = has_bytes ? derived_number(from, PART_RESULT) : 0,
                                      .kind = PK_IO_FILE,
                                      .operation = request->operation};
    return derived_add(from, DERIVED_TRANSFER, &request->owner, MAP_KEY(transfer), request->path);
}

/* TCP's "d" is always the peer. UDP's is where the datagram went. */
static pk_error *transfer_on_network(const struct deriving *from)
{
    struct bytes payload = from->record->payload;
    struct pk_io_transfer transfer = {.duration_ns = PK_IO_UNKNOWN_DURATION,
                                      .bytes = derived_number(from, PART_SIZE),
                                      .kind = PK_IO_NETWORK,
                                      .operation = operation_of(from)};
    bool is_ipv6 = from->record->identity.descriptor.id % PROVIDER_UDP_IDS > IPV6_IDS;
    bool is_udp = from->layout->role == ROLE_UDP;
    size_t size = is_ipv6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
    size_t side = is_udp && transfer.operation == PK_IO_READ, ports = ADDRESSES_OFFSET + 2 * size;
    if (payload.size < ports + 2 * sizeof(uint16_t))
        return NULL;
    struct in6_addr address;
    memcpy(&address, payload.data + ADDRESSES_OFFSET + side * size, size);
    char host[INET6_ADDRSTRLEN], peer[sizeof host + sizeof "[]:65535"];
    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, &address, host, sizeof host);
    snprintf(peer, sizeof peer, "%s%s%s:%u", is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "",
             ntohs(load_u16(payload.data + ports + side * sizeof(uint16_t))));
    struct event owner = owner_of_completion(from);
    return derived_add(from, DERIVED_TRANSFER, &owner, MAP_KEY(transfer), peer);
}

pk_error *derive_transfer(const struct deriving *from)
{
    bool is_wanted;
    TRY(derived_is_wanted(from, DERIVED_TRANSFER, &is_wanted));
    enum role role = from->layout->role;
    if (!is_wanted ||
        derived_is_repeat(from, ROLE_BIT(role == ROLE_FILE_END ? ROLE_FILE_START : role)))
        return NULL;
    switch (role) {
    case ROLE_DISK_START:
        return start_on_disk(from);
    case ROLE_DISK_END:
        return end_on_disk(from);
    case ROLE_FILE_START:
        return start_on_file(from);
    case ROLE_FILE_END:
        return end_on_file(from);
    case ROLE_TCP:
    case ROLE_UDP:
        return transfer_on_network(from);
    default:
        return NULL;
    }
}
