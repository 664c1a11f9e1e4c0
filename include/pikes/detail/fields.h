/* What the macros of <pikes/pikes.h> expand to. Not for direct use. */
#ifndef PIKES_DETAIL_FIELDS_H
#define PIKES_DETAIL_FIELDS_H

#include <pikes/detail/each.h>
#include <pikes/detail/room.h>

typedef const volatile void *pikes_pointer_;

struct pikes_span_ {
    const void *data;
    size_t size;
};

static inline struct pikes_span_ pikes_make_span_(const void *data, size_t size)
{
    struct pikes_span_ span = {data, data ? size : 0};
    return span;
}

/* With its NUL. */
static inline struct pikes_span_ pikes_text_(const char *text)
{
    const char *safe = text ? text : "";
    return pikes_make_span_(safe, strlen(safe) + 1);
}

/* A size past the limit counts as just past it, so that a sum of sizes cannot wrap. */
static inline size_t pikes_clamp_(size_t size)
{
    return size > PIKES_MAX_PAYLOAD ? PIKES_MAX_PAYLOAD + 1 : size;
}

static inline unsigned char *pikes_put_counted_(unsigned char *to, struct pikes_span_ span)
{
    uint16_t size = (uint16_t)span.size;
    return pikes_put(pikes_put(to, &size, sizeof size), span.data, span.size);
}

/* The last byte is stored apart: a view has no NUL, and another thread may change a string. */
static inline unsigned char *pikes_put_text_(unsigned char *to, struct pikes_span_ span)
{
    to = pikes_put(to, span.data, span.size - 1);
    *to = 0;
    return to + 1;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these paste types, strings and terms of a sum. */
#define PIKES_NUMBER_(metadata, type, value) (PIKES_COPY_, metadata, type, PIKES_CAST_(type, value))
#define PIKES_SIZED_(metadata, data, size)         \
    (PIKES_COUNTED_, metadata, struct pikes_span_, \
     pikes_make_span_(data, pikes_clamp_(PIKES_CAST_(size_t, size))))

/* What each kind of field takes, and how it is copied. */
#define PIKES_COPY_SIZE_(value) sizeof value
#define PIKES_COPY_PUT_(to, value) pikes_put(to, &value, sizeof value)
#define PIKES_TEXT_SIZE_(value) value.size
#define PIKES_TEXT_PUT_(to, value) pikes_put_text_(to, value)
#define PIKES_COUNTED_SIZE_(value) 2 + value.size
#define PIKES_COUNTED_PUT_(to, value) pikes_put_counted_(to, value)

/* Steps for PIKES_EACH_. */
#define PIKES_METADATA_(n, kind, metadata, type, value) metadata
#define PIKES_VARIABLE_(n, kind, metadata, type, value) const type pikes_value_##n = (value);
#define PIKES_PARAMETER_(n, kind, metadata, type, value) , const type pikes_value_##n
#define PIKES_ARGUMENT_(n, kind, metadata, type, value) , (value)
#define PIKES_SIZE_(n, kind, metadata, type, value) +kind##SIZE_(pikes_value_##n)
#define PIKES_PUT_(n, kind, metadata, type, value) \
    pikes_to_ = kind##PUT_(pikes_to_, pikes_value_##n);

#ifdef __cplusplus
#define PIKES_EXTERN_ extern "C" __attribute__((visibility("hidden")))
#define PIKES_CAST_(type, value) static_cast<type>(value)
/* The values are arguments of a call, so temporaries that they point into outlive the write. */
#define PIKES_OPEN_(...) [&](int PIKES_EACH_(PIKES_PARAMETER_, __VA_ARGS__)) {
#define PIKES_CLOSE_(...) \
    }                     \
    (0 PIKES_EACH_(PIKES_ARGUMENT_, __VA_ARGS__));

/* Up to its first NUL, as a C string would be. */
extern "C++" {
template <class String>
static inline auto pikes_text_(const String &text) -> decltype(text.size(), pikes_span_())
{
    const char *data = text.size() ? text.data() : "";
    const char *nul = static_cast<const char *>(memchr(data, 0, text.size()));
    return pikes_make_span_(data, (nul ? static_cast<size_t>(nul - data) : text.size()) + 1);
}
}
#else
#define PIKES_EXTERN_ extern __attribute__((visibility("hidden")))
#define PIKES_CAST_(type, value) ((type)(value))
#define PIKES_OPEN_(...) PIKES_EACH_(PIKES_VARIABLE_, __VA_ARGS__)
#define PIKES_CLOSE_(...)
#endif

#define PIKES_STATIC_EVENT_(variable, level, opcode, keywords, flags, metadata) \
    static struct pikes_event variable = {                                      \
        0, 0, {0, 0, 0, level, opcode, 0, keywords}, metadata, sizeof(metadata) - 1, flags}

/* Declarations and a loop. `written` is evaluated after it. */
#define PIKES_WRITE_(provider, level, opcode, keywords, written, ...)                      \
    PIKES_STATIC_EVENT_(                                                                   \
        pikes_event_, level, opcode, keywords, 0,                                          \
        "\0" PIKES_FIRST_(__VA_ARGS__, 0) "\0" PIKES_EACH_(PIKES_METADATA_, __VA_ARGS__)); \
    PIKES_OPEN_(__VA_ARGS__)                                                               \
    struct pikes_write pikes_write_;                                                       \
    struct pikes_room_ pikes_taken_;                                                       \
    unsigned char *pikes_to_ =                                                             \
        pikes_room_begin_(&pikes_taken_, &pikes_write_, &(provider), &pikes_event_,        \
                          0 PIKES_EACH_(PIKES_SIZE_, __VA_ARGS__));                        \
    for (; pikes_to_; pikes_to_ = pikes_room_next_(&pikes_taken_, &pikes_write_)) {        \
        PIKES_EACH_(PIKES_PUT_, __VA_ARGS__)                                               \
        (void)pikes_to_;                                                                   \
    }                                                                                      \
    written;                                                                               \
    PIKES_CLOSE_(__VA_ARGS__)

struct pikes_scope_ {
    struct pikes_event *stop; /* NULL if no session wanted the start */
    const struct pikes_provider *provider;
    uint64_t start;
};

static inline void pikes_scope_start_(struct pikes_scope_ *scope, struct pikes_event *stop,
                                      uint64_t start)
{
    scope->stop = start ? stop : NULL;
    scope->start = start;
}

static inline PIKES_IN_CALLER_ void pikes_scope_end_(const struct pikes_scope_ *scope)
{
    if (__builtin_expect(!scope->stop, 1))
        return;
    struct pikes_write write;
    struct pikes_room_ room;
    const uint64_t start = scope->start;
    unsigned char *to =
        pikes_room_begin_(&room, &write, scope->provider, scope->stop, sizeof start);
    for (; to; to = pikes_room_next_(&room, &write))
        memcpy(to, &start, sizeof start);
}

#define PIKES_SCOPE_(scope, provider, level, keywords, ...)                                        \
    struct pikes_scope_ scope __attribute__((cleanup(pikes_scope_end_))) = {NULL, &(provider), 0}; \
    do {                                                                                           \
        if (pikes_gate_open(&(provider), level, keywords)) {                                       \
            PIKES_STATIC_EVENT_(pikes_stop_, level, 2, keywords, PIKES_EVENT_ELAPSED,              \
                                "\0" PIKES_FIRST_(__VA_ARGS__, 0) "\0duration_ns\0\012");          \
            PIKES_WRITE_(provider, level, 1, keywords,                                             \
                         pikes_scope_start_(&scope, &pikes_stop_, pikes_taken_.stamp),             \
                         __VA_ARGS__)                                                              \
        }                                                                                          \
    } while (0)

/* Priority 101 is before the program's own constructors, and after its destructors. */
#define PIKES_DEFINE_PROVIDER_(provider, name)                                        \
    PIKES_EXTERN_ struct pikes_provider provider;                                     \
    __attribute__((constructor(101))) static void pikes_register_##provider(void)     \
    {                                                                                 \
        const struct pikes_provider_options pikes_options_ = {                        \
            sizeof pikes_options_, name, NULL, NULL, 0, sizeof(wchar_t), NULL, NULL}; \
        pikes_register(&provider, &pikes_options_);                                   \
    }                                                                                 \
    __attribute__((destructor(101))) static void pikes_unregister_##provider(void)    \
    {                                                                                 \
        pikes_unregister(&provider);                                                  \
    }                                                                                 \
    struct pikes_provider provider = PIKES_PROVIDER_INIT
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
