/*
 * What headers from `pikes manifest compile` build on. Programs may use the MCGEN and McGen names,
 * as on Windows; the pikes_mc names are for generated code alone.
 *
 * A manifest may turn any common word into a macro, so the macros here use none.
 */
#ifndef PIKES_WIN_MCGEN_H
#define PIKES_WIN_MCGEN_H

#include "evntprov.h"
#include "mcgen_fields.h"

#include <pikes/detail/room.h>

#include <errno.h>

#ifndef MCGEN_TRACE_CONTEXT_DEF
#define MCGEN_TRACE_CONTEXT_DEF
typedef struct _MCGEN_TRACE_CONTEXT {
    REGHANDLE RegistrationHandle;
    ULONGLONG Logger;
    ULONGLONG MatchAnyKeyword;
    ULONGLONG MatchAllKeyword;
    ULONG Flags;
    ULONG IsEnabled;
    UCHAR Level;
    UCHAR Reserve;
    USHORT EnableBitsCount;
    PULONG EnableBitMask;
    const ULONGLONG *EnableKeyWords;
    const UCHAR *EnableLevel;
} MCGEN_TRACE_CONTEXT, *PMCGEN_TRACE_CONTEXT;
#endif

/* One provider of a manifest, in one executable or library. */
struct pikes_mc_provider {
    size_t size; /* sizeof this struct */
    struct pikes_provider provider;
    struct pikes_mc_provider *next; /* the library's */
    const char *name;
    const unsigned char *schema;
    size_t schema_size;
    size_t wchar_size;
    GUID guid;
    MCGEN_TRACE_CONTEXT pikes_mc_context;
};

/* Lets EventRegister find the schema by its GUID. Doing it again changes nothing. */
PIKES_API void pikes_mc_announce(struct pikes_mc_provider *provider);
/* Undoes that, and unregisters. Afterwards the library holds no pointer to `provider`. */
PIKES_API void pikes_mc_withdraw(struct pikes_mc_provider *provider);
/* A NULL guid is the manifest's. Succeeds if it is already registered. */
PIKES_API ULONG pikes_mc_register(struct pikes_mc_provider *provider, LPCGUID guid,
                                  PENABLECALLBACK callback);
PIKES_API ULONG pikes_mc_unregister(struct pikes_mc_provider *provider);

#define PIKES_MC_STATIC static __attribute__((__unused__))

/* A linker keeps the bytes of every weak definition, but only one linkonce section of a name. */
#define PIKES_MC_ONCE(name) __attribute__((__section__(".gnu.linkonce.r." #name)))
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define PIKES_MC_SCHEMA(name) PIKES_SELECT_ANY PIKES_MC_ONCE(name) const unsigned char name[]

/* Priority 101 puts these before the program's own constructors and after its destructors. */
#define PIKES_MC_PROVIDER(variable, name, schema, ...)                          \
    PIKES_WEAK struct pikes_mc_provider variable = {                            \
        sizeof(struct pikes_mc_provider),                                       \
        PIKES_PROVIDER_INIT,                                                    \
        NULL,                                                                   \
        name,                                                                   \
        schema,                                                                 \
        sizeof(schema),                                                         \
        sizeof(wchar_t),                                                        \
        __VA_ARGS__,                                                            \
        {0, 0, 0, 0, 0, 0, 0, 0, 0, NULL, NULL, NULL}};                         \
    __attribute__((__constructor__(101))) static void variable##_announce(void) \
    {                                                                           \
        pikes_mc_announce(&(variable));                                         \
    }                                                                           \
    __attribute__((__destructor__(101))) static void variable##_withdraw(void)  \
    {                                                                           \
        pikes_mc_withdraw(&(variable));                                         \
    }

#define PIKES_MC_EVENT(variable, ...) \
    PIKES_MC_STATIC struct pikes_event variable = {0, 0, {__VA_ARGS__}, NULL, 0, 0}

#define PIKES_MC_HANDLE(variable) ((variable).pikes_mc_context.RegistrationHandle)

static inline int pikes_mc_gate_open(const struct pikes_mc_provider *source, unsigned level,
                                     uint64_t keywords)
{
    return pikes_gate_open(&source->provider, level, keywords);
}

static inline int pikes_mc_enabled(const struct pikes_mc_provider *source,
                                   const struct pikes_event *event, unsigned level,
                                   uint64_t keywords)
{
    return pikes_mc_gate_open(source, level, keywords) &&
           pikes_event_enabled(&source->provider, &event->descriptor);
}

/* A program may define MCGEN_EVENT_ENABLED, to decide itself when to write. */
#ifdef MCGEN_EVENT_ENABLED
#define PIKES_MC_WANTED(symbol, source, level, keywords) (MCGEN_EVENT_ENABLED(symbol))
#else
#define PIKES_MC_WANTED(symbol, source, level, keywords) pikes_mc_gate_open(source, level, keywords)
#define MCGEN_EVENT_ENABLED(symbol) EventEnabled##symbol()
#endif

/* Programs keep headers that pikes 0.1 generated, and those call it. */
static inline PIKES_IN_CALLER_ unsigned char *pikes_mc_begin(struct pikes_write *progress,
                                                             const struct pikes_mc_provider *source,
                                                             struct pikes_event *event, size_t size)
{
    return pikes_write_begin(progress, &source->provider, event, size);
}

static inline ULONG pikes_mc_status(int status)
{
    if (status == 0)
        return ERROR_SUCCESS;
    return status == EMSGSIZE ? ERROR_ARITHMETIC_OVERFLOW : ERROR_NOT_ENOUGH_MEMORY;
}

static inline ULONG pikes_mc_result(const struct pikes_write *progress)
{
    return pikes_mc_status(progress->status);
}

/* Generated code names no member, since a manifest's symbols are macros with any name. */
static inline PIKES_IN_CALLER_ unsigned char *
pikes_mc_begin_room(struct pikes_room_ *room, struct pikes_write *progress,
                    const struct pikes_mc_provider *source, struct pikes_event *event, size_t size)
{
    return pikes_room_begin_(room, progress, &source->provider, event, size);
}

static inline ULONG pikes_mc_room_result(const struct pikes_room_ *room)
{
    return pikes_mc_status(room->status);
}

static inline PIKES_IN_CALLER_ ULONG pikes_mc_write_empty(const struct pikes_mc_provider *source,
                                                          struct pikes_event *event)
{
    struct pikes_write progress;
    struct pikes_room_ room;
    const unsigned char *to = pikes_mc_begin_room(&room, &progress, source, event, 0);
    while (to)
        to = pikes_room_next_(&room, &progress);
    return pikes_mc_room_result(&room);
}

/* Stores only a change, so threads that merely look do not write. It orders nothing else. */
#define PIKES_MC_UPDATE(member, value)                       \
    (__atomic_load_n(&(member), __ATOMIC_RELAXED) == (value) \
         ? (void)0                                           \
         : __atomic_store_n(&(member), value, __ATOMIC_RELAXED))

/* Windows keeps a context current from a callback. That needs a thread, so each use does it. */
static inline PMCGEN_TRACE_CONTEXT pikes_mc_current_context(struct pikes_mc_provider *source)
{
    PMCGEN_TRACE_CONTEXT context = &source->pikes_mc_context;
    if (pikes_mc_gate_open(source, 0, 0) ||
        __atomic_load_n(&context->IsEnabled, __ATOMIC_RELAXED)) {
        const struct pikes_enablement now = pikes_get_enablement(&source->provider);
        PIKES_MC_UPDATE(context->Level, now.level);
        PIKES_MC_UPDATE(context->MatchAnyKeyword, now.any_keywords);
        PIKES_MC_UPDATE(context->MatchAllKeyword, now.all_keywords);
        PIKES_MC_UPDATE(context->IsEnabled, now.sessions ? 1u : 0u);
    }
    return context;
}

static inline BOOLEAN McGenLevelKeywordEnabled(const MCGEN_TRACE_CONTEXT *Context, UCHAR Level,
                                               ULONGLONG Keyword)
{
    return EventProviderEnabled(Context->RegistrationHandle, Level, Keyword);
}

static inline BOOLEAN McGenEventEnabled(const MCGEN_TRACE_CONTEXT *Context,
                                        PCEVENT_DESCRIPTOR Descriptor)
{
    return EventEnabled(Context->RegistrationHandle, Descriptor);
}

#ifndef MCGEN_ENABLE_CHECK
#define MCGEN_ENABLE_CHECK(Context, Descriptor) \
    ((Context).IsEnabled && McGenEventEnabled(&(Context), &(Descriptor)))
#endif

static inline VOID McGenControlCallbackV2(LPCGUID SourceId, ULONG ControlCode, UCHAR Level,
                                          ULONGLONG MatchAnyKeyword, ULONGLONG MatchAllKeyword,
                                          PEVENT_FILTER_DESCRIPTOR FilterData,
                                          PVOID CallbackContext)
{
    PMCGEN_TRACE_CONTEXT Context = (PMCGEN_TRACE_CONTEXT)CallbackContext;
    if (Context && ControlCode != EVENT_CONTROL_CODE_CAPTURE_STATE) {
        PIKES_MC_UPDATE(Context->Level, Level);
        PIKES_MC_UPDATE(Context->MatchAnyKeyword, MatchAnyKeyword);
        PIKES_MC_UPDATE(Context->MatchAllKeyword, MatchAllKeyword);
        PIKES_MC_UPDATE(Context->IsEnabled, ControlCode);
    }
    (void)SourceId;
    (void)FilterData;
#ifdef MCGEN_PRIVATE_ENABLE_CALLBACK_V2
    MCGEN_PRIVATE_ENABLE_CALLBACK_V2(SourceId, ControlCode, Level, MatchAnyKeyword, MatchAllKeyword,
                                     FilterData, CallbackContext);
#endif
}

#ifdef MCGEN_PRIVATE_ENABLE_CALLBACK_V2
#define PIKES_MC_CALLBACK McGenControlCallbackV2
#else
#define PIKES_MC_CALLBACK NULL
#endif

static inline ULONG McGenEventRegister(LPCGUID ProviderId, PENABLECALLBACK EnableCallback,
                                       PVOID CallbackContext, PREGHANDLE RegHandle)
{
    return *RegHandle ? ERROR_SUCCESS
                      : EventRegister(ProviderId, EnableCallback, CallbackContext, RegHandle);
}

static inline ULONG McGenEventUnregister(PREGHANDLE RegHandle)
{
    const ULONG Result = *RegHandle ? EventUnregister(*RegHandle) : ERROR_SUCCESS;
    *RegHandle = 0;
    return Result;
}

#endif
