/* System calls are made directly, since malloc must not become a point of cancellation. */
#include "sources/refs/agent/gobject/socket.h"

#include "base/bytes.h"
#include "runtime/region.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>

static struct sockaddr_un server;
static socklen_t server_size;

bool pk_refs_socket_find(void)
{
    const char *name = secure_getenv(PK_REFS_SOCKET_VARIABLE);
    if (name)
        server_size = pk_refs_socket_address(name, &server);
    return name;
}

static bool exchange(const void *request, size_t size)
{
    if (PK_HAS_ANY(&pk_sandbox()->forbidden, SYS_socket, SYS_connect, SYS_sendto))
        return false;
    char answer = 0;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    if (TEMP_FAILURE_RETRY(syscall(SYS_connect, fd, &server, server_size)) == 0 &&
        TEMP_FAILURE_RETRY(syscall(SYS_sendto, fd, request, size, MSG_NOSIGNAL, NULL, 0)) > 0)
        TEMP_FAILURE_RETRY(syscall(SYS_read, fd, &answer, 1));
    syscall(SYS_close, fd);
    return answer;
}

void pk_refs_tell(const char *format, ...)
{
    int saved_errno = errno;
    char request[1024] = {PK_REFS_NOTE};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request + 1, sizeof request - 1, format, arguments);
    va_end(arguments);
    exchange(request, strlen(request));
    errno = saved_errno;
}

static size_t describe(pk_stack stack, char *request)
{
    size_t size = 1;
    for (struct pk_stack_node node; stack; stack = node.caller) {
        node = pk_stack_read(stack);
        if (!node.module)
            continue;
        size_t path_size = strlen(node.module->path) + 1;
        if (size + sizeof(uint64_t) + path_size > PK_REFS_REQUEST_SIZE)
            break;
        store_u64(request + size, node.address - node.module->bias - node.is_return);
        memcpy(request + size + sizeof(uint64_t), node.module->path, path_size);
        size += sizeof(uint64_t) + path_size;
    }
    return size;
}

bool pk_refs_ask(enum pk_refs_request kind, pk_stack stack)
{
    int saved_errno = errno;
    char *request = pk_region_map(PK_REFS_REQUEST_SIZE);
    bool answer = false;
    if (request) {
        *request = (char)kind;
        answer = exchange(request, describe(stack, request));
        pk_region_unmap(request, PK_REFS_REQUEST_SIZE);
    }
    errno = saved_errno;
    return answer;
}

bool pk_count_peek(uintptr_t address, int32_t *out)
{
    if (pk_is_single_threaded()) {
        memcpy(out, (const void *)address, sizeof *out);
        return true;
    }
    struct iovec to = {out, sizeof *out}, from = {(void *)address, sizeof *out};
    long self = PK_SYSCALL(SYS_gettid);
    return PK_SYSCALL(SYS_process_vm_readv, self, &to, 1, &from, 1) == sizeof *out;
}
