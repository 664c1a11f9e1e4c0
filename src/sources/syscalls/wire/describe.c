/* Nothing here takes a lock or allocates, since a program's call may come from anywhere. */
#include "sources/syscalls/wire/describe.h"

#include "base/macros.h"
#include "wire/syscall.h"

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    PAGE = 4096,
    TEXT_STEP = 128,
};

static void append(struct pk_text *text, const char *bytes, size_t size)
{
    size = MIN(size, sizeof text->bytes - 1 - text->length);
    memcpy(text->bytes + text->length, bytes, size);
    text->length += size;
}

static void append_string(struct pk_text *text, const char *string)
{
    append(text, string, strlen(string));
}

static char *put_number(char *to, unsigned long number, unsigned base)
{
    if (number >= base)
        to = put_number(to, number / base, base);
    *to = "0123456789abcdef"[number % base];
    return to + 1;
}

static void append_number(struct pk_text *text, const char *before, unsigned number, unsigned base)
{
    char digits[16];
    append_string(text, before);
    append(text, digits, (size_t)(put_number(digits, number, base) - digits));
}

static bool read_bytes(struct pk_process_access *access, uint64_t address, void *out, size_t size)
{
    size_t first = MIN(size, PAGE - address % PAGE);
    return access->read(access, address, out, first) &&
           (first == size ||
            access->read(access, address + first, (char *)out + first, size - first));
}

static void read_text(struct pk_process_access *access, uint64_t address, struct pk_text *out)
{
    for (out->length = 0; out->length < PATH_MAX;) {
        char *to = out->bytes + out->length;
        size_t size = TEXT_STEP - (address + out->length) % TEXT_STEP;
        if (!access->read(access, address + out->length, to, size))
            return;
        size_t length = strnlen(to, size);
        out->length += length;
        if (length < size)
            return;
    }
}

static void append_ipv4(struct pk_text *out, const uint8_t bytes[4])
{
    for (int i = 0; i < 4; i++)
        append_number(out, i ? "." : "", bytes[i], 10);
}

/* The first run of zeros is left out. */
static void append_ipv6(struct pk_text *out, const uint8_t bytes[16])
{
    unsigned groups[8], first_zero = 8, end_of_zeros = 8;
    for (unsigned i = 8; i--;) {
        groups[i] = (unsigned)bytes[2 * i] << 8 | bytes[2 * i + 1];
        if (!groups[i] && i < 7 && !groups[i + 1]) {
            end_of_zeros = first_zero == i + 1 ? end_of_zeros : i + 2;
            first_zero = i;
        }
    }
    append_string(out, "[");
    for (unsigned i = 0; i < 8; i++) {
        if (i == first_zero)
            append_string(out, "::");
        else if (i < first_zero || i >= end_of_zeros)
            append_number(out, i && i != end_of_zeros ? ":" : "", groups[i], 16);
    }
    append_string(out, "]");
}

union address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un local;
};

/* False, with nothing added, for an address that has no name. */
static bool append_address(struct pk_text *out, const union address *address, size_t size)
{
    const size_t path_offset = offsetof(struct sockaddr_un, sun_path);
    sa_family_t family = size > path_offset ? address->any.sa_family : AF_UNSPEC;
    if (family == AF_UNIX) {
        const char *path = address->local.sun_path;
        size_t skipped = !*path, room = MIN(size, sizeof address->local) - path_offset - skipped;
        append_string(out, skipped ? "unix:@" : "unix:");
        append(out, path + skipped, strnlen(path + skipped, room));
        return true;
    }
    if (family == AF_INET && size >= offsetof(struct sockaddr_in, sin_zero))
        append_ipv4(out, (const uint8_t *)&address->ipv4.sin_addr);
    else if (family != AF_INET6 || size < offsetof(struct sockaddr_in6, sin6_scope_id))
        return false;
    else if (IN6_IS_ADDR_V4MAPPED(&address->ipv6.sin6_addr))
        append_ipv4(out, address->ipv6.sin6_addr.s6_addr + 12);
    else
        append_ipv6(out, address->ipv6.sin6_addr.s6_addr);
    append_number(out, ":", ntohs(address->ipv4.sin_port), 10);
    return true;
}

/* It leaves `out` alone if there is none. */
static void read_address(struct pk_process_access *access, uint64_t at, size_t size,
                         struct pk_text *out)
{
    union address address = {0};
    size_t old_length = out->length;
    size = MIN(size, sizeof address);
    if (!at || !size || !read_bytes(access, at, &address, size))
        return;
    out->length = 0;
    if (!append_address(out, &address, size))
        out->length = old_length;
}

bool pk_name_from_proc(const char *thread, int fd, struct pk_text *out)
{
    char link[64], *end = stpcpy(stpcpy(link, "/proc/"), thread);
    if (fd == AT_FDCWD)
        stpcpy(end, "/cwd");
    else
        *put_number(stpcpy(end, "/fd/"), (unsigned)fd, 10) = 0;
    long length = PK_SYSCALL(SYS_readlinkat, AT_FDCWD, link, out->bytes, PATH_MAX);
    out->length = (size_t)MAX(length, 0);
    return length > 0;
}

#define SOCKET_PREFIX "socket:"

bool pk_name_is_socket(const struct pk_text *name)
{
    return name->length > strlen(SOCKET_PREFIX) &&
           memcmp(name->bytes, SOCKET_PREFIX, strlen(SOCKET_PREFIX)) == 0;
}

void pk_name_socket(int socket, struct pk_text *out)
{
    union address address = {0};
    size_t old_length = out->length;
    socklen_t size = sizeof address;
    out->length = 0;
    if (PK_SYSCALL(SYS_getpeername, socket, &address, &size) == 0 &&
        append_address(out, &address, size))
        return;
    size = sizeof address;
    bool has_own = PK_SYSCALL(SYS_getsockname, socket, &address, &size) == 0;
    if (has_own && address.any.sa_family != AF_UNIX) {
        append_string(out, SOCKET_PREFIX);
        has_own = address.ipv4.sin_port;
    }
    if (!has_own || !append_address(out, &address, size))
        out->length = old_length;
}

void pk_describe_numbers(const struct pk_signature *signature, const uint64_t arguments[6],
                         int64_t result, struct pk_syscall_event *out)
{
    /* The other registers hold whatever the program left there. */
    uint64_t used[6] = {0};
    bool peeks = false;
    for (size_t i = 0; signature->arguments[i]; i++) {
        used[i] = arguments[i];
        peeks |= signature->arguments[i] == 'R' && arguments[i] & MSG_PEEK;
    }
    memcpy((char *)out + offsetof(struct pk_syscall_event, arg0), used, sizeof used);
    bool transfers = signature->kind == PK_CALL_READS || signature->kind == PK_CALL_WRITES;
    out->result = result;
    out->bytes = transfers && !peeks && result > 0 ? (uint64_t)result : 0;
}

bool pk_call_needs_memory(const struct pk_signature *signature, const uint64_t arguments[6])
{
    for (size_t i = 0; signature->arguments[i]; i++) {
        char letter = signature->arguments[i];
        if (letter == 'p' || letter == 't' || letter == 'g' || letter == 'm' || letter == 'n' ||
            ((letter == 'a' || letter == 'A') && arguments[i]))
            return true;
    }
    return signature->kind == PK_CALL_OPENS;
}

static void resolve(struct pk_process_access *access, int folder, const struct pk_text *name,
                    struct pk_text *out)
{
    const char *rest = name->bytes, *end = rest + name->length;
    out->length = 0;
    if ((rest == end || *rest != '/') && access->name(access, folder, out)) {
        while (rest < end && rest[0] == '.' && (rest + 1 == end || rest[1] == '/'))
            rest = MIN(rest + 2, end);
        if (rest < end && out->bytes[out->length - 1] != '/')
            append_string(out, "/");
    }
    append(out, rest, (size_t)(end - rest));
}

void pk_describe_arguments(struct pk_described_call *call, struct pk_process_access *access)
{
    struct pk_text *path = &call->texts[0], *text = &call->texts[1];
    call->texts[0].length = call->texts[1].length = call->texts[2].length = 0;
    const char *letters = call->signature->arguments;
    for (size_t i = 0; letters[i]; i++) {
        uint64_t argument = call->arguments[i];
        if (letters[i] == 'f' &&
            pk_descriptor_given(call->signature, call->arguments, (int)i) >= 0) {
            access->name(access, (int)argument, path);
        } else if (letters[i] == 'g') {
            access->name(access, (int)argument, text++);
        } else if (letters[i] == 'a') {
            read_address(access, argument, (uint32_t)call->arguments[i + 1], path);
        } else if (letters[i] == 't') {
            read_text(access, argument, text++);
        } else if (letters[i] == 'p') {
            read_text(access, argument, text);
            int folder = i && letters[i - 1] == 'd' ? (int)call->arguments[i - 1] : AT_FDCWD;
            if (folder != AT_FDCWD || text->length)
                resolve(access, folder, text, path);
            text++;
        }
    }
}

bool pk_may_receive_address(const struct pk_signature *signature)
{
    return signature->kind == PK_CALL_READS && strpbrk(signature->arguments, "Amn");
}

/* Where the call has its peer's address, or the first message's. False if it has none. */
static bool find_address(const struct pk_signature *signature, const uint64_t arguments[6],
                         struct pk_process_access *access, struct msghdr *out)
{
    int address = pk_signature_find(signature, 'A');
    if (address >= 0) {
        out->msg_name = (void *)arguments[address];
        return out->msg_name && read_bytes(access, arguments[address + 1], &out->msg_namelen,
                                           sizeof out->msg_namelen);
    }
    int message = MAX(pk_signature_find(signature, 'm'), pk_signature_find(signature, 'n'));
    return message >= 0 && read_bytes(access, arguments[message], out, sizeof *out);
}

uint32_t pk_address_room(const struct pk_signature *signature, const uint64_t arguments[6],
                         struct pk_process_access *access)
{
    struct msghdr header;
    return find_address(signature, arguments, access, &header) ? header.msg_namelen : 0;
}

/* Adds up their bytes. False if they are not all for one peer. */
static bool sum_messages(struct pk_process_access *access, uint64_t array, int64_t count,
                         uint64_t *sum)
{
    bool has_one_peer = true;
    union address first;
    struct mmsghdr message;
    *sum = 0;
    for (int64_t i = 0; i < count && read_bytes(access, array + (uint64_t)i * sizeof message,
                                                &message, sizeof message);
         i++) {
        *sum += message.msg_len;
        union address address;
        memset(&address, 0, sizeof address);
        if (has_one_peer && message.msg_hdr.msg_name)
            read_bytes(access, (uintptr_t)message.msg_hdr.msg_name, &address,
                       MIN(message.msg_hdr.msg_namelen, sizeof address));
        if (!i)
            memcpy(&first, &address, sizeof first);
        has_one_peer &= memcmp(&first.local, &address.local, sizeof first.local) == 0;
    }
    return has_one_peer;
}

void pk_describe_result(struct pk_described_call *call, struct pk_process_access *access,
                        int64_t result)
{
    const struct pk_signature *signature = call->signature;
    struct pk_text *path = &call->texts[0];
    pk_describe_numbers(signature, call->arguments, result, &call->fixed);
    if (result < 0)
        return;
    int several = pk_signature_find(signature, 'n');
    uint64_t sum = 0;
    bool has_one_peer = several < 0 || sum_messages(access, call->arguments[several], result, &sum);
    if (several >= 0 && call->fixed.bytes)
        call->fixed.bytes = sum;
    struct msghdr header;
    if (has_one_peer && find_address(signature, call->arguments, access, &header) &&
        (signature->kind != PK_CALL_READS || header.msg_namelen <= call->address_room))
        read_address(access, (uintptr_t)header.msg_name, header.msg_namelen, path);
    /* Where the kernel will not name the new descriptor or folder, the name that was given stands.
     */
    size_t old_length = path->length;
    bool opens = signature->kind == PK_CALL_OPENS;
    if ((opens || pk_signature_number(signature) == SYS_chdir) &&
        !access->name(access, opens ? (int)result : AT_FDCWD, path))
        path->length = old_length;
}

size_t pk_described_size(const struct pk_described_call *call)
{
    size_t size = sizeof call->fixed;
    for (size_t i = 0; i < COUNT_OF(call->texts); i++)
        size += call->texts[i].length + 1;
    return size;
}

void pk_described_copy(const struct pk_described_call *call, unsigned char *to)
{
    to = mempcpy(to, &call->fixed, sizeof call->fixed);
    for (size_t i = 0; i < COUNT_OF(call->texts); i++) {
        to = mempcpy(to, call->texts[i].bytes, call->texts[i].length);
        *to++ = 0;
    }
}

size_t pk_call_metadata(long number, char out[PK_CALL_METADATA_SIZE])
{
    static const char fields[] = "\0" PK_SYSCALL_FIELDS(PK_FIELD);
    _Static_assert(1 + sizeof pk_signatures->name + sizeof fields <= PK_CALL_METADATA_SIZE, "fits");
    const char *name = pk_signature_numbered(number)->name;
    *out = 0;
    char *end = stpcpy(out + 1, *name ? name : "syscall_");
    if (!*name)
        end = put_number(end, (unsigned)number, 10);
    return (size_t)((char *)mempcpy(end, fields, sizeof fields - 1) - out);
}
