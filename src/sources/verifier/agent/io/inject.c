/* Chooses failures and pending results that the call's descriptor could really give. */
#include "sources/verifier/agent/io/io.h"
#include "wire/syscall.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* The type bits of its mode. 0 for a bad descriptor, and for the likes of an eventfd. */
static mode_t type_of(int descriptor)
{
    struct stat facts = {0};
    return PK_SYSCALL(SYS_fstat, descriptor, &facts) == 0 ? facts.st_mode & S_IFMT : 0;
}

int inject_failure(const struct io_call *call, pk_stack stack)
{
    int error = call->error;
    if (call->traits & (CALL_READS | CALL_WRITES)) {
        mode_t type = type_of(call->descriptor);
        /* Standard error is where the program says what failed. */
        if (!type || call->descriptor == STDERR_FILENO)
            return 0;
        error = S_ISSOCK(type) ? ECONNRESET : S_ISREG(type) ? error : EIO;
    }
    struct failure failure = {PK_FAIL_IO, call->label, error, call->descriptor, call->size};
    return error && verifier_should_fail(stack, &failure) ? error : 0;
}

static bool is_stream_socket(int descriptor)
{
    int type = 0;
    PK_SYSCALL(SYS_getsockopt, descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM;
}

/* A datagram, a packet, and a write of up to PIPE_BUF bytes to a pipe are all or nothing. */
static bool can_be_short(const struct io_call *call, mode_t type, int flags)
{
    if (call->traits & (CALL_WHOLE | CALL_ACCEPTS) || call->size < 2 ||
        call->message_flags & (MSG_WAITALL | MSG_OOB | MSG_ERRQUEUE))
        return false;
    if (S_ISFIFO(type))
        return !(flags & O_DIRECT) && (call->traits & CALL_READS || call->size > PIPE_BUF);
    return !S_ISSOCK(type) || is_stream_socket(call->descriptor);
}

int inject_pending(struct io_call *call, pk_stack stack)
{
    /* The call after a refusal is not refused, so the program gets on at any probability. */
    static __thread bool was_refused;
    if (!(call->traits & (CALL_READS | CALL_WRITES | CALL_ACCEPTS)) || call->traits & CALL_STDIO ||
        descriptor_is_edge_triggered(call->descriptor))
        return 0;
    mode_t type = type_of(call->descriptor);
    if (!S_ISFIFO(type) && !S_ISSOCK(type) &&
        !(S_ISCHR(type) && !pk_is_forbidden(SYS_ioctl) && isatty(call->descriptor)))
        return 0;
    uint64_t bits = verifier_should_pend(stack);
    bool may_refuse = !was_refused && (call->size || call->traits & (CALL_ACCEPTS | CALL_WHOLE));
    was_refused = false;
    if (!bits)
        return 0;

    int flags = (int)MAX(PK_SYSCALL(SYS_fcntl, call->descriptor, F_GETFL), 0);
    enum pk_log_action choices[2];
    size_t count = 0;
    if (may_refuse && (flags & O_NONBLOCK || call->message_flags & MSG_DONTWAIT))
        choices[count++] = PK_ACTION_EAGAIN;
    else if (may_refuse && handlers_interrupt_calls())
        choices[count++] = PK_ACTION_EINTR;
    if (can_be_short(call, type, flags))
        choices[count++] = PK_ACTION_SHORT;
    if (!count)
        return 0;

    struct pk_log_entry entry = {
        .action = choices[bits % count], .size = call->size, .detail = call->descriptor};
    was_refused = entry.action != PK_ACTION_SHORT;
    if (!was_refused) {
        /* Every magnitude is as likely, since a buffer is often far larger than what arrives. */
        unsigned magnitudes = 64 - (unsigned)__builtin_clzll(call->size - 1);
        size_t most = MIN(call->size - 1, (size_t)2 << (bits >> 1 & 0xff) % magnitudes);
        entry.address = call->size = 1 + (bits >> 9) % most;
    }
    verifier_log(PK_LOG_PENDING, stack, call->name, entry);
    return !was_refused ? 0 : entry.action == PK_ACTION_EAGAIN ? EAGAIN : EINTR;
}
