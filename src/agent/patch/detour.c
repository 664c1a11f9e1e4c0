/* Finds room for code near a function, and writes to code that is not writable. */
#include "agent/patch/detour_machine.h"

#include "agent/agent.h"
#include "base/macros.h"
#include "runtime/region.h"
#include "runtime/sandbox/filter.h"
#include "wire/join.h"
#include "wire/syscall.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CANNOT_WRITE "the system does not let a program change its code"

enum {
    CODE_ALIGNMENT = 16
};

/* What is left of the last page that was mapped. */
static uint8_t *room, *room_end;
static const uint8_t *mappings[8];
static size_t mapping_count;

const uint8_t *const *pk_stub_mappings(void)
{
    return mappings;
}

void pk_code_put(struct pk_code_buffer *code, const void *bytes, size_t size)
{
    memcpy(code->bytes + code->size, bytes, size);
    code->size += size;
}

static bool is_near(const uint8_t *a, const uint8_t *b)
{
    return (uintptr_t)a - (uintptr_t)b + pk_jump_reach < 2 * pk_jump_reach;
}

/* Below the code, since the heap grows upwards from an executable. */
uint8_t *pk_code_map_near(const uint8_t *code, size_t size)
{
    size_t page = getauxval(AT_PAGESZ);
    if (pk_is_forbidden(PK_PATCHING_CALLS))
        return NULL;
    for (uintptr_t distance = size; distance < pk_jump_reach; distance += distance / 2 + page) {
        uint8_t *start =
            (uint8_t *)PK_SYSCALL(SYS_mmap, ((uintptr_t)code - distance) & -page, size,
                                  PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
        if (pk_syscall_failed((long)start))
            return NULL;
        if (is_near(start, code)) {
            if (mapping_count + 1 < COUNT_OF(mappings))
                mappings[mapping_count++] = start;
            return start;
        }
        PK_SYSCALL(SYS_munmap, start, size);
    }
    return NULL;
}

static bool find_room(const uint8_t *code)
{
    size_t page = getauxval(AT_PAGESZ);
    if (room_end - room >= (ptrdiff_t)sizeof(struct pk_code_buffer) && is_near(room, code))
        return true;
    room = pk_code_map_near(code, page);
    room_end = room ? room + page : NULL;
    return room;
}

/* A policy that forbids writable code may still let a debugger's kind of write through. */
bool pk_code_write(uint8_t *address, const void *bytes, size_t size)
{
    uintptr_t first = (uintptr_t)address & -getauxval(AT_PAGESZ);
    size_t span = (uintptr_t)address + size - first;
    if (pk_is_forbidden(PK_PATCHING_CALLS))
        return false;
    if (PK_SYSCALL(SYS_mprotect, first, span, PROT_READ | PROT_WRITE | PROT_EXEC) == 0) {
        memcpy(address, bytes, size);
        PK_SYSCALL(SYS_mprotect, first, span, PROT_READ | PROT_EXEC);
        __builtin___clear_cache((char *)address, (char *)address + size);
        return true;
    }
    long fd = PK_SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    long written = PK_SYSCALL(SYS_pwrite64, fd, bytes, size, address);
    PK_SYSCALL(SYS_close, fd);
    return written == (long)size;
}

static bool write_code(const struct pk_code_buffer *code)
{
    return pk_code_write(code->address, code->bytes, code->size);
}

static const char *check(struct pk_function function, bool needs_original)
{
    if (!function.start)
        return "it lacks a function";
    struct pk_function site = pk_code_patch_site(function);
    struct pk_code_buffer trial = {site.start};
    if (!site.start || (needs_original && !pk_code_put_moved_start(&trial, site)))
        return "a function starts with instructions that cannot be moved safely";
    return NULL;
}

/* A stub of a joined process. It stays for good, and serves each later join. */
struct kept_stub {
    uint8_t *site;
    const void *hook;
    uint8_t *stub;
    void *moved;
    uint8_t code[24]; /* at the site, since another module may come to lie there */
};

static PK_PIECES(struct kept_stub, PK_JOIN_PATCHES, 256) kept;
static size_t kept_count;

static const struct kept_stub *find_kept(struct pk_function site, const void *hook)
{
    for (size_t i = 0; i < kept_count; i++) {
        const struct kept_stub *entry = PK_ITEM_MAP(kept, i);
        if (entry->site == site.start && entry->hook == hook &&
            memcmp(entry->code, site.start, MIN(site.size, sizeof entry->code)) == 0)
            return entry;
    }
    return NULL;
}

static void keep(struct pk_function site, const void *hook, uint8_t *stub, void *moved)
{
    struct kept_stub *entry = kept_count < PK_JOIN_PATCHES ? PK_ITEM_MAP(kept, kept_count) : NULL;
    if (!entry)
        return;
    *entry = (struct kept_stub){.site = site.start, .hook = hook, .stub = stub, .moved = moved};
    memcpy(entry->code, site.start, MIN(site.size, sizeof entry->code));
    kept_count++;
}

static const char *lead_to(struct pk_function site, const uint8_t *stub)
{
    struct pk_code_buffer jump = {site.start};
    pk_code_put_near_jump(&jump, stub);
    pk_code_pad_jump(&jump);
    if (pk_is_joined())
        return pk_join_list_patch(jump.address, jump.bytes, jump.size, NULL)
                   ? NULL
                   : "another source has hooked the same function";
    return write_code(&jump) ? NULL : CANNOT_WRITE;
}

/* With `call_hook`, `hook` is not used. */
static const char *install(struct pk_function function, void *hook, struct pk_call_hook *call_hook,
                           void **original)
{
    struct pk_function site = pk_code_patch_site(function);
    const struct kept_stub *earlier = find_kept(site, hook ?: call_hook);
    if (earlier && original)
        *original = earlier->moved;
    if (earlier)
        return lead_to(site, earlier->stub);
    if (!find_room(site.start))
        return "there is no free memory near its code";
    struct pk_code_buffer stub = {room};
    if (call_hook)
        pk_code_put_hook_entry(&stub, call_hook);
    else
        pk_code_put_far_jump(&stub, hook);
    uint8_t *moved = room + stub.size;
    if (original && !pk_code_put_moved_start(&stub, site))
        return "a function's data is too far from the free memory";
    room += (stub.size + CODE_ALIGNMENT - 1) & -(size_t)CODE_ALIGNMENT;
    if (!write_code(&stub))
        return CANNOT_WRITE;
    if (original)
        *original = moved;
    if (pk_is_joined())
        keep(site, hook ?: call_hook, stub.address, moved);
    return lead_to(site, stub.address);
}

const char *pk_detours_install(const struct link_map *module, const struct pk_detour *detours,
                               size_t count)
{
    const char *obstacle = NULL;
    for (size_t i = 0; i < count && !obstacle; i++)
        obstacle = check(pk_function_find(module, detours[i].name), detours[i].original);
    for (size_t i = 0; i < count && !obstacle; i++)
        obstacle = install(pk_function_find(module, detours[i].name), detours[i].hook, NULL,
                           detours[i].original);
    return obstacle;
}

const char *pk_call_hook_install(struct pk_call_hook *hook, struct pk_function function)
{
    const char *obstacle = check(function, true);
    return obstacle ? obstacle : install(function, NULL, hook, &hook->original);
}

void pk_detour_tell_failure(const char *source, const struct link_map *module, const char *why)
{
    char reason[512];
    snprintf(reason, sizeof reason, "functions in %s cannot be hooked: %s",
             module && *module->l_name ? module->l_name : "its executable", why);
    pk_agent_unobserved(source, reason);
}
