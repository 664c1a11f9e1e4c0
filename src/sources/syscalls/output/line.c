/* Spells out each argument by its letter in the call's signature. */
#include "sources/syscalls/output/line.h"

#include "base/errno_name.h"
#include "base/escape.h"
#include "base/macros.h"
#include "sources/syscalls/tables/call.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* It applies if the bits of `mask` are `value`. A list ends in NULL. */
struct constant {
    const char *name;
    uint32_t value;
    uint32_t mask;
};

/* clang-format off */
#define FLAG(name) {#name, name, name}
#define ONE_OF(mask, name) {#name, name, mask}
#define IS(name) {#name, name, UINT32_MAX}
#define FUTEX_OPERATION(name) {#name, name, 0x7f}

static const struct constant open_flags[] = {
    ONE_OF(O_ACCMODE, O_RDONLY), ONE_OF(O_ACCMODE, O_WRONLY), ONE_OF(O_ACCMODE, O_RDWR),
    FLAG(O_CREAT), FLAG(O_EXCL), FLAG(O_NOCTTY), FLAG(O_TRUNC), FLAG(O_APPEND), FLAG(O_NONBLOCK),
    FLAG(O_SYNC), FLAG(O_DSYNC), FLAG(O_DIRECT), FLAG(O_NOFOLLOW), FLAG(O_NOATIME), FLAG(O_CLOEXEC),
    FLAG(O_PATH), FLAG(O_TMPFILE), FLAG(O_DIRECTORY), {NULL}};
static const struct constant protections[] = {
    IS(PROT_NONE), FLAG(PROT_READ), FLAG(PROT_WRITE), FLAG(PROT_EXEC), {NULL}};
static const struct constant map_flags[] = {
    FLAG(MAP_SHARED), FLAG(MAP_PRIVATE), FLAG(MAP_FIXED), FLAG(MAP_ANONYMOUS), FLAG(MAP_NORESERVE),
    FLAG(MAP_POPULATE), FLAG(MAP_GROWSDOWN), FLAG(MAP_DENYWRITE), FLAG(MAP_LOCKED), FLAG(MAP_STACK),
    FLAG(MAP_HUGETLB), {NULL}};
static const struct constant futex_operations[] = {
    FUTEX_OPERATION(FUTEX_WAIT), FUTEX_OPERATION(FUTEX_WAKE), FUTEX_OPERATION(FUTEX_CMP_REQUEUE),
    FUTEX_OPERATION(FUTEX_WAKE_OP), FUTEX_OPERATION(FUTEX_LOCK_PI), FUTEX_OPERATION(FUTEX_UNLOCK_PI),
    FUTEX_OPERATION(FUTEX_WAIT_BITSET), FUTEX_OPERATION(FUTEX_WAKE_BITSET),
    FLAG(FUTEX_PRIVATE_FLAG), FLAG(FUTEX_CLOCK_REALTIME), {NULL}};
static const struct constant whences[] = {
    IS(SEEK_SET), IS(SEEK_CUR), IS(SEEK_END), IS(SEEK_DATA), IS(SEEK_HOLE), {NULL}};
static const struct constant fcntl_commands[] = {
    IS(F_DUPFD), IS(F_GETFD), IS(F_SETFD), IS(F_GETFL), IS(F_SETFL), IS(F_GETLK), IS(F_SETLK),
    IS(F_SETLKW), IS(F_SETOWN), IS(F_OFD_GETLK), IS(F_OFD_SETLK), IS(F_OFD_SETLKW),
    IS(F_DUPFD_CLOEXEC), IS(F_SETPIPE_SZ), IS(F_GETPIPE_SZ), IS(F_ADD_SEALS), {NULL}};
static const struct constant domains[] = {
    IS(AF_UNIX), IS(AF_INET), IS(AF_INET6), IS(AF_NETLINK), IS(AF_PACKET), {NULL}};
static const struct constant socket_types[] = {
    ONE_OF(0xf, SOCK_STREAM), ONE_OF(0xf, SOCK_DGRAM), ONE_OF(0xf, SOCK_RAW),
    ONE_OF(0xf, SOCK_SEQPACKET), FLAG(SOCK_CLOEXEC), FLAG(SOCK_NONBLOCK), {NULL}};
static const struct constant receive_flags[] = {
    FLAG(MSG_OOB), FLAG(MSG_PEEK), FLAG(MSG_TRUNC), FLAG(MSG_DONTWAIT), FLAG(MSG_WAITALL),
    FLAG(MSG_ERRQUEUE), FLAG(MSG_NOSIGNAL), FLAG(MSG_WAITFORONE), FLAG(MSG_CMSG_CLOEXEC), {NULL}};
static const struct constant signals[] = {
    IS(SIGHUP), IS(SIGINT), IS(SIGQUIT), IS(SIGILL), IS(SIGTRAP), IS(SIGABRT), IS(SIGBUS),
    IS(SIGFPE), IS(SIGKILL), IS(SIGUSR1), IS(SIGSEGV), IS(SIGUSR2), IS(SIGPIPE), IS(SIGALRM),
    IS(SIGTERM), IS(SIGCHLD), IS(SIGCONT), IS(SIGSTOP), IS(SIGTSTP), IS(SIGTTIN), IS(SIGTTOU),
    IS(SIGURG), IS(SIGXCPU), IS(SIGXFSZ), IS(SIGVTALRM), IS(SIGPROF), IS(SIGWINCH), IS(SIGIO),
    IS(SIGSYS), {NULL}};

static const struct constant *const constants_by_letter[128] = {
    ['O'] = open_flags, ['P'] = protections, ['M'] = map_flags, ['F'] = futex_operations,
    ['W'] = whences, ['c'] = fcntl_commands, ['D'] = domains, ['T'] = socket_types, ['s'] = signals,
    ['R'] = receive_flags};
/* clang-format on */

static void append_constants(struct buffer *out, const struct constant *constants, uint32_t value)
{
    uint32_t named = 0;
    for (; constants->name; constants++) {
        if ((value & constants->mask) != constants->value || named & constants->mask)
            continue;
        buffer_printf(out, "%s%s", named ? "|" : "", constants->name);
        named |= constants->mask;
    }
    if (!named)
        buffer_printf(out, "%" PRIu32, value);
    else if (value & ~named)
        buffer_printf(out, "|%#" PRIx32, value & ~named);
}

static void append_path(struct buffer *out, struct bytes path)
{
    if (!path.size)
        return;
    buffer_append_string(out, "<");
    escape_terminal(out, path);
    buffer_append_string(out, ">");
}

static void append_quoted(struct buffer *out, struct bytes text)
{
    buffer_append_string(out, "\"");
    escape_append(out, text, ESCAPE_QUOTED);
    buffer_append_string(out, "\"");
}

static void append_number(struct buffer *out, char letter, uint64_t value)
{
    if (constants_by_letter[(int)letter])
        append_constants(out, constants_by_letter[(int)letter], (uint32_t)value);
    else if (letter == 'd' && (int32_t)value == AT_FDCWD)
        buffer_append_string(out, "AT_FDCWD");
    else if (strchr("dfgi", letter))
        buffer_printf(out, "%" PRId32, (int32_t)value);
    else if (letter == 'l')
        buffer_printf(out, "%" PRId64, (int64_t)value);
    else if (letter == 'u')
        buffer_printf(out, "%" PRIu64, value);
    else if (letter == 'o')
        buffer_printf(out, "%#" PRIo32, (uint32_t)value);
    else
        buffer_printf(out, "%#" PRIx64, value);
}

static void append_arguments(struct buffer *out, const struct system_call *call, bool names_result)
{
    const char *letters = call->signature->arguments;
    const struct bytes *text = call->texts;
    int address = pk_signature_find(call->signature, 'a');
    bool has_address = address >= 0 && call->arguments[address];
    for (size_t i = 0; letters[i]; i++) {
        uint64_t value = call->arguments[i];
        /* A mode is ignored, and often not set, unless a file may be created. */
        if (letters[i] == 'o' && i && letters[i - 1] == 'O' && !(call->arguments[i - 1] & O_CREAT))
            continue;
        buffer_append_string(out, i ? ", " : "");
        if (strchr("pt", letters[i]) && value)
            append_quoted(out, *text);
        else if (letters[i] == 'a' && has_address)
            append_quoted(out, call->path);
        else
            append_number(out, letters[i], value);
        if (letters[i] == 'g')
            append_path(out, *text);
        else if ((letters[i] == 'f' || (letters[i] == 'd' && !i && !text->size)) && !names_result &&
                 !has_address)
            append_path(out, call->path);
        text += strchr("ptg", letters[i]) != NULL;
    }
}

bool system_call_append_line(struct buffer *out, const struct event *event)
{
    struct system_call call;
    if (!system_call_read(event, &call))
        return false;
    int failure = system_call_errno(&call);
    bool names_result = call.signature->kind == PK_CALL_OPENS && !failure;
    if (call.fixed.vfork_child && call.fixed.vfork_child != event->pid)
        buffer_printf(out, "[child %" PRIu32 "] ", call.fixed.vfork_child);
    escape_terminal_string(out, call.name);
    buffer_append_string(out, "(");
    append_arguments(out, &call, names_result);
    buffer_append_string(out, ") = ");
    if (call.signature->kind == PK_CALL_ENDS) {
        buffer_append_string(out, "?");
        return true;
    }
    if (failure)
        buffer_printf(out, "-1 %s", errno_name(failure));
    else
        append_number(out, call.signature->kind == PK_CALL_MAPS ? 'x' : 'l',
                      (uint64_t)call.fixed.result);
    if (failure && failure < 512)
        buffer_printf(out, " (%s)", strerror(failure));
    if (names_result)
        append_path(out, call.path);
    uint64_t nanoseconds = call.fixed.duration_ns;
    buffer_printf(out, " <%" PRIu64 ".%09" PRIu64 ">", nanoseconds / 1000000000,
                  nanoseconds % 1000000000);
    return true;
}
