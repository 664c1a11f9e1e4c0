/* Threads may race for an entry, but all find the same for as long as its descriptor is open. */
#include "sources/waits/agent/objects.h"

#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/side_call.h"
#include "sources/waits/agent/unix_peer.h"
#include "sources/waits/wire/calls.h"
#include "wire/hash.h"
#include "wire/syscall.h"

#include <netinet/in.h>
#include <sys/un.h>

enum {
    MOST_DESCRIPTORS = 1 << 20,
    PIECE = 1 << 11,
    WATCHES = 1 << 16,
};

static PK_PIECES(struct pk_endpoint, MOST_DESCRIPTORS, PIECE) endpoints;
/* A descriptor in an epoll set. It may be in several. */
struct watch {
    uint64_t data;
    uint16_t epoll_fd; /* the low bits */
    uint16_t closings; /* of `fd`, when it was added */
    int fd : 31;       /* 1 more than its number, or 0 */
    bool is_edge : 1;
};

/* By the hash of an epoll descriptor and its data. */
static struct {
    struct watch items[WATCHES];
} * watches;

uint64_t pk_object(enum pk_object_kind kind, uint64_t first, uint64_t second)
{
    uint64_t hash = pk_hash_word(pk_hash_word(pk_hash_word(0, kind), first), second);
    bool has_bytes =
        kind == PK_OBJECT_INODE || kind == PK_OBJECT_CONNECTION || kind == PK_OBJECT_EVENTFD;
    bool is_many = kind == PK_OBJECT_ADDRESS || kind == PK_OBJECT_SIGNAL;
    return hash << PK_OBJECT_FLAG_BITS | BIT(PK_OBJECT_FLAG_BITS - 1) |
           (is_many ? PK_OBJECT_IS_MANY : 0) | (has_bytes ? PK_OBJECT_HAS_BYTES : 0);
}

uint64_t pk_signal_object(uint32_t pid, uint32_t tid, uint32_t signal)
{
    return pk_object(PK_OBJECT_SIGNAL, (uint64_t)tid << 32 | pid, signal);
}

struct pk_endpoint *pk_endpoint_entry(int fd)
{
    return (unsigned)fd < MOST_DESCRIPTORS ? PK_ITEM_MAP(endpoints, (unsigned)fd) : NULL;
}

void pk_endpoint_set(int fd, enum pk_endpoint_kind kind, uint64_t in, uint64_t out)
{
    struct pk_endpoint *entry = pk_endpoint_entry(fd);
    if (!entry)
        return;
    entry->kind = kind;
    entry->in = in;
    entry->out = out;
    /* Pairs with the load in pk_endpoint_of. */
    STORE_RELEASE(&entry->is_known, true);
}

void pk_endpoints_forget(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd < MOST_DESCRIPTORS; fd++) {
        struct pk_endpoint *entry = PK_ITEM_IF_MAPPED(endpoints, fd);
        if (!entry)
            fd |= PIECE - 1;
        else
            *entry = (struct pk_endpoint){.closings = (uint16_t)(entry->closings + 1)};
    }
}

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

/* An address of version 4 is the same whether or not a socket of version 6 shows it. */
static struct sockaddr_in6 as_version_6(const struct sockaddr *address)
{
    struct sockaddr_in6 wide = {0};
    struct sockaddr_in narrow;
    if (address->sa_family == AF_INET6) {
        memcpy(&wide, address, offsetof(struct sockaddr_in6, sin6_scope_id));
        return wide;
    }
    memcpy(&narrow, address, sizeof narrow);
    wide.sin6_port = narrow.sin_port;
    wide.sin6_addr.s6_addr16[5] = UINT16_MAX;
    wide.sin6_addr.s6_addr32[3] = narrow.sin_addr.s_addr;
    return wide;
}

static uint64_t hash_internet(const struct sockaddr *address)
{
    struct sockaddr_in6 wide = as_version_6(address);
    return pk_hash_bytes(wide.sin6_port, &wide.sin6_addr, sizeof wide.sin6_addr);
}

static bool is_internet(const struct sockaddr *address, size_t size)
{
    return (address->sa_family == AF_INET && size >= sizeof(struct sockaddr_in)) ||
           (address->sa_family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id));
}

static uint64_t object_bound_to(const struct sockaddr *address, size_t size, bool is_datagram)
{
    size_t start = offsetof(struct sockaddr_un, sun_path);
    if (is_internet(address, size)) {
        uint16_t port = as_version_6(address).sin6_port;
        return port ? pk_object(PK_OBJECT_ADDRESS, port, is_datagram) : 0;
    }
    if (address->sa_family != AF_UNIX || size <= start)
        return 0;
    const char *path = (const char *)address + start;
    size = MIN(size, sizeof(struct sockaddr_un)) - start;
    return pk_object(PK_OBJECT_ADDRESS, pk_hash_bytes(0, path, *path ? strnlen(path, size) : size),
                     is_datagram);
}

uint64_t pk_object_at(const struct sockaddr *address, size_t size, bool is_datagram)
{
    if (is_internet(address, size)) {
        struct in6_addr host = as_version_6(address).sin6_addr;
        bool is_here = IN6_IS_ADDR_V4MAPPED(&host) ? host.s6_addr[12] == IN_LOOPBACKNET
                                                   : IN6_IS_ADDR_LOOPBACK(&host);
        if (!is_here)
            return 0;
    }
    return object_bound_to(address, size, is_datagram);
}

/* Both ends of a Unix connection go by the inode of one of them. */
static void set_connected(int fd, uint64_t inode, bool is_own)
{
    pk_endpoint_set(fd, PK_ENDPOINT_OTHER,
                    inode ? pk_object(PK_OBJECT_CONNECTION, inode, is_own) : 0,
                    inode ? pk_object(PK_OBJECT_CONNECTION, inode, !is_own) : 0);
}

static uint64_t inode_of(int fd)
{
    struct stat status = {0};
    PK_SYSCALL(SYS_fstat, fd, &status);
    return status.st_ino;
}

void pk_endpoints_pair(int first, int second)
{
    uint64_t one = inode_of(first), other = inode_of(second);
    set_connected(first, MIN(one, other), one < other);
    set_connected(second, MIN(one, other), other < one);
}

static int socket_option(int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    PK_SYSCALL(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
    return value;
}

/* A socket that is not yet bound or connected stays unknown. */
static void learn_socket(int fd, uint64_t inode)
{
    union address own = {0}, peer = {0};
    socklen_t own_size = sizeof own, peer_size = sizeof peer;
    PK_SYSCALL(SYS_getsockname, fd, &own, &own_size);
    bool is_local = own.any.sa_family == AF_UNIX;
    if (!is_local && !is_internet(&own.any, own_size)) {
        pk_endpoint_set(fd, PK_ENDPOINT_OTHER, 0, 0);
        return;
    }
    bool has_peer = PK_SYSCALL(SYS_getpeername, fd, &peer, &peer_size) == 0;
    bool is_datagram = socket_option(fd, SO_TYPE) == SOCK_DGRAM;
    uint64_t bound = object_bound_to(&own.any, own_size, is_datagram);
    bool has_named_peer = has_peer && peer_size > sizeof(sa_family_t);
    if (is_datagram && (has_named_peer || !has_peer)) {
        pk_endpoint_entry(fd)->needs_address = !has_peer;
        if (bound || is_local)
            pk_endpoint_set(fd, PK_ENDPOINT_OTHER, bound,
                            has_peer ? pk_object_at(&peer.any, peer_size, true) : 0);
    } else if (!has_peer) {
        if (socket_option(fd, SO_ACCEPTCONN))
            pk_endpoint_set(fd, PK_ENDPOINT_OTHER, bound, 0);
    } else if (!is_local) {
        uint64_t here = hash_internet(&own.any), there = hash_internet(&peer.any);
        pk_endpoint_set(fd, PK_ENDPOINT_OTHER, pk_object(PK_OBJECT_CONNECTION, there, here),
                        pk_object(PK_OBJECT_CONNECTION, here, there));
    } else if (has_named_peer && !bound) {
        /* A client's own inode serves, since the other end has none until it is accepted. */
        set_connected(fd, inode, true);
    } else {
        uint64_t other = pk_unix_peer(inode);
        uint64_t chosen = bound && !has_named_peer ? other : MIN(inode, other);
        set_connected(fd, chosen, chosen == inode);
    }
}

static void learn(void *argument)
{
    int fd = *(const int *)argument;
    struct stat status = {0};
    if (PK_SYSCALL(SYS_fstat, fd, &status) == -EBADF)
        return;
    uint64_t pipe =
        S_ISFIFO(status.st_mode) ? pk_object(PK_OBJECT_INODE, status.st_dev, status.st_ino) : 0;
    if (S_ISSOCK(status.st_mode))
        learn_socket(fd, status.st_ino);
    else
        pk_endpoint_set(fd, pipe ? PK_ENDPOINT_PIPE : PK_ENDPOINT_OTHER, pipe, pipe);
}

const struct pk_endpoint *pk_endpoint_of(int fd)
{
    static const struct pk_endpoint none;
    struct pk_endpoint *entry = pk_endpoint_entry(fd);
    if (entry && UNLIKELY(!LOAD_ACQUIRE(&entry->is_known))) {
        pk_side_call(learn, &fd);
    }
    return entry ?: &none;
}

static struct watch *watch_of(int epoll_fd, uint64_t data)
{
    uint64_t hash = pk_hash_word(pk_hash_word(0, (uint64_t)epoll_fd), data);
    return PK_REGION(watches) ? &watches->items[hash % WATCHES] : NULL;
}

void pk_endpoint_watch(int fd, int epoll_fd, uint64_t data, bool is_edge)
{
    const struct pk_endpoint *entry = pk_endpoint_entry(fd);
    struct watch *watch = watch_of(epoll_fd, data);
    if (entry && watch)
        *watch = (struct watch){.data = data,
                                .epoll_fd = (uint16_t)epoll_fd,
                                .closings = entry->closings,
                                .fd = (fd & (MOST_DESCRIPTORS - 1)) + 1,
                                .is_edge = is_edge};
}

int pk_endpoint_watched(int epoll_fd, uint64_t data, bool *is_edge)
{
    const struct watch *place = watch_of(epoll_fd, data);
    struct watch watch = place ? *place : (struct watch){0};
    const struct pk_endpoint *entry = pk_endpoint_entry(watch.fd - 1);
    bool is_current = entry && entry->closings == watch.closings && watch.data == data &&
                      watch.epoll_fd == (uint16_t)epoll_fd;
    *is_edge = watch.is_edge;
    return is_current ? watch.fd - 1 : -1;
}
