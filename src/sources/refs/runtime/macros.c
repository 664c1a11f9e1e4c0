/* What the macros of <pikes/refs.h> call: decides which object is meant, and logs the call. */
#include "base/macros.h"
#include "runtime/side_call.h"
#include "sources/refs/runtime/log_file.h"
#include "sources/refs/runtime/text.h"
#include "sources/refs/wire/refs_choice.h"

#include <pikes/refs.h>

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    MOST_FIRST_REFERENCES = 1024
};

enum mode {
    MODE_UNKNOWN,
    MODE_OFF,
    MODE_EVENTS,
    MODE_TEXT
};

struct call {
    enum refs_operation operation;
    struct pk_ref_object *object;
    int32_t size;
    int32_t count;
    const char *place;
    struct pk_caller caller;
    struct pk_ref_record record;
};

int pikes_ref_logging = 1;

static enum mode mode;

static void set_mode(enum mode found)
{
    STORE_RELAXED(&pikes_ref_logging, found != MODE_OFF);
    /* Pairs with the load in is_on. */
    STORE_RELEASE(&mode, found);
}

/* It makes no system call, so a program that logs nothing makes none. */
static bool is_asked_for(void)
{
    return secure_getenv(PK_REFS_CLASSES_VARIABLE) || pk_ref_logs_are_named();
}

static void read_environment(void)
{
    set_mode(pk_ref_events_start() ? MODE_EVENTS : pk_ref_text_start() ? MODE_TEXT : MODE_OFF);
}

static void start_once(void *unused)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)unused;
    pthread_once(&once, read_environment);
}

/* Starting may call a malloc of the program's own, which may log. */
static NOINLINE bool start(void)
{
    static __thread bool is_starting __attribute__((tls_model("initial-exec")));
    if (is_starting || LOAD_RELAXED(&mode) == MODE_OFF)
        return false;
    int saved_errno = errno;
    is_starting = true;
    if (is_asked_for())
        pk_side_call(start_once, NULL);
    else
        set_mode(MODE_OFF);
    is_starting = false;
    errno = saved_errno;
    return LOAD_ACQUIRE(&mode) > MODE_OFF;
}

/* Under a recorder, before the program can have entered a sandbox. */
__attribute__((constructor)) static void start_early(void)
{
    if (secure_getenv(PK_REFS_CLASSES_VARIABLE))
        start();
}

static bool is_on(void)
{
    return LIKELY(LOAD_ACQUIRE(&mode) > MODE_OFF) || start();
}

static struct pk_ref_class *find_class(const char *name)
{
    struct pk_ref_class *class = pk_ref_class(name && *name ? name : "?");
    return class && (class->is_chosen || pk_ref_text_counts_all()) ? class : NULL;
}

/* Logs call->record. There is only the one, since the program's stack may be small. */
static ALWAYS_INLINE void emit_record(struct call *call)
{
    struct pk_ref_record *record = &call->record;
    if (mode == MODE_TEXT && !pk_ref_text_wants(record->operation))
        return;
    record->stack = pk_stack_capture(call->caller);
    if (mode == MODE_EVENTS)
        pk_ref_event_write(record);
    else
        pk_ref_text_write(record, LOAD_RELAXED(&call->object->count), call->place);
}

static void emit(struct call *call, enum refs_operation operation, int32_t value)
{
    if (!pk_ref_is_logged(call->object))
        return;
    call->record = pk_ref_record(operation, call->object, value, PK_STACK_NONE);
    emit_record(call);
}

static void begin(struct call *call, struct pk_ref_class *class)
{
    pk_ref_end(call->object);
    pk_ref_begin(call->object, class);
    STORE_RELAXED(&class->size, (uint32_t)call->size);
}

/* A Create and a Ctor may both be about one object, but two of a kind are not. */
static void log_birth(struct call *call, struct pk_ref_class *class)
{
    struct pk_ref_object *object = call->object;
    uint32_t mark = call->operation == REFS_CREATE ? PK_REF_HAS_CREATE : PK_REF_HAS_CTOR;
    if (!pk_ref_is(object, PK_REF_ALIVE) || pk_ref_is(object, mark))
        begin(call, class);
    SET_BITS(&object->state, mark | (call->count ? PK_REF_COUNTED : 0));
    emit(call, call->operation, call->size);
    for (int32_t count = 1; count <= MIN(call->count, MOST_FIRST_REFERENCES); count++) {
        STORE_RELAXED(&object->count, count);
        emit(call, REFS_ADDREF, count);
    }
}

static void log_count(struct call *call, struct pk_ref_class *class)
{
    struct pk_ref_object *object = call->object;
    bool is_first = call->operation == REFS_ADDREF && call->count == 1;
    if (UNLIKELY(!pk_ref_is(object, PK_REF_ALIVE)) && (is_first || !object->serial)) {
        begin(call, class);
        if (is_first)
            emit(call, REFS_CREATE, call->size);
    }
    if (UNLIKELY(!pk_ref_is(object, PK_REF_COUNTED)))
        SET_BITS(&object->state, PK_REF_COUNTED);
    STORE_RELAXED(&object->count, call->count);
    emit(call, call->operation, call->count);
    /* An object whose birth was announced may live on at 0, as in a cache. */
    if (call->operation == REFS_RELEASE && !call->count && !pk_ref_is(object, PK_REF_HAS_CREATE) &&
        !pk_ref_is(object, PK_REF_HAS_CTOR) && pk_ref_end(object))
        emit(call, REFS_DESTROY, call->size);
}

static void log_holder(struct call *call, uintptr_t address, uintptr_t holder)
{
    if (!pk_ref_is_logged(call->object = pk_ref_find_alive(address)))
        return;
    enum refs_place place = holder && pk_module_at(holder) ? REFS_PLACE_STATIC : REFS_PLACE_UNKNOWN;
    call->record = pk_ref_record(call->operation, call->object, place, 0);
    call->record.holder = holder;
    emit_record(call);
}

/* The top bit says that the object is not logged. */
uint64_t pikes_ref_serial(uintptr_t object, const char *class_name)
{
    const struct pk_ref_class *class = is_on() ? find_class(class_name) : NULL;
    const struct pk_ref_object *entry = class ? pk_ref_find(object, class) : NULL;
    if (!entry || !pk_ref_is(entry, PK_REF_ALIVE))
        return 0;
    return LOAD_RELAXED(&entry->serial) | (pk_ref_is_logged(entry) ? 0 : BIT(63));
}

/* After a Release that is not the last, another thread may free the object and make a new one. */
static void log_shared_release(struct call *call, uint64_t serial)
{
    call->record = pk_ref_record(REFS_RELEASE, call->object, call->count, 0);
    if (call->record.payload.serial == (serial & ~BIT(63)))
        STORE_RELAXED(&call->object->count, call->count);
    call->record.payload.serial = serial;
    if (!(serial & BIT(63)))
        emit_record(call);
}

void pikes_ref_log(int operation, uintptr_t object, const char *class_name, uintptr_t detail,
                   int64_t count, uint64_t serial, const char *place)
{
    if (!is_on() || !object)
        return;
    struct call call = {(enum refs_operation)operation, .size = (int32_t)MIN(detail, INT32_MAX),
                        (int32_t)count, place, PK_CALLER};
    if (operation == REFS_TAKE || operation == REFS_DROP || operation == REFS_KEEP) {
        log_holder(&call, object, detail);
        return;
    }
    struct pk_ref_class *class = find_class(class_name);
    if (!class || !(call.object = pk_ref_entry(object, class)))
        return;
    if (operation == REFS_RELEASE && serial && count > 0) {
        log_shared_release(&call, serial);
    } else if (operation == REFS_ADDREF || operation == REFS_RELEASE) {
        log_count(&call, class);
    } else if (operation == REFS_CREATE || operation == REFS_CTOR) {
        log_birth(&call, class);
    } else if (operation == REFS_DESTROY || operation == REFS_DTOR) {
        if (pk_ref_end(call.object) || operation == REFS_DTOR)
            emit(&call, call.operation, call.size);
    }
}
