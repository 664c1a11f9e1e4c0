/* Hands out handles, keeps a native provider registered for each, and sets its traits. */
#include "win/provider/registration.h"

#include "base/bytes.h"

#include <pikes/win/TraceLoggingProvider.h>

#include <errno.h>
#include <pthread.h>

struct pk_etw_registration pk_etw_registrations[PK_ETW_REGISTRATIONS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Handles only grow, so none is given twice and a place is reused as late as possible. */
static REGHANDLE last_handle = 0x10000;

/*
 * Locking before a fork could hang a program that forks in a signal handler. What the lock guards
 * is usable after any part of a change, so the child needs only a fresh lock.
 */
static void reset_lock(void)
{
    pthread_mutex_init(&lock, NULL);
}

static void guard_forks(void)
{
    pthread_atfork(NULL, NULL, reset_lock);
}

void pk_etw_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    pthread_mutex_lock(&lock);
}

void pk_etw_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* Needs the lock. NULL if the table is full. */
static struct pk_etw_registration *claim(const struct pk_etw_request *request)
{
    for (int tries = 0; tries < PK_ETW_REGISTRATIONS; tries++) {
        struct pk_etw_registration *it =
            &pk_etw_registrations[++last_handle % PK_ETW_REGISTRATIONS];
        if (it->taken)
            continue;
        it->taken = true;
        if (!it->own[0].gate)
            it->own[0] = it->own[1] = (struct pikes_provider)PIKES_PROVIDER_INIT;
        it->guid = *request->guid;
        it->callback = request->callback;
        it->context = request->context;
        it->wchar_size = request->wchar_size;
        it->named = request->name != NULL;
        it->typed_descriptors = false;
        it->provider = request->provider ? request->provider : &it->own[0];
        atomic_store_explicit(&it->handle, last_handle, memory_order_release);
        return it;
    }
    return NULL;
}

static bool same_enablement(struct pikes_enablement a, struct pikes_enablement b)
{
    return a.sessions == b.sessions && a.level == b.level && a.any_keywords == b.any_keywords &&
           a.all_keywords == b.all_keywords;
}

static void forward_change(const struct pikes_change *change, void *context)
{
    struct pk_etw_registration *it = context;
    if (it->naming_thread == (uintptr_t)pthread_self()) {
        /* The named provider's first call is news only if the name brought in a session. */
        it->provider = &it->own[1];
        if (same_enablement(change->enablement, pikes_get_enablement(&it->own[0])))
            return;
    }
    GUID session;
    memcpy(&session, &change->session, sizeof session);
    _Static_assert(PIKES_CONTROL_DISABLE == EVENT_CONTROL_CODE_DISABLE_PROVIDER &&
                       PIKES_CONTROL_ENABLE == EVENT_CONTROL_CODE_ENABLE_PROVIDER &&
                       PIKES_CONTROL_CAPTURE_STATE == EVENT_CONTROL_CODE_CAPTURE_STATE,
                   "the native control codes are Windows'");
    it->callback(&session, change->control, change->enablement.level,
                 change->enablement.any_keywords, change->enablement.all_keywords, NULL,
                 it->context);
}

static ULONG start(struct pk_etw_registration *it, struct pikes_provider *provider,
                   const struct pk_etw_request *request)
{
    struct pikes_guid guid;
    memcpy(&guid, &it->guid, sizeof guid);
    const struct pikes_provider_options options = {
        .size = sizeof options,
        .name = request->name,
        .guid = &guid,
        .schema = request->schema,
        .schema_size = request->schema_size,
        .wchar_size = request->wchar_size,
        .callback = it->callback ? forward_change : NULL,
        .context = it,
    };
    int failure = pikes_register(provider, &options);
    if (failure == 0 || failure == EALREADY)
        return ERROR_SUCCESS;
    return failure == EINVAL ? ERROR_INVALID_PARAMETER : ERROR_OUTOFMEMORY;
}

ULONG pk_etw_register(const struct pk_etw_request *request, REGHANDLE *handle)
{
    pk_etw_lock();
    struct pk_etw_registration *it = request->provider ? pk_etw_find(*handle) : NULL;
    if (!it) {
        it = claim(request);
        *handle = it ? it->handle : 0;
    }
    pk_etw_unlock();
    if (!it)
        return ERROR_OUTOFMEMORY;

    /* Threads that register together all go on, so none returns before the provider is ready. */
    ULONG result = start(it, pk_etw_provider(it), request);
    if (result != ERROR_SUCCESS) {
        EventUnregister(*handle);
        *handle = 0;
    }
    return result;
}

ULONG pk_etw_set_name(struct pk_etw_registration *registration, const char *name)
{
    if (atomic_exchange(&registration->named, true))
        return ERROR_SUCCESS;
    REGHANDLE handle = registration->handle;
    registration->naming_thread = (uintptr_t)pthread_self();
    ULONG result =
        start(registration, &registration->own[1], &(struct pk_etw_request){.name = name});
    registration->naming_thread = 0;
    /* The callback may have unregistered. */
    if (result == ERROR_SUCCESS && pk_etw_find(handle)) {
        registration->provider = &registration->own[1];
        pikes_unregister(&registration->own[0]);
    }
    return result;
}

ULONG EventUnregister(REGHANDLE RegHandle)
{
    struct pk_etw_registration *it = pk_etw_find(RegHandle);
    if (!it || !atomic_compare_exchange_strong(&it->handle, &RegHandle, 0))
        return ERROR_INVALID_HANDLE;
    pikes_unregister(pk_etw_provider(it));
    pikes_unregister(&it->own[0]);

    pk_etw_lock();
    it->provider = &it->own[0];
    it->taken = false;
    pk_etw_unlock();
    return ERROR_SUCCESS;
}

/* Registers TraceLogging providers. Their events are written by the header alone. */
HRESULT pikes_tlg_register(TraceLoggingHProvider provider, PENABLECALLBACK callback, void *context)
{
    if (!provider)
        return E_INVALIDARG;
    const struct pk_etw_request request = {
        .guid = &provider->pikes_id,
        .callback = callback,
        .context = context,
        .provider = &provider->pikes_provider,
        .name = provider->pikes_name,
        .wchar_size = provider->pikes_wchar_size,
    };
    return HRESULT_FROM_WIN32(pk_etw_register(&request, &provider->pikes_handle));
}

void pikes_tlg_unregister(TraceLoggingHProvider provider)
{
    /* The handle stays: none is given twice, so a stale one is merely refused. */
    if (provider)
        EventUnregister(provider->pikes_handle);
}

/* Traits are their own size in 16 bits, a UTF-8 name, and then items that have no use here. */
static ULONG set_traits(struct pk_etw_registration *registration, const char *traits, size_t size)
{
    const size_t name_offset = sizeof(uint16_t);
    if (!traits || size <= name_offset || load_u16(traits) != size ||
        !memchr(traits + name_offset, 0, size - name_offset))
        return ERROR_INVALID_PARAMETER;
    registration->typed_descriptors = true;
    const char *name = traits + name_offset;
    return *name ? pk_etw_set_name(registration, name) : ERROR_SUCCESS;
}

static ULONG use_descriptor_type(struct pk_etw_registration *registration, const BOOLEAN *use,
                                 size_t size)
{
    if (!use || size != sizeof *use || *use > TRUE)
        return ERROR_INVALID_PARAMETER;
    registration->typed_descriptors = *use;
    return ERROR_SUCCESS;
}

ULONG EventSetInformation(REGHANDLE RegHandle, EVENT_INFO_CLASS InformationClass,
                          PVOID EventInformation, ULONG InformationLength)
{
    struct pk_etw_registration *registration = pk_etw_find(RegHandle);
    if (!registration)
        return ERROR_INVALID_PARAMETER;
    switch (InformationClass) {
    case EventProviderBinaryTrackInfo:
        /* It helps a reader to find the schema, which is in the trace already. */
        return ERROR_SUCCESS;
    case EventProviderSetTraits:
        return set_traits(registration, EventInformation, InformationLength);
    case EventProviderUseDescriptorType:
        return use_descriptor_type(registration, EventInformation, InformationLength);
    default:
        return ERROR_NOT_SUPPORTED;
    }
}
