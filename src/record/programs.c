/* Reads the registry's slots from outside. */
#include "record/programs.h"

#include "base/proc.h"
#include "base/timestamp.h"
#include "wire/maps.h"
#include "wire/owner.h"
#include "wire/rules.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/mman.h>

/* A slot outlives a process that crashes or calls exec, but its mapping of the registry does not.
 */
static bool maps_registry(pid_t pid, bool is_stand_in)
{
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    pk_maps_open_process(&mapping, pid);
    while (pk_maps_next(&mapping)) {
        if (is_stand_in ? pk_mapping_is_segment(&mapping)
                        : strstr(mapping.path, "/" PK_REGISTRY_NAME) != NULL)
            return true;
    }
    /* One that we may not look into is alive, and so most likely still has it. */
    return mapping.failure == EACCES;
}

pk_error *programs_open_registry(struct pk_registry **out)
{
    int failure = pk_registry_open(out);
    if (!failure)
        return NULL;
    char path[PATH_MAX] = "";
    pk_runtime_directory(path, sizeof path);
    return error_errno(failure, "cannot use the runtime directory %s", path);
}

static void unmap_registry(struct pk_registry **registry)
{
    if (*registry)
        munmap(*registry, sizeof **registry);
}

pid_t programs_slot_owner(const struct pk_slot *slot, uint64_t self, bool is_stand_in)
{
    uint64_t owner = LOAD(&slot->owner);
    pid_t pid = (pid_t)pk_owner_pid(owner);
    bool lives = LOAD(&slot->incarnation) % 2 && pid && pk_owner_same_namespace(owner, self) &&
                 maps_registry(pid, is_stand_in);
    return lives ? pid : 0;
}

static void read_process_name(struct registered_provider *provider)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *name = proc_read(&text, "/proc/%d/comm", provider->pid);
    if (*name)
        memcpy(provider->process, name, MIN(strlen(name), sizeof provider->process) - 1);
}

static int compare_providers(const void *first, const void *second)
{
    const struct registered_provider *a = first, *b = second;
    int order = strcasecmp(a->name, b->name);
    order = order ? order : memcmp(&a->guid, &b->guid, sizeof a->guid);
    return order ? order : COMPARE(a->pid, b->pid);
}

pk_error *programs_list(registered_providers *out)
{
    CLEANUP(unmap_registry) struct pk_registry *registry = NULL;
    TRY(programs_open_registry(&registry));
    uint64_t self = pk_owner_self();
    for (uint32_t i = 0; i < pk_registry_slots_used(registry); i++) {
        const struct pk_slot *slot = &registry->slot[i];
        struct registered_provider provider = {.pid = programs_slot_owner(slot, self, false)};
        if (!provider.pid)
            continue;
        memcpy(provider.name, slot->identity.name, sizeof provider.name - 1);
        provider.guid = slot->identity.guid;
        provider.sessions = LOAD(&slot->sessions);
        read_process_name(&provider);
        TRY_ALLOC(ARRAY_PUSH(out, provider));
    }
    ARRAY_SORT(out, compare_providers);
    return NULL;
}

static bool is_concerned(const struct pk_slot *slot, const struct pk_rule *rules, size_t count)
{
    for (size_t i = 0; slot->identity.has_callback && i < count; i++) {
        if (pk_rule_names(&rules[i], &slot->identity.guid, slot->identity.name) &&
            pk_rule_takes_process(&rules[i], pk_owner_pid(LOAD(&slot->owner))))
            return true;
    }
    return false;
}

pid_t programs_await_callbacks(const struct pk_rule *rules, size_t count, int64_t patience)
{
    CLEANUP(unmap_registry) struct pk_registry *registry = NULL;
    if (patience <= 0 || pk_registry_open(&registry) != 0)
        return 0;
    uint32_t notice = LOAD(&registry->notice);
    uint64_t self = pk_owner_self();
    int64_t start = clock_now(CLOCK_MONOTONIC);
    for (uint32_t i = 0; i < pk_registry_slots_used(registry); i++) {
        const struct pk_slot *slot = &registry->slot[i];
        pid_t pid;
        /* Pairs with the program's store once its callbacks have returned. */
        while (is_concerned(slot, rules, count) &&
               (int32_t)(LOAD(&slot->acknowledged) - notice) < 0 &&
               (pid = programs_slot_owner(slot, self, false))) {
            int64_t waited = clock_now(CLOCK_MONOTONIC) - start;
            if (waited >= patience)
                return pid;
            nanosleep(&(struct timespec){0, MIN(waited / 4 + 1, 20 * NS_PER_MS)}, NULL);
        }
    }
    return 0;
}
