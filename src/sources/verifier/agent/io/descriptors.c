/* Remembers who closed each descriptor, and reports those that are closed again. */
#include "sources/verifier/agent/core.h"
#include "sources/verifier/agent/io/io.h"

#include <dirent.h>
#include <string.h>
#include <sys/epoll.h>

enum {
    FIRST_DESCRIPTORS = 256,
    LONGEST_LIST = 8, /* more neighbours than this, closed from one place, are a sweep */
};

struct descriptor {
    pk_stack closed;
    uint16_t generation; /* a child may close what its parent did, to be sure */
    bool is_edge_triggered;
};

#define DESCRIPTORS ((struct pk_table_shape){sizeof(struct descriptor), FIRST_DESCRIPTORS})

_Static_assert((uint64_t)FIRST_DESCRIPTORS << (PK_TABLE_PARTS - 1) > INT_MAX, "room for any");

static struct descriptor first_descriptors[FIRST_DESCRIPTORS];
static struct table descriptors = {{(char *)first_descriptors}};

static struct descriptor *find(int descriptor)
{
    return descriptor < 0 ? NULL : table_find(&descriptors, DESCRIPTORS, (uint32_t)descriptor);
}

/* Of one that is open, or was until now. */
static void remember(int descriptor, struct descriptor what)
{
    struct descriptor *known = table_reach(&descriptors, DESCRIPTORS, (uint32_t)descriptor);
    if (known)
        *known = what;
    else
        verifier_note_gap(PK_GAP_DESCRIPTORS);
}

void descriptor_opened(int descriptor)
{
    if (find(descriptor))
        *find(descriptor) = (struct descriptor){0};
}

bool descriptor_is_edge_triggered(int descriptor)
{
    return find(descriptor) && find(descriptor)->is_edge_triggered;
}

/* A loop that closes every number is no fault, but it shows itself only after its first steps. */
static bool is_sweep(int descriptor, bool was_never_open, pk_stack stack)
{
    static __thread struct {
        pk_stack stack, sweeper;
        int last;
        unsigned length;
    } run;
    int64_t step = (int64_t)descriptor - run.last;
    run.length = stack == run.stack && (step == 1 || step == -1) ? run.length + 1 : 1;
    run.stack = stack;
    run.last = descriptor;
    if (run.sweeper != stack && run.length > (was_never_open ? 1 : LONGEST_LIST)) {
        run.sweeper = stack;
        verifier_withdraw(PK_FINDING_DOUBLE_CLOSE, stack);
    }
    return run.sweeper == stack;
}

/* bash closes each pipe twice and has one thread. That would fail every run through a script. */
static bool is_known_harmless(pk_stack stack)
{
    return !verifier.settings.module_count &&
           strcmp(verifier_module_name(verifier_node(stack)->owner), "bash") == 0;
}

void descriptor_closed(const char *name, int descriptor, int error, pk_stack stack)
{
    if (descriptor < 0)
        return;
    uint16_t generation = (uint16_t)verifier_thread.generation;
    if (error != EBADF) {
        remember(descriptor, (struct descriptor){stack, generation});
        return;
    }
    const struct descriptor *known = find(descriptor);
    pk_stack first = known && known->generation == generation ? known->closed : 0;
    if (is_sweep(descriptor, !first, stack) || !first || !verifier_checks(PK_CHECK_IO) ||
        !verifier_is_verified(stack) || is_known_harmless(stack))
        return;
    struct finding finding = {PK_FINDING_DOUBLE_CLOSE, stack, {{"first closed", first}}};
    verifier_report(&finding, "%s of descriptor %d, which is already closed", name, descriptor);
}

static ALWAYS_INLINE int note_close(const char *name, int descriptor, int result)
{
    if (verifier_enter(PK_CHECK_IO | PK_CHECK_PENDING)) {
        descriptor_closed(name, descriptor, result ? errno : 0, verifier_stack());
        verifier_leave();
    }
    return result;
}

PK_HOOK int close(int descriptor)
{
    return note_close("close", descriptor, PK_NEXT(close)(descriptor));
}

PK_HOOK int closedir(DIR *folder)
{
    /* glibc declares that it is never NULL, and yet allows that. */
    DIR *volatile given = folder;
    int descriptor = given ? dirfd(folder) : -1;
    return note_close("closedir", descriptor, PK_NEXT(closedir)(folder));
}

/* After a forced result, the kernel would not announce such a descriptor again. */
PK_HOOK int epoll_ctl(int set, int operation, int descriptor, struct epoll_event *event)
{
    int result = PK_NEXT(epoll_ctl)(set, operation, descriptor, event);
    if (result == 0 && operation != EPOLL_CTL_DEL && event->events & EPOLLET &&
        verifier_enter(PK_CHECK_PENDING)) {
        remember(descriptor, (struct descriptor){.is_edge_triggered = true});
        verifier_leave();
    }
    return result;
}
