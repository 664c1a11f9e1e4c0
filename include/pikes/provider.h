/*
 * The functions under every way of writing events: <pikes/pikes.h>, generated headers and
 * <evntprov.h>. Use them directly to write events whose shape is known only at run time.
 *
 * Registering and unregistering may take locks. Everything else is safe in any thread and in a
 * signal handler, and leaves errno alone.
 */
#ifndef PIKES_PROVIDER_H
#define PIKES_PROVIDER_H

#include <pikes/types.h>

#include <string.h>

/* For what stands between a macro and the library, so that a stack starts at the macro. */
#define PIKES_IN_CALLER_ __attribute__((__always_inline__, __artificial__, __unused__))

/* ---- Providers ---- */

/* A gate holds the wanted keywords for each level from 0 to 5, and then for all higher levels. */
#define PIKES_GATE_LEVELS 7

PIKES_API const uint64_t pikes_closed_gate[PIKES_GATE_LEVELS + 1];

/* Start it as PIKES_PROVIDER_INIT. It must not move while it is registered. */
struct pikes_provider {
    const uint64_t *gate;
    struct pikes_registration *registration;
};

#define PIKES_PROVIDER_INIT     \
    {                           \
        pikes_closed_gate, NULL \
    }

enum pikes_control {
    PIKES_CONTROL_DISABLE,
    PIKES_CONTROL_ENABLE,
    PIKES_CONTROL_CAPTURE_STATE
};

/* What all the sessions that enable a provider want, taken together. */
struct pikes_enablement {
    uint64_t any_keywords; /* the union; all bits if a session takes every keyword */
    uint64_t all_keywords; /* the intersection */
    uint32_t sessions;     /* how many; 0 if the provider is off */
    uint8_t level;         /* the highest; 255 if a session takes every level */
};

struct pikes_change {
    size_t size;
    enum pikes_control control; /* DISABLE only when the last session has left */
    struct pikes_enablement enablement;
    struct pikes_guid session; /* the one that caused the change */
};

/*
 * Called when a session enables or disables the provider, or asks for its state. If a session is
 * already listening, the first call comes before pikes_register returns; later ones come on a
 * thread of the library's. It may write events, and register and unregister providers.
 */
typedef void pikes_callback(const struct pikes_change *change, void *context);

struct pikes_provider_options {
    size_t size;                   /* sizeof this struct */
    const char *name;              /* copied; may be NULL if there is a guid */
    const struct pikes_guid *guid; /* NULL: derived from the name, as TraceLogging does */
    const void *schema; /* from `pikes manifest compile`; must outlive the registration */
    size_t schema_size;
    size_t wchar_size; /* sizeof(wchar_t) in the caller; 0 means 4 */
    pikes_callback *callback;
    void *context;
};

/*
 * Returns 0, also when tracing is unavailable. EINVAL: bad options. EALREADY: it is registered.
 * EMFILE: the process has 2,048 providers.
 */
PIKES_API int pikes_register(struct pikes_provider *provider,
                             const struct pikes_provider_options *options);
/* No callback runs after it returns. Does nothing to a provider that is not registered. */
PIKES_API void pikes_unregister(struct pikes_provider *provider);

PIKES_API void pikes_guid_from_name(const char *name, struct pikes_guid *guid);

/*
 * The check that is all an event costs while it is off. It is never 0 for a wanted event. It does
 * not see "all" masks, event ids, or the difference between levels above 5.
 */
static inline int pikes_gate_open(const struct pikes_provider *provider, unsigned level,
                                  uint64_t keywords)
{
    const uint64_t *gate = __atomic_load_n(&provider->gate, __ATOMIC_RELAXED);
    unsigned row = level < PIKES_GATE_LEVELS ? level : PIKES_GATE_LEVELS - 1;
    uint64_t wanted = __atomic_load_n(&gate[row], __ATOMIC_RELAXED);
    /* Unlikely enough to be moved out of the way, but not so much as to be compiled for size. */
    return __builtin_expect_with_probability((keywords ? wanted & keywords : wanted) != 0, 0,
                                             0.99) != 0;
}

/* Whether any session takes this level and these keywords: the exact answer. */
PIKES_API PIKES_NO_PLT_ int pikes_enabled(const struct pikes_provider *provider, unsigned level,
                                          uint64_t keywords);
/* The same, and the event's id must pass too. */
PIKES_API PIKES_NO_PLT_ int pikes_event_enabled(const struct pikes_provider *provider,
                                                const struct pikes_descriptor *descriptor);
PIKES_API struct pikes_enablement pikes_get_enablement(const struct pikes_provider *provider);

/* ---- Activities ---- */

/* A thread's activity id, unless it is all zeros, is recorded with each event that it writes. */
PIKES_API void pikes_activity_get(struct pikes_guid *activity);
PIKES_API void pikes_activity_set(const struct pikes_guid *activity);
/* Makes a new id, and leaves the thread's own as it is. */
PIKES_API void pikes_activity_create(struct pikes_guid *activity);

/* ---- Writing ---- */

/* The payload is one wide string, which is also the message. */
#define PIKES_EVENT_STRING_ONLY 1u
/* The payload is a pikes_write.stamp, and the recorder stores the nanoseconds since then. */
#define PIKES_EVENT_ELAPSED 2u

/*
 * One kind of event. The library caches where it goes in the first two members, so a static one is
 * fastest; the rest must not change after its first use.
 */
struct pikes_event {
    uint64_t route; /* start at 0 */
    uint64_t hash;  /* start at 0 */
    struct pikes_descriptor descriptor;
    /*
     * NULL if the provider's schema describes the event. Otherwise TraceLogging event metadata
     * without its leading size: tags, the event's name, then each field's name and type.
     */
    const void *metadata;
    uint32_t metadata_size;
    uint32_t flags;
};

/* One write in progress, on the caller's stack. It needs no initial value. */
struct pikes_write {
    /* After the last call: 0, EMSGSIZE (over PIKES_MAX_PAYLOAD) or ENOBUFS (a session dropped it).
     */
    int status;
    /* When the event was written or dropped, in the recorder's clock. 0 if no session wanted it. */
    uint64_t stamp;

    /* The rest is the library's. */
    uint64_t *lock; /* followed by the word that publishes the event */
    uint64_t published;
    uint64_t pending; /* not 0 if pikes_write_continue has work to do */
    uint64_t internal[15];
};

/*
 * Each session that wants the event gives room for its payload in turn:
 *
 *     struct pikes_write write;
 *     for (unsigned char *to = pikes_write_begin(&write, provider, &event, size); to;
 *          to = pikes_write_next(&write))
 *         memcpy(to, payload, size);
 *
 * Fill exactly `size` bytes, and always go on to pikes_write_next, which publishes them.
 */
PIKES_API PIKES_NO_PLT_ unsigned char *pikes_write_begin(struct pikes_write *write,
                                                         const struct pikes_provider *provider,
                                                         struct pikes_event *event, size_t size);
/* With the activity ids given. A NULL `activity` is the thread's; `related` may be NULL. */
PIKES_API PIKES_NO_PLT_ unsigned char *
pikes_write_begin_activity(struct pikes_write *write, const struct pikes_provider *provider,
                           struct pikes_event *event, size_t size,
                           const struct pikes_guid *activity, const struct pikes_guid *related);
/* Only for pikes_write_next. */
PIKES_API PIKES_NO_PLT_ unsigned char *pikes_write_continue(struct pikes_write *write);

static inline PIKES_IN_CALLER_ void pikes_publish_(uint64_t *lock, uint64_t published)
{
    /* The first pairs with the recorder's load, and the second with the next writer's swap. */
    __atomic_store_n(lock + 1, published, __ATOMIC_RELEASE);
    __atomic_store_n(lock, 1, __ATOMIC_RELEASE);
}

static inline unsigned char *pikes_write_next(struct pikes_write *write)
{
    pikes_publish_(write->lock, write->published);
    if (__builtin_expect(write->pending == 0, 1))
        return NULL;
    PIKES_BIND_NOW_(pikes_write_begin);
    PIKES_BIND_NOW_(pikes_write_continue);
    return pikes_write_continue(write);
}

/* Copies one field and returns the place of the next. Short strings need no call to memcpy. */
static inline unsigned char *pikes_put(unsigned char *to, const void *from, size_t size)
{
    const unsigned char *bytes = (const unsigned char *)from;
    if (__builtin_constant_p(size)) {
        if (size)
            memcpy(to, bytes, size);
        return to + size;
    }
    /* Or gcc warns about branches that a short source never takes, and prepares for all of them. */
    __asm__ __volatile__("" : "+r"(bytes), "+r"(size));
    if (__builtin_expect(size - 8 <= 8, 1)) {
        memcpy(to, bytes, 8);
        memcpy(to + size - 8, bytes + size - 8, 8);
    } else if (size - 16 <= 16) {
        memcpy(to, bytes, 16);
        memcpy(to + size - 16, bytes + size - 16, 16);
    } else if (size - 4 <= 4) {
        memcpy(to, bytes, 4);
        memcpy(to + size - 4, bytes + size - 4, 4);
    } else if (size) {
        memcpy(to, bytes, size);
    }
    return to + size;
}

#endif
