/* Frames are a module and an offset, which `pikes refs` and Firefox's fix_stacks both name. */
#include "sources/refs/runtime/text.h"

#include "runtime/side_call.h"
#include "sources/refs/runtime/log_file.h"
#include "sources/refs/wire/refs_choice.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    REFCNT = 1 << PK_LOG_REFCNT,
    COMPTR = 1 << PK_LOG_COMPTR,
    ALLOC = 1 << PK_LOG_ALLOC,
    BLOAT = 1 << PK_LOG_BLOAT
};

static const struct {
    const char *word;
    unsigned logs;
} forms[REFS_OPERATION_END] = {
    [REFS_CREATE] = {"Create", REFCNT | ALLOC},
    [REFS_DESTROY] = {"Destroy", REFCNT | ALLOC},
    [REFS_CTOR] = {"Ctor", REFCNT | ALLOC},
    [REFS_DTOR] = {"Dtor", REFCNT | ALLOC},
    [REFS_ADDREF] = {"AddRef", REFCNT},
    [REFS_RELEASE] = {"Release", REFCNT},
    [REFS_TAKE] = {"nsCOMPtrAddRef", COMPTR},
    [REFS_DROP] = {"nsCOMPtrRelease", COMPTR},
    [REFS_KEEP] = {"Keep", REFCNT},
};

static unsigned open_logs;
static bool lists_serials;

bool pk_ref_text_start(void)
{
    const char *classes = secure_getenv("XPCOM_MEM_LOG_CLASSES");
    const char *serials = secure_getenv("XPCOM_MEM_LOG_OBJECTS");
    unsigned logs = pk_ref_logs_open();
    if (!logs || !pk_refs_choose(classes, serials))
        return false;
    if (serials && *serials && !pk_serials_are_valid(serials))
        dprintf(STDERR_FILENO, "pikes: XPCOM_MEM_LOG_OBJECTS is not a list such as 1,37-42\n");
    lists_serials = classes && *classes;
    open_logs = logs;
    return true;
}

bool pk_ref_text_counts_all(void)
{
    return open_logs & BLOAT;
}

/* A call is in one log only, so that logs which are read together count it once. */
static unsigned logs_of(enum refs_operation operation)
{
    unsigned logs = forms[operation].logs;
    return (logs & open_logs) ?: logs == REFCNT ? open_logs & ALLOC : 0;
}

bool pk_ref_text_wants(enum refs_operation operation)
{
    return logs_of(operation);
}

static void add_stack(pk_stack stack)
{
    for (unsigned number = 1; stack; number++) {
        struct pk_stack_node node = pk_stack_read(stack);
        if (node.module)
            pk_ref_text_add("#%02u: ???[%s +0x%" PRIx64 "]\n", number, node.module->path,
                            node.address - node.module->bias);
        else if (!node.is_cut)
            pk_ref_text_add("#%02u: ???\n", number);
        stack = node.caller;
    }
}

struct entry {
    const struct pk_ref_record *record;
    int32_t count;
    const char *place;
};

static void write_entry(void *argument)
{
    const struct entry *entry = argument;
    const struct pk_ref_record *record = entry->record;
    enum refs_operation operation = record->operation;
    if (!pk_ref_text_begin(logs_of(operation)))
        return;
    bool has_holder = operation == REFS_TAKE || operation == REFS_DROP;
    pk_ref_text_add("\n<%s> 0x%" PRIx64 " %" PRIu64 " %s", has_holder ? "?" : record->class->name,
                    record->payload.object, record->payload.serial, forms[operation].word);
    if (has_holder)
        pk_ref_text_add(" %d 0x%" PRIx64, entry->count, record->holder);
    else if (operation == REFS_CTOR || operation == REFS_DTOR)
        pk_ref_text_add(" (%d)", record->payload.value);
    else if (operation >= REFS_ADDREF)
        pk_ref_text_add(" %d", record->payload.value);
    if (!has_holder)
        pk_ref_text_add(" [thread 0x%lx]", (unsigned long)pthread_self());
    if (open_logs & ALLOC)
        pk_ref_text_add(" (%s)", entry->place);
    pk_ref_text_add("\n");
    add_stack(record->stack);
    pk_ref_text_add("\n");
    pk_ref_text_end();
}

void pk_ref_text_write(const struct pk_ref_record *record, int32_t count, const char *place)
{
    int saved_errno = errno;
    pk_side_call(write_entry, &(struct entry){record, count, place});
    errno = saved_errno;
}

struct bloat {
    uint64_t size;
    uint64_t leaked;
    uint64_t created;
    uint64_t alive;
};

static struct bloat bloat_of(const struct pk_ref_class *class)
{
    uint64_t destroyed = LOAD(&class->destroyed), created = LOAD(&class->created);
    uint64_t size = LOAD_RELAXED(&class->size);
    return (struct bloat){size, size * (created - destroyed), created, created - destroyed};
}

static void add_row(unsigned number, const char *name, struct bloat row)
{
    pk_ref_text_add("%4u |%-38s| %8" PRIu64 " %8" PRIu64 "|%8" PRIu64 " %8" PRIu64 "|\n", number,
                    name, row.size, row.leaked, row.created, row.alive);
}

static void add_leaked_serials(void)
{
    pk_ref_text_add("\nSerial Numbers of Leaked Objects:\n");
    for (const struct pk_ref_object *at = pk_ref_newest_object(); at; at = at->older) {
        if (pk_ref_is_logged(at) && pk_ref_is(at, PK_REF_ALIVE))
            pk_ref_text_add("%" PRIu64 " @0x%" PRIxPTR " (%d references) %s\n", at->serial,
                            at->address, LOAD_RELAXED(&at->count), at->class->name);
    }
}

/* The lowest priority runs last, after the destructors of the program's own globals. */
__attribute__((destructor(101))) static void write_bloat(void)
{
    if (!pk_ref_text_begin(open_logs & BLOAT))
        return;
    struct bloat total = {0};
    for (const struct pk_ref_class *at = pk_ref_newest_class(); at; at = at->older) {
        struct bloat row = bloat_of(at);
        total = (struct bloat){total.size + row.size * row.created, total.leaked + row.leaked,
                               total.created + row.created, total.alive + row.alive};
    }
    total.size /= MAX(total.created, 1);
    pk_ref_text_add(
        "\n== BloatView: ALL (cumulative) LEAK AND BLOAT STATISTICS, default process %d\n\n"
        "     |<----------------Class--------------->|<-----Bytes------>|<----Objects---->|\n"
        "     |                                      | Per-Inst   Leaked|   Total      Rem|\n",
        getpid());
    unsigned number = 0;
    add_row(number, "TOTAL", total);
    for (const struct pk_ref_class *at = pk_ref_newest_class(); at; at = at->older)
        add_row(++number, at->name, bloat_of(at));
    if (lists_serials && total.alive)
        add_leaked_serials();
    pk_ref_text_end();
}
