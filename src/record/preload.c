/* Finds the agents' library beside the tool, and sets the variables that load it. */
#include "record/preload.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/proc.h"
#include "wire/agents.h"
#include "wire/hash.h"
#include "wire/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>

bool find_program(const char *program, char out[PATH_MAX])
{
    const char *folders = strchr(program, '/') ? "" : getenv("PATH");
    for (const char *at = folders ? folders : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");
        struct stat status;
        if (snprintf(out, PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", program) <
                PATH_MAX &&
            stat(out, &status) == 0 && S_ISREG(status.st_mode) && access(out, X_OK) == 0)
            return true;
        if (!*(at += length))
            return false;
    }
}

enum pk_obstacle preload_inspect(char *const *command, struct buffer *name)
{
    char path[PATH_MAX];
    struct pk_program program = {AT_FDCWD, path, command, geteuid(), getegid()};
    enum pk_obstacle obstacle =
        find_program(command[0], path) ? pk_program_inspect(&program) : PK_OBSTACLE_NONE;
    bool is_other_file = program.path != path && (obstacle || program.path != program.interpreter);
    buffer_append_string(name, is_other_file ? program.path : command[0]);
    return obstacle;
}

static pk_error *find_library(const char *library, char out[PATH_MAX])
{
    static const char *const places[] = {"../lib/pikes", "agents"};
    char folder[PATH_MAX] = {0};
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) < 0)
        return error_errno(errno, "cannot find the tool's own folder");
    *strrchr(folder, '/') = 0;
    for (size_t i = COUNT_OF(places); i--;) {
        AUTO_BUFFER struct buffer path = {0};
        buffer_printf(&path, "%s/%s/libpikes-%s.so", folder, places[i], library);
        TRY(buffer_check(&path));
        if (realpath(buffer_string(&path), out))
            return NULL;
    }
    return error_new("%s/%s/libpikes-%s.so is missing; is pikes wholly installed?", folder,
                     places[0], library);
}

/* LD_PRELOAD has no quoting, so a path with one of its separators is reached through a link. */
static pk_error *avoid_separators(char path[PATH_MAX], const char *library)
{
    static const char special[] = " :$";
    if (!strpbrk(path, special))
        return NULL;
    char folder[PATH_MAX], link[PATH_MAX];
    if (pk_runtime_directory(link, sizeof link) != 0 || !realpath(link, folder) ||
        strpbrk(folder, special) ||
        snprintf(link, sizeof link, "%s/libpikes-%s.%" PRIx64 ".so", folder, library,
                 pk_hash_bytes(0, path, strlen(path))) >= PATH_MAX)
        return error_new("%s cannot be preloaded: its path, and that of the runtime directory, has "
                         "a space, a colon or a dollar sign",
                         path);
    if (symlink(path, link) != 0 && errno != EEXIST)
        return error_errno(errno, "%s", link);
    strcpy(path, link);
    return NULL;
}

static pk_error *set_filter_count(struct environment *environment)
{
    AUTO_BUFFER struct buffer text = {0};
    char count[24];
    snprintf(count, sizeof count, "%" PRIu64,
             proc_number(proc_read(&text, "/proc/self/status"), "\nSeccomp_filters:", 10)
                 ?: prctl(PR_GET_SECCOMP) != 0);
    return environment_set(environment, PK_FILTERS_VARIABLE, count);
}

pk_error *preload_add(struct environment *environment, const struct preloaded_agent *agent)
{
    static const char *const libraries[] = {
        [LIBRARY_BASIC] = "basic", [LIBRARY_HEAP] = "heap", [LIBRARY_VERIFIER] = "verifier"};
    struct agent_list *agents = &environment->agents;
    if (environment->is_for_joining && !agent->can_join)
        return error_usage("the source %s must see a program from its start: give \"-- COMMAND\"",
                           agent->source ?: agent->name);
    if (agents->count == COUNT_OF(agents->items))
        return error_new("more than %zu agents at once", agents->count);
    agents->items[agents->count++] = agent;
    enum preloaded_library needed = LIBRARY_BASIC;
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < agents->count; i++) {
        buffer_printf(&names, "%s%s", i ? "," : "", agents->items[i]->name);
        needed = MAX(needed, agents->items[i]->library);
    }
    TRY(environment_set(environment, PK_AGENTS_VARIABLE, buffer_string(&names)));
    TRY(set_filter_count(environment));

    char path[PATH_MAX];
    TRY(find_library(environment->is_for_joining ? "join" : libraries[needed], path));
    TRY(environment->is_for_joining ? NULL : avoid_separators(path, libraries[needed]));
    TRY_ALLOC(environment->library = arena_strdup(&environment->arena, path));
    return buffer_check(&names);
}

pk_error *preload_export(struct environment *environment)
{
    const char *users = getenv("LD_PRELOAD") ?: "";
    char *list =
        arena_alloc(&environment->arena, strlen(environment->library) + strlen(users) + 2, 1);
    TRY_ALLOC(list);
    pk_copy_other_preloads(stpcpy(list, environment->library), users);
    TRY(environment_set(environment, "LD_PRELOAD", list));
    char *options =
        arena_printf(&environment->arena, PK_ASAN_OPTION ":%s", getenv("ASAN_OPTIONS") ?: "");
    TRY_ALLOC(options);
    return environment_set(environment, "ASAN_OPTIONS", options);
}

void preload_list_settings(const struct environment *environment, struct buffer *out)
{
    /* An agent finds the recorder by these, and must find the same in every process. */
    static const char *const inherited[] = {PK_SESSION_VARIABLE, PK_REGISTRY_VARIABLE,
                                            "PIKES_RUNTIME_DIR"};
    buffer_append(out, environment->library, strlen(environment->library) + 1);
    for (size_t i = 0; i < environment->changes.count; i++)
        buffer_append(out, environment->changes.items[i],
                      strlen(environment->changes.items[i]) + 1);
    for (size_t i = 0; i < COUNT_OF(inherited); i++) {
        const char *value = getenv(inherited[i]);
        buffer_printf(out, "%s%s%s", inherited[i], value ? "=" : "", value ?: "");
        buffer_append_byte(out, 0);
    }
    buffer_append_byte(out, 0);
}
