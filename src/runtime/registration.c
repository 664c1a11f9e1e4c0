/* Registers providers, and registers them again in the child of a fork. */
#include "runtime/registration.h"

#include "runtime/attach.h"
#include "runtime/callback.h"
#include "runtime/membership.h"
#include "runtime/slot.h"
#include "runtime/thread.h"
#include "wire/hash.h"

#include <errno.h>
#include <stdlib.h>

/* The last word stands where a slot has its stamp, and matches no route. */
const uint64_t pikes_closed_gate[PIKES_GATE_LEVELS + 1] = {[PIKES_GATE_LEVELS] = UINT64_MAX};

struct pk_runtime pk_runtime = {PTHREAD_MUTEX_INITIALIZER};

static uint64_t private_sessions[PK_PRIVATE_SESSIONS];

static void open_gate(struct pikes_registration *registration, struct pikes_provider *provider,
                      void (*find_channels)(struct pikes_registration *, struct pk_slot *))
{
    struct pk_slot *slot = pk_runtime.registry ? pk_slot_claim(&registration->identity) : NULL;
    STORE_RELAXED(&registration->slot, slot);
    slot = slot ? slot : &registration->lone_slot;
    /* After the claim: either we read a change to the file, or its author finds our slot. */
    find_channels(registration, slot);
    STORE_RELEASE(&provider->gate, slot->gate);
}

/* Now, while the program still has the rights that it started with. */
static void attach_sessions(struct pk_slot *slot)
{
    for (uint64_t sessions = slot ? LOAD(&slot->sessions) : 0; sessions;) {
        struct pk_use use = pk_attach(slot, pk_take_bit(&sessions));
        pk_use_end(&use);
    }
}

/*
 * Nothing is locked before a fork, since that could hang a program that forks in a handler. What
 * another thread was registering at that moment is incomplete, and so is passed over.
 */
void pk_registrations_after_fork(void)
{
    int saved_errno = errno;
    pthread_mutex_init(&pk_runtime.mutex, NULL);
    STORE_RELAXED(pk_process_word, 0);
    pk_process_new_epoch();
    /* A child's memory is not locked. */
    STORE(&pk_sandbox()->without_locking, NULL);
    pk_attachments_after_fork();
    /* One that cannot name itself borrows its parent's slots, through which it counts its losses.
     */
    for (size_t i = 0; i < pk_runtime.used && pk_process_knows_itself(); i++) {
        struct pikes_registration *registration = pk_registration_at(i);
        if (!registration->provider)
            continue;
        /* A recorder may have taken the parent's slot into its session. */
        if (registration->slot)
            memcpy(registration->identity.private_sessions,
                   registration->slot->identity.private_sessions, sizeof private_sessions);
        /* The parent reports its own losses. */
        memset(registration->channels.unsaved, 0, sizeof registration->channels.unsaved);
        open_gate(registration, registration->provider, pk_channels_inherit);
        attach_sessions(registration->slot);
    }
    pk_callbacks_after_fork();
    errno = saved_errno;
}

static void start_once(void)
{
    pk_sandbox_init();
    pk_process_init();
    pk_channels_init();
    pk_attachments_init();
    pthread_atfork(NULL, NULL, pk_registrations_after_fork);
}

static bool is_start_fatal(void)
{
    return PK_HAS_ANY(&pk_sandbox()->fatal, SYS_openat, SYS_newfstatat, SYS_close, SYS_mmap,
                      SYS_geteuid);
}

/* A registry that could not be opened is tried again for each later provider. */
static void find_sessions(void)
{
    static bool knows_private_sessions;
    if (!pk_runtime.registry && !is_start_fatal())
        pk_registry_open_window(&pk_runtime.window, &pk_runtime.registry);
    if (!knows_private_sessions && pk_runtime.registry)
        pk_find_private_sessions(pk_runtime.registry, private_sessions);
    knows_private_sessions = pk_runtime.registry;
}

static struct pikes_registration *take_registration(void)
{
    for (size_t i = 0; i < PK_REGISTRATIONS; i++) {
        struct pikes_registration *registration = PK_ITEM_MAP(pk_runtime.table, i);
        if (!registration)
            break;
        if (!registration->taken && !registration->calling) {
            pk_runtime.used = i < pk_runtime.used ? pk_runtime.used : i + 1;
            return registration;
        }
    }
    return NULL;
}

static void describe(struct pikes_registration *registration,
                     const struct pikes_provider_options *options)
{
    *registration = (struct pikes_registration){
        .taken = true,
        .schema = options->schema,
        .schema_size = options->schema ? (uint32_t)options->schema_size : 0,
        .wchar_size = options->wchar_size == 2 ? 2 : 4,
        .callback = options->callback,
        .context = options->context,
        .identity = {.image = pk_process_image(), .has_callback = options->callback != NULL},
    };
    struct pk_identity *identity = &registration->identity;
    memcpy(identity->private_sessions, private_sessions, sizeof private_sessions);
    if (options->name)
        memcpy(identity->name, options->name, strnlen(options->name, sizeof identity->name - 1));
    if (options->guid)
        identity->guid = *options->guid;
    else
        pikes_guid_from_name(options->name, &identity->guid);

    uint64_t hash = pk_hash_bytes(registration->wchar_size, &identity->guid, sizeof identity->guid);
    hash = pk_hash_bytes(hash, identity->name, strlen(identity->name));
    /* A compiled schema starts with a hash of itself. */
    registration->hash = pk_hash_word(hash, options->schema ? load_u64(options->schema) : 0);
}

static int register_locked(struct pikes_provider *provider,
                           const struct pikes_provider_options *options)
{
    if (provider->registration)
        return EALREADY;
    struct pikes_registration *registration = take_registration();
    /* Without memory, tracing is unavailable. */
    if (!registration)
        return pk_runtime.used == PK_REGISTRATIONS ? EMFILE : 0;
    find_sessions();

    describe(registration, options);
    STORE_RELEASE(&provider->registration, registration);
    open_gate(registration, provider, pk_channels_read);
    STORE_RELEASE(&registration->provider, provider);
    if (!registration->slot) {
        pk_callbacks_tell_alone(registration);
        return 0;
    }

    attach_sessions(registration->slot);
    if (registration->callback)
        pk_callbacks_add(registration);
    return 0;
}

/* Cancellation is off under the mutex, where open, close and waiting would otherwise act on it. */
struct guard {
    int saved_errno;
    int cancel_state;
};

static struct guard enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct guard guard = {errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    pthread_once(&once, start_once);
    pthread_mutex_lock(&pk_runtime.mutex);
    return guard;
}

static void leave(struct guard guard)
{
    pthread_mutex_unlock(&pk_runtime.mutex);
    pthread_setcancelstate(guard.cancel_state, NULL);
    errno = guard.saved_errno;
}

void pk_registrations_use(struct pk_registry *registry)
{
    struct guard guard = enter();
    pk_runtime.window.slots = PK_SLOTS;
    STORE_RELEASE(&pk_runtime.registry, registry);
    leave(guard);
}

int pikes_register(struct pikes_provider *provider, const struct pikes_provider_options *given)
{
    struct pikes_provider_options options = {0};
    if (given)
        memcpy(&options, given, given->size < sizeof options ? given->size : sizeof options);
    if (!provider || (!options.name && !options.guid) ||
        (options.schema && (options.schema_size < 8 || options.schema_size > UINT32_MAX)))
        return EINVAL;

    struct guard guard = enter();
    int result = register_locked(provider, &options);
    leave(guard);
    return result;
}

void pikes_unregister(struct pikes_provider *provider)
{
    if (!provider || !LOAD_RELAXED(&provider->registration))
        return;
    struct guard guard = enter();
    struct pikes_registration *registration = provider->registration;
    if (registration) {
        STORE_RELEASE(&registration->provider, NULL);
        STORE_RELEASE(&provider->gate, pikes_closed_gate);
        STORE_RELEASE(&provider->registration, NULL);
        if (registration->callback)
            pk_callbacks_remove(registration);
        if (registration->slot)
            pk_slot_give_back(registration->slot);
        registration->taken = false;
    }
    leave(guard);
}

/* A static copy of the library goes away with its plug-in, and takes its pools along. */
__attribute__((destructor(101))) static void detach_if_unused(void)
{
    if (pthread_mutex_trylock(&pk_runtime.mutex) != 0)
        return;
    bool is_used = false;
    for (size_t i = 0; i < pk_runtime.used; i++)
        is_used |= pk_registration_at(i)->taken;
    if (!is_used)
        pk_detach_all();
    pthread_mutex_unlock(&pk_runtime.mutex);
}
