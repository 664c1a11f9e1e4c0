/*
 * Most calls have only numbers and a known descriptor, and are written in place. The others need
 * room for paths, and so a side stack.
 */
#include "sources/syscalls/agent/calls.h"

#include "agent/agent.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/side_call.h"
#include "runtime/stack_bounds.h"
#include "sources/syscalls/agent/descriptors.h"
#include "sources/syscalls/wire/shared.h"

#include <sched.h>
#include <string.h>

enum {
    /* pk_call_begin gives the low bits of the clock, which last 52 days, and of a version. */
    VERSION_BITS = 12,
    VERSION_MASK = (1 << VERSION_BITS) - 1,
    CLOSE_RANGE = 436,
    CLOSE_RANGE_UNSHARES = 2,
};

/* What is known of a number. It is filled in at its first use, with the same bytes by any thread.
 */
struct call_type {
    const struct pk_signature *signature; /* set last */
    int descriptor;                       /* the position of that argument, or -1 */
    bool may_receive_address;
    struct pikes_event event;
    char metadata[PK_CALL_METADATA_SIZE];
};

static struct pikes_provider provider = PIKES_PROVIDER_INIT;
static struct pk_call_set chosen;
static struct call_type types[PK_SYSTEM_CALLS];
/* The kernel overwrites this, and there is no room for it in what pk_call_begin gives. */
static __thread uint32_t address_room;

bool pk_calls_are_on(void)
{
    return LOAD_RELAXED(&provider.gate)[PIKES_INFO] != 0;
}

bool pk_calls_register(const struct pk_call_set *set)
{
    chosen = *set;
    pikes_register(&provider, &(struct pikes_provider_options){
                                  sizeof(struct pikes_provider_options), PK_SYSCALLS_PROVIDER});
    return pk_calls_are_on();
}

void pk_calls_unregister(void)
{
    pikes_unregister(&provider);
}

static NOINLINE void learn_type(struct call_type *type)
{
    long number = type - types;
    const struct pk_signature *signature = pk_signature_numbered(number);
    char metadata[PK_CALL_METADATA_SIZE];
    type->event.metadata_size = (uint32_t)pk_call_metadata(number, metadata);
    type->event.metadata = memcpy(type->metadata, metadata, type->event.metadata_size);
    type->event.descriptor.level = PIKES_INFO;
    type->descriptor = pk_signature_find(signature, 'f');
    type->may_receive_address = pk_may_receive_address(signature);
    /* Pairs with the load in type_of. */
    STORE_RELEASE(&type->signature, signature);
}

static ALWAYS_INLINE struct call_type *type_of(long number)
{
    struct call_type *type = &types[MIN((unsigned)number, PK_SYSTEM_CALLS - 1)];
    if (UNLIKELY(!LOAD_ACQUIRE(&type->signature)))
        learn_type(type);
    return type;
}

/* Negative if it has none. */
static ALWAYS_INLINE int descriptor_of(const struct pk_system_call *call,
                                       const struct call_type *type)
{
    return type->descriptor < 0
               ? -1
               : pk_descriptor_given(type->signature, (const uint64_t *)call->arguments,
                                     type->descriptor);
}

bool pk_call_is_needed(long number)
{
    static const short changing[] = {SYS_close,  CLOSE_RANGE, SYS_fcntl,  SYS_connect, SYS_bind,
                                     SYS_listen, SYS_unshare, SYS_execve, SYS_execveat};
    for (size_t i = 0; i < COUNT_OF(changing); i++) {
        if (number == changing[i])
            return true;
    }
    return pk_call_is_chosen(&chosen, number) ||
           pk_signature_numbered(number)->kind == PK_CALL_OPENS;
}

/* The pid of a child that shares this memory but has descriptors of its own; or 0. */
static ALWAYS_INLINE uint32_t vfork_child(const struct pk_system_call *call)
{
    return UNLIKELY(call->may_be_vfork_child) && pk_is_vfork_child()
               ? (uint32_t)PK_SYSCALL(SYS_getpid)
               : 0;
}

static bool read_memory(struct pk_process_access *access, uint64_t address, void *out, size_t size)
{
    (void)access;
    if (!pk_is_readable(address & -sizeof(uint64_t)))
        return false;
    /* Not by memcpy, whose checkers would object to what follows a text's end. */
    for (size_t i = 0; i < size; i++)
        ((char *)out)[i] = ((const volatile char *)address)[i];
    return true;
}

static bool name_own(struct pk_process_access *access, int fd, struct pk_text *out)
{
    (void)access;
    return pk_descriptor_name(fd, out);
}

static bool name_in_child(struct pk_process_access *access, int fd, struct pk_text *out)
{
    (void)access;
    return pk_descriptor_ask_kernel(fd, out);
}

struct ended_call {
    const struct pk_system_call *call;
    uint64_t duration;
    uint32_t child;
    pk_stack stack;
};

static void write_with_texts(void *argument)
{
    const struct ended_call *ended = argument;
    const struct pk_system_call *call = ended->call;
    struct call_type *type = type_of(call->number);
    struct pk_process_access access = {read_memory, ended->child ? name_in_child : name_own};
    struct pk_described_call described;
    described.signature = type->signature;
    memcpy(described.arguments, call->arguments, sizeof described.arguments);
    pk_describe_arguments(&described, &access);
    described.address_room = address_room;
    pk_describe_result(&described, &access, call->result);
    described.fixed.duration_ns = ended->duration;
    described.fixed.vfork_child = ended->child;

    /* These names hold even where the kernel will not give them, or not yet. */
    bool opens = type->signature->kind == PK_CALL_OPENS && call->result >= 0;
    bool connects = call->number == SYS_connect && (!call->result || call->result == -EINPROGRESS);
    if ((opens || connects) && !ended->child)
        pk_descriptor_remember((int)(opens ? call->result : call->arguments[0]), described.texts);

    struct pikes_write write;
    for (unsigned char *to = pk_write_begin_stack(&write, &provider, &type->event,
                                                  pk_described_size(&described), ended->stack);
         to; to = pikes_write_next(&write))
        pk_described_copy(&described, to);
}

/* `name` is NULL if there is none. */
static ALWAYS_INLINE void write_in_place(const struct ended_call *ended, struct call_type *type,
                                         const struct pk_descriptor_name *name, uint32_t version)
{
    size_t length = name ? MIN(LOAD_RELAXED(&name->length), sizeof name->text) : 0;
    struct pikes_write write;
    for (unsigned char *to =
             pk_write_begin_stack(&write, &provider, &type->event,
                                  sizeof(struct pk_syscall_event) + length + 3, ended->stack);
         to; to = pikes_write_next(&write)) {
        struct pk_syscall_event *fixed = (struct pk_syscall_event *)to;
        pk_describe_numbers(type->signature, (const uint64_t *)ended->call->arguments,
                            ended->call->result, fixed);
        fixed->duration_ns = ended->duration;
        fixed->vfork_child = ended->child;
        to += sizeof *fixed;
        memset(to + length, 0, 3);
        if (!name)
            continue;
        pikes_put(to, name->text, length);
        if (UNLIKELY(!pk_descriptor_is_unchanged(name, version)))
            memset(to, '?', length);
    }
}

static ALWAYS_INLINE void write_call(const struct pk_system_call *call, struct call_type *type,
                                     uint64_t begun, uint32_t child)
{
    uint64_t now = (uint64_t)pk_boot_time() << VERSION_BITS;
    struct ended_call ended = {call, (now - (begun & ~(uint64_t)VERSION_MASK)) >> VERSION_BITS,
                               child, pk_stack_capture(call->caller)};
    int fd = descriptor_of(call, type);
    const struct pk_descriptor_name *name = fd < 0 || child ? NULL : pk_descriptor_entry(fd);
    uint32_t version = name ? LOAD_ACQUIRE(&name->version) : 0;
    /* If another thread has closed it meanwhile, the kernel could give another file's name. */
    bool is_same = ((version ^ begun) & VERSION_MASK) == 0;
    unsigned state = call->number == SYS_close ? PK_NAME_CLOSING : PK_NAME_KNOWN;
    bool is_known = is_same && version % PK_NAME_STATES == state;
    if (pk_call_needs_memory(type->signature, (const uint64_t *)call->arguments) ||
        (fd >= 0 && is_same && !is_known && call->result != -EBADF && call->number != SYS_close))
        pk_side_call(write_with_texts, &ended);
    else
        write_in_place(&ended, type, is_known ? name : NULL, version);
}

static void learn_name(void *fd)
{
    struct pk_text name;
    pk_descriptor_name(*(int *)fd, &name);
}

/* Gives its version. */
static ALWAYS_INLINE uint32_t prepare_name(int fd, bool closes)
{
    struct pk_descriptor_name *name = pk_descriptor_entry(fd);
    if (UNLIKELY(!name || LOAD_RELAXED(&name->version) % PK_NAME_STATES != PK_NAME_KNOWN)) {
        pk_side_call(learn_name, &fd);
        if (!(name = pk_descriptor_entry(fd)))
            return 0;
    }
    return closes ? pk_descriptor_begin_close(name) : LOAD_RELAXED(&name->version);
}

static NOINLINE void write_last_call(const struct pk_system_call *call, struct call_type *type)
{
    struct pk_system_call ended = *call;
    ended.result = 0;
    write_call(&ended, type, (uint64_t)pk_boot_time() << VERSION_BITS, vfork_child(call));
}

uint64_t pk_call_begin(const struct pk_system_call *call)
{
    if (!pk_call_is_chosen(&chosen, call->number) || !pk_calls_are_on()) {
        if (call->number == SYS_close && !vfork_child(call))
            pk_descriptor_forget((int)call->arguments[0]);
        return 0;
    }
    struct call_type *type = type_of(call->number);
    uint32_t version = 0;
    int fd = descriptor_of(call, type);
    if (fd >= 0 && !vfork_child(call))
        version = prepare_name(fd, call->number == SYS_close);
    else if (UNLIKELY(type->signature->kind == PK_CALL_ENDS))
        write_last_call(call, type);
    if (UNLIKELY(type->may_receive_address))
        address_room = pk_address_room(type->signature, (const uint64_t *)call->arguments,
                                       &(struct pk_process_access){read_memory});
    return (uint64_t)pk_boot_time() << VERSION_BITS | (version & VERSION_MASK);
}

static ALWAYS_INLINE void forget_what_is_new(const struct pk_system_call *call,
                                             const struct call_type *type)
{
    bool duplicates = call->number == SYS_fcntl &&
                      (call->arguments[1] == F_DUPFD || call->arguments[1] == F_DUPFD_CLOEXEC);
    if ((type->signature->kind == PK_CALL_OPENS || duplicates) && call->result >= 0)
        pk_descriptor_forget((int)call->result);
    else if (call->number == SYS_connect)
        pk_descriptor_forget((int)call->arguments[0]);
}

static ALWAYS_INLINE void forget_what_is_gone(const struct pk_system_call *call)
{
    switch (call->number) {
    case SYS_close:
    case SYS_bind:
    case SYS_listen:
        pk_descriptor_forget((int)call->arguments[0]);
        break;
    case SYS_unshare:
        if (!call->result && call->arguments[0] & CLONE_FILES)
            pk_descriptors_stop_remembering();
        break;
    case CLOSE_RANGE:
        if (!call->result && call->arguments[2] & CLOSE_RANGE_UNSHARES)
            pk_descriptors_stop_remembering();
        pk_descriptors_forget_range((unsigned)call->arguments[0], (unsigned)call->arguments[1]);
        break;
    default:
        break;
    }
}

void pk_call_end(const struct pk_system_call *call, uint64_t begun)
{
    struct call_type *type = type_of(call->number);
    uint32_t child = vfork_child(call);
    if (!child)
        forget_what_is_new(call, type);
    if (begun)
        write_call(call, type, begun, child);
    if (!child)
        forget_what_is_gone(call);
}
