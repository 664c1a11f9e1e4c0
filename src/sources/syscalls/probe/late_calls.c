/*
 * Describes system calls after they have returned. A descriptor's name comes from a lookup that was
 * not stale. Failing that, it comes from the call that opened the descriptor, whose path the kernel
 * may have copied. Failing that, there is none.
 */
#include "sources/syscalls/probe/late_calls.h"

#include "sources/syscalls/wire/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#define ANY_SOCKET "socket:[]"

enum {
    RETURNED = COUNT_OF(((struct late_call *)0)->used) - 1,
    STANDARD_DESCRIPTORS = 3,
    ONLY_MARKS = 4, /* CLOSE_RANGE_CLOEXEC */
};

void late_call_destroy(struct late_call *call)
{
    if (!call)
        return;
    for (size_t i = 0; i < COUNT_OF(call->used); i++)
        lookup_release(&call->used[i].lookup);
    ARRAY_DEINIT(&call->stack);
    buffer_deinit(&call->stack_copy.bytes);
    buffer_deinit(&call->path_copy.bytes);
    free(call);
}

void late_calls_deinit(struct late_calls *calls)
{
    for (struct late_call *call; (call = calls->first); late_call_destroy(call))
        calls->first = call->next;
    for (size_t i = 0; i < calls->tables.count; i++) {
        descriptor_table_deinit(calls->tables.items[i]);
        free(calls->tables.items[i]);
    }
    ARRAY_DEINIT(&calls->tables);
    map_deinit(&calls->tables_by_pid);
}

static pk_error *find_table(struct late_calls *calls, uint32_t pid, struct descriptor_table **out)
{
    if ((*out = map_get(&calls->tables_by_pid, MAP_KEY(pid))))
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(&calls->tables, calls->tables.count + 1));
    TRY_ALLOC(*out = calloc(1, sizeof **out));
    calls->tables.items[calls->tables.count++] = *out;
    TRY_ALLOC(map_put(&calls->tables_by_pid, MAP_KEY(pid), *out));
    return NULL;
}

/* What a call does to descriptors, beside returning a new one. */
enum effect {
    KEEPS,
    CLOSES,
    CLOSES_RANGE,
    REPLACES, /* its second argument */
    CONNECTS,
    MOVES, /* to another folder */
    EXECUTES,
};

static enum effect effect_of(const struct pk_signature *signature)
{
    static const struct {
        const char *name;
        enum effect effect;
    } effects[] = {{"close", CLOSES},     {"close_range", CLOSES_RANGE},
                   {"dup2", REPLACES},    {"dup3", REPLACES},
                   {"connect", CONNECTS}, {"bind", CONNECTS},
                   {"chdir", MOVES},      {"fchdir", MOVES},
                   {"execve", EXECUTES},  {"execveat", EXECUTES}};
    for (size_t i = 0; i < COUNT_OF(effects); i++) {
        if (strcmp(signature->name, effects[i].name) == 0)
            return effects[i].effect;
    }
    return KEEPS;
}

void late_calls_add_needed(struct pk_call_set *set)
{
    for (size_t i = 0; i < pk_signature_count; i++) {
        long number = pk_signature_number(&pk_signatures[i]);
        if (number >= 0 && (effect_of(&pk_signatures[i]) != KEEPS ||
                            pk_signatures[i].kind == PK_CALL_OPENS || number == SYS_fcntl))
            set->bits[number / 64] |= UINT64_C(1) << number % 64;
    }
}

static bool returns_descriptor(const struct late_call *call, const struct pk_signature *signature)
{
    int command = call->number == SYS_fcntl ? (int)call->arguments[1] : -1;
    return call->result >= 0 &&
           (signature->kind == PK_CALL_OPENS || command == F_DUPFD || command == F_DUPFD_CLOEXEC);
}

pk_error *late_calls_begin(struct late_calls *calls, const struct late_call *call)
{
    enum effect effect = effect_of(pk_signature_numbered(call->number));
    struct descriptor_table *table;
    if (effect == KEEPS)
        return NULL;
    TRY(find_table(calls, call->caller.pid, &table));
    unsigned first = (unsigned)call->arguments[effect == REPLACES];
    if (effect == MOVES)
        descriptor_change(descriptor_find(table, AT_FDCWD), call->start);
    else if (effect == EXECUTES)
        descriptors_change(table, STANDARD_DESCRIPTORS, UINT_MAX, call->start);
    else
        descriptors_change(table, first,
                           effect == CLOSES_RANGE ? (unsigned)call->arguments[1] : first,
                           call->start);
    return NULL;
}

static void look_up_descriptors(struct descriptor_table *table, struct late_call *call)
{
    const struct pk_signature *signature = pk_signature_numbered(call->number);
    const char *letters = signature->arguments;
    enum effect effect = effect_of(signature);
    if (call->result == -EBADF || effect == CLOSES)
        return;
    for (size_t i = 0, count = 0; letters[i] && count < RETURNED; i++) {
        bool is_in_folder = letters[i] == 'p' && (!i || letters[i - 1] != 'd');
        if (!strchr("fgd", letters[i]) && (!is_in_folder || effect == MOVES))
            continue;
        int fd = is_in_folder ? AT_FDCWD : pk_descriptor_given(signature, call->arguments, (int)i);
        if (fd == AT_FDCWD && effect == MOVES)
            continue;
        call->used[count].fd = fd;
        call->used[count++].lookup =
            descriptor_look_up(table, call->caller.pid, call->caller.tid, fd, call->start);
    }
    if (!returns_descriptor(call, signature))
        return;
    call->used[RETURNED].fd = (int)call->result;
    descriptor_change(descriptor_find(table, (int)call->result), call->end);
    call->used[RETURNED].lookup =
        descriptor_look_up(table, call->caller.pid, call->caller.tid, (int)call->result, call->end);
}

pk_error *late_calls_end(struct late_calls *calls, struct late_call *call)
{
    *(calls->first ? &calls->last->next : &calls->first) = call;
    calls->last = call;
    struct descriptor_table *table;
    TRY(find_table(calls, call->caller.pid, &table));
    if (!call->child && !call->is_last)
        look_up_descriptors(table, call);
    return NULL;
}

struct late_access {
    struct pk_process_access base;
    const struct late_call *call;
    struct descriptor_table *table;
    bool has_ended; /* so the copies are out of date, and a descriptor is the returned one */
    bool has_missed;
};

static bool read_copy(const struct copied_memory *copy, uint64_t address, void *out, size_t size)
{
    uint64_t offset = address - copy->address;
    return offset < copy->bytes.size && size <= copy->bytes.size - offset &&
           memcpy(out, copy->bytes.data + offset, size);
}

static bool read_memory(struct pk_process_access *base, uint64_t address, void *out, size_t size)
{
    struct late_access *access = CONTAINER_OF(base, struct late_access, base);
    const struct late_call *call = access->call;
    bool is_read = !access->has_ended && (read_copy(&call->stack_copy, address, out, size) ||
                                          read_copy(&call->path_copy, address, out, size));
    access->has_missed |= !is_read && address;
    return is_read;
}

static bool name_descriptor(struct pk_process_access *base, int fd, struct pk_text *out)
{
    struct late_access *access = CONTAINER_OF(base, struct late_access, base);
    const struct late_call *call = access->call;
    struct descriptor *descriptor = access->has_ended ? NULL : descriptor_find(access->table, fd);
    const char *name = descriptor && descriptor->named_at <= call->start ? descriptor->name : NULL;
    for (size_t i = 0; i < COUNT_OF(call->used); i++) {
        const struct lookup *lookup = call->used[i].lookup;
        if ((i == RETURNED) != access->has_ended || !lookup || call->used[i].fd != fd ||
            lookup->is_stale || !*lookup->name)
            continue;
        if (descriptor && descriptor->named_at <= call->start &&
            (!name || strcmp(name, lookup->name) != 0))
            descriptor_set_name(descriptor, lookup->name, descriptor->named_at);
        name = lookup->name;
    }
    if (name)
        memcpy(out->bytes, name, out->length = strlen(name));
    return name;
}

/* With no name, the call may still tell what kind of thing its descriptor is. */
static void name_kind(const struct pk_signature *signature, struct pk_text *path)
{
    const char *letters = signature->arguments;
    if (path->length)
        return;
    if (strpbrk(letters, "aAmnDR") || strstr(signature->name, "accept"))
        path->length = (size_t)sprintf(path->bytes, ANY_SOCKET);
    else if (signature->kind == PK_CALL_OPENS && !strpbrk(letters, "fp"))
        path->length = (size_t)sprintf(path->bytes, "anon_inode:[%s]", signature->name);
}

static void describe(struct pk_described_call *out, struct late_access *access)
{
    const struct late_call *call = access->call;
    out->signature = pk_signature_numbered(call->number);
    memcpy(out->arguments, call->arguments, sizeof out->arguments);
    pk_describe_arguments(out, &access->base);
    /* Part of a path, or only its folder, would be another file's name. */
    if (access->has_missed && strpbrk(out->signature->arguments, "pt"))
        out->texts[0].length = out->texts[1].length = out->texts[2].length = 0;
    access->has_ended = true;
    pk_describe_result(out, &access->base, call->result);
    name_kind(out->signature, &out->texts[0]);
    out->texts[0].bytes[out->texts[0].length] = 0;
    out->fixed.duration_ns = (uint64_t)(call->end - call->start);
}

static void follow_names(struct descriptor_table *table, const struct late_call *call,
                         const struct pk_described_call *described)
{
    const char *path = described->texts[0].bytes;
    unsigned first = (unsigned)call->arguments[0];
    enum effect effect = effect_of(described->signature);
    if (returns_descriptor(call, described->signature))
        descriptor_set_name(descriptor_find(table, (int)call->result), path, call->end);
    else if (effect == CLOSES)
        descriptors_forget(table, first, first, call->start);
    else if (call->result < 0 && call->result != -EINPROGRESS)
        return;
    else if (effect == CLOSES_RANGE && !(call->arguments[2] & ONLY_MARKS))
        descriptors_forget(table, first, (unsigned)call->arguments[1], call->start);
    else if (effect == EXECUTES)
        descriptors_forget(table, STANDARD_DESCRIPTORS, UINT_MAX, call->end);
    else if (effect == MOVES)
        descriptor_set_name(descriptor_find(table, AT_FDCWD), *path == '/' ? path : NULL,
                            call->end);
    else if (call->number == SYS_connect)
        descriptor_set_name(descriptor_find(table, (int)first), path, call->end);
}

static pk_error *post(struct late_calls *calls, const struct late_call *call)
{
    struct late_access access = {{read_memory, name_descriptor}, call};
    TRY(find_table(calls, call->caller.pid, &access.table));
    if (call->is_last) {
        descriptor_table_deinit(access.table);
    } else if (call->child) {
        struct descriptor_table *child;
        TRY(find_table(calls, call->child, &child));
        descriptors_inherit(child, access.table);
    } else {
        describe(&calls->described, &access);
        follow_names(access.table, call, &calls->described);
        if (pk_call_is_chosen(calls->chosen, call->number))
            call_queue_post(calls->queue, &call->caller, call->number, call->end, &calls->described,
                            &call->stack);
    }
    return NULL;
}

static bool is_settled(const struct late_call *call, int64_t time)
{
    for (size_t i = 0; i < COUNT_OF(call->used); i++) {
        const struct lookup *lookup = call->used[i].lookup;
        if (lookup && !lookup->is_stale && *lookup->name && lookup->read_at >= time)
            return false;
    }
    return true;
}

pk_error *late_calls_settle(struct late_calls *calls, int64_t time)
{
    for (struct late_call *call; (call = calls->first) && is_settled(call, time);) {
        TRY(post(calls, call));
        calls->first = call->next;
        late_call_destroy(call);
    }
    return NULL;
}

void late_calls_distrust(struct late_calls *calls)
{
    for (struct late_call *call = calls->first; call; call = call->next) {
        for (size_t i = 0; i < COUNT_OF(call->used); i++)
            lookup_release(&call->used[i].lookup);
    }
    call_queue_fail(calls->queue, late_calls_settle(calls, INT64_MAX));
    for (size_t i = 0; i < calls->tables.count; i++)
        descriptor_table_deinit(calls->tables.items[i]);
}
