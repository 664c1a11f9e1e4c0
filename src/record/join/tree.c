/* The kernel lists the children of each thread, so the cost is that of the tree alone. */
#include "record/join/tree.h"

#include "base/proc.h"
#include "record/perf/procfs.h"
#include "wire/owner.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STATE_FIELD = 3,
    THREADS_FIELD = 20,
    START_TIME_FIELD = 22,
};

/* Returns whether it is still running. */
static bool look_up(struct tree_member *member, struct buffer *text)
{
    const char *facts = proc_read(text, "/proc/%u/stat", member->pid);
    const char *name = strchr(facts, '('), *name_end = strrchr(facts, ')');
    uint64_t start_time = strtoull(proc_stat_field(facts, START_TIME_FIELD), NULL, 10);
    if (!name || name_end < name || (member->start_time && member->start_time != start_time))
        return false;
    member->start_time = start_time;
    snprintf(member->name, sizeof member->name, "%.*s", (int)(name_end - name - 1), name + 1);
    /* A process whose first thread has ended looks dead while its other threads go on. */
    return !strchr("ZX", *proc_stat_field(facts, STATE_FIELD)) ||
           strtoul(proc_stat_field(facts, THREADS_FIELD), NULL, 10) > 1;
}

bool tree_has(const struct process_tree *tree, uint32_t pid)
{
    return map_get(&tree->pids, MAP_KEY(pid));
}

bool tree_has_owner(const struct process_tree *tree, uint64_t owner)
{
    owner = pk_owner_with_tid(owner, 0);
    return map_get(&tree->owners, MAP_KEY(owner));
}

static bool index_member(struct process_tree *tree, const struct tree_member *member)
{
    return map_put(&tree->pids, MAP_KEY(member->pid), tree) &&
           map_put(&tree->owners, MAP_KEY(member->owner), tree);
}

static pk_error *add(struct process_tree *tree, struct tree_member member)
{
    AUTO_BUFFER struct buffer text = {0};
    if (member.pid == (uint32_t)getpid() || tree_has(tree, member.pid) || !look_up(&member, &text))
        return NULL;
    char path[32];
    struct stat namespace = {0};
    snprintf(path, sizeof path, "/proc/%u/ns/pid", member.pid);
    member.is_open = stat(path, &namespace) == 0 || errno != EACCES;
    const char *status = proc_read(&text, "/proc/%u/status", member.pid);
    member.owner = pk_owner_of(namespace.st_ino, (uint32_t)proc_number(status, "\nNSpid:", 10));
    TRY_ALLOC(ARRAY_PUSH(&tree->members, member) && index_member(tree, &member));
    return NULL;
}

static pk_error *add_children(void *context, uint32_t pid, uint32_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    char *at = proc_read(&text, "/proc/%u/task/%u/children", pid, tid);
    for (uint32_t child; (child = (uint32_t)strtoul(at, &at, 10));)
        TRY(add(context, (struct tree_member){.pid = child}));
    return NULL;
}

pk_error *tree_update(struct process_tree *tree)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t kept = 0;
    map_deinit(&tree->pids);
    map_deinit(&tree->owners);
    tree->pids = tree->owners = (struct map){0};
    for (size_t i = 0; i < tree->members.count; i++) {
        struct tree_member *member = &tree->members.items[i];
        if (!look_up(member, &text))
            continue;
        TRY_ALLOC(index_member(tree, member));
        tree->members.items[kept++] = *member;
    }
    tree->members.count = kept;
    for (size_t i = 0; tree->takes_children && i < tree->members.count; i++)
        TRY(procfs_each_thread(tree->members.items[i].pid, add_children, tree));
    return NULL;
}

pk_error *tree_init(struct process_tree *tree, const uint32_t *roots, size_t count,
                    bool takes_children)
{
    tree->takes_children = takes_children;
    for (size_t i = 0; i < count; i++)
        TRY(add(tree, (struct tree_member){.pid = roots[i], .is_root = true}));
    return tree_update(tree);
}

void tree_deinit(struct process_tree *tree)
{
    ARRAY_DEINIT(&tree->members);
    map_deinit(&tree->pids);
    map_deinit(&tree->owners);
}
