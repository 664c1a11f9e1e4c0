/* The provider exists only under --refs, so other recordings never pay for these events. */
#include "sources/refs/runtime/events.h"

#include "base/bytes.h"
#include "sources/refs/wire/refs_choice.h"

#include <stdlib.h>

static struct pikes_provider provider = PIKES_PROVIDER_INIT;
static struct pikes_event events[REFS_OPERATION_END] = {REFS_EVENTS(PK_AS_EVENT)};

bool pk_ref_events_start(void)
{
    const char *classes = secure_getenv(PK_REFS_CLASSES_VARIABLE);
    struct pikes_provider_options options = {sizeof options, REFS_PROVIDER_NAME};
    return classes && pk_refs_choose(classes, secure_getenv(PK_REFS_OBJECTS_VARIABLE)) &&
           pikes_register(&provider, &options) == 0;
}

void pk_ref_event_write(const struct pk_ref_record *record)
{
    bool has_holder = record->operation == REFS_TAKE || record->operation == REFS_DROP;
    size_t fixed = sizeof record->payload + (has_holder ? sizeof record->holder : 0);
    size_t name_size = record->class->length + 1;
    struct pikes_event *event = &events[record->operation];
    struct pikes_write write;
    unsigned char *to =
        record->stack
            ? pk_write_begin_stack(&write, &provider, event, fixed + name_size, record->stack)
            : pikes_write_begin(&write, &provider, event, fixed + name_size);
    for (; to; to = pikes_write_next(&write)) {
        memcpy(to, &record->payload, sizeof record->payload);
        if (has_holder)
            store_u64(to + sizeof record->payload, record->holder);
        pikes_put(to + fixed, record->class->name, name_size);
    }
}
