/* What TraceLoggingWrite and its arguments expand to. Not for direct use. */
#ifndef PIKES_WIN_DETAIL_TLG_WRITE_H
#define PIKES_WIN_DETAIL_TLG_WRITE_H

#include "tlg_each.h"
#include "tlg_types.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these paste names, lists and terms of expressions. */
/* clang-format off */

/*
 * The members of an argument:
 *
 *   level, keyword, opcode, channel, tags   what it appends to the expression for each setting
 *   described, name, size, (bytes)          1 if it has metadata, and that metadata
 *   carried, data                           1 if it has data, and a struct pikes_tlg_data
 */
#define PIKES_TLG_SETTING_(level, keyword, opcode, channel, tags) \
    (PIKES_TLG_GIVEN_, level, keyword, opcode, channel, tags, 0, , , , 0, )
#define PIKES_TLG_REPLACE_(value) * 0 + PIKES_CAST_(unsigned, value)
#define PIKES_TLG_DATA_(data) (PIKES_TLG_GIVEN_, , , , , , 0, , , , 1, data)

/* "..." is the macro's last required argument, and then any name, description and tags. */
#define PIKES_TLG_FIELD_(in, out, more_size, more, carried, data, text, ...)                     \
    (PIKES_TLG_GIVEN_, , , , , , 1, PIKES_TLG_2ND_(__VA_ARGS__, text, 0),                        \
     PIKES_TLG_5TH_(__VA_ARGS__, PIKES_TLG_TAGGED_, PIKES_TLG_PLAIN_, PIKES_TLG_PLAIN_,          \
                    PIKES_TLG_PLAIN_, 0)(in, out, more_size, more,                               \
                                         PIKES_TLG_4TH_(__VA_ARGS__, 0, 0, 0, 0)),               \
     carried, data)
#define PIKES_TLG_2ND_(a, b, ...) b
#define PIKES_TLG_4TH_(a, b, c, d, ...) d
#define PIKES_TLG_5TH_(a, b, c, d, e, ...) e
#define PIKES_TLG_1ST_(...) PIKES_FIRST_(__VA_ARGS__, 0)

/* The high bit of a type or tag byte says that another follows. */
#define PIKES_TLG_BYTE_(value) PIKES_CAST_(unsigned char, (value) & 0xff)
#define PIKES_TLG_CHAIN_(value) PIKES_TLG_BYTE_((value) | 0x80)
#define PIKES_TLG_U16_(value) PIKES_TLG_BYTE_(value), PIKES_TLG_BYTE_((value) >> 8)
#define PIKES_TLG_TAG_BYTES_(tags)                                 \
    PIKES_TLG_CHAIN_((tags) >> 21), PIKES_TLG_CHAIN_((tags) >> 14), \
    PIKES_TLG_CHAIN_((tags) >> 7), PIKES_TLG_BYTE_((tags) & 0x7f)
#define PIKES_TLG_PLAIN_(in, out, more_size, more, tags) \
    2 + (more_size), (PIKES_TLG_CHAIN_(in), PIKES_TLG_BYTE_(out) PIKES_SPREAD_ more)
#define PIKES_TLG_TAGGED_(in, out, more_size, more, tags)          \
    6 + (more_size), (PIKES_TLG_CHAIN_(in), PIKES_TLG_CHAIN_(out), \
                      PIKES_TLG_TAG_BYTES_(PIKES_CAST_(unsigned, tags)) PIKES_SPREAD_ more)

/* The shapes of field. `text` is the name to use if none is given. */
#define PIKES_TLG_CALL_(macro, ...) macro(__VA_ARGS__)
#define PIKES_TLG_ONE_(type, ...) PIKES_TLG_CALL_(PIKES_TLG_ONE_OF_, PIKES_TLG_TYPE_##type, __VA_ARGS__)
#define PIKES_TLG_ONE_OF_(of, in, out, width, stored, text, ...) \
    PIKES_TLG_FIELD_(in, out, 0, (), 1, pikes_tlg_of_##of(PIKES_TLG_1ST_(__VA_ARGS__)), text, __VA_ARGS__)

#define PIKES_TLG_COUNT_(...) PIKES_CAST_(size_t, PIKES_TLG_1ST_(__VA_ARGS__))
#define PIKES_TLG_ITEMS_(p, width, stored, prefixed, ...) \
    pikes_tlg_items(PIKES_TLG_CHECK_(p, width), PIKES_TLG_COUNT_(__VA_ARGS__), width, stored, prefixed)
#define PIKES_TLG_ARRAY_(type, ...) \
    PIKES_TLG_CALL_(PIKES_TLG_ARRAY_OF_, PIKES_TLG_TYPE_##type, __VA_ARGS__)
#define PIKES_TLG_ARRAY_OF_(of, in, out, width, stored, text, p, ...) \
    PIKES_TLG_FIELD_(in | TlgInVcount, out, 0, (), 1,                 \
                     PIKES_TLG_ITEMS_(p, width, stored, 1, __VA_ARGS__), text, __VA_ARGS__)
#define PIKES_TLG_FIXED_(type, ...) \
    PIKES_TLG_CALL_(PIKES_TLG_FIXED_OF_, PIKES_TLG_TYPE_##type, __VA_ARGS__)
#define PIKES_TLG_FIXED_OF_(of, in, out, width, stored, text, p, ...)                             \
    PIKES_TLG_FIELD_(in | PIKES_TLG_IN_FIXED_, out, 2,                                            \
                     (, PIKES_TLG_U16_(PIKES_TLG_COUNT_(__VA_ARGS__))), 1,                        \
                     PIKES_TLG_ITEMS_(p, width, stored, 0, __VA_ARGS__), text, __VA_ARGS__)
/* Items of `width` bytes, after their size in bytes. */
#define PIKES_TLG_SIZED_(in, out, width, text, p, ...)                                            \
    PIKES_TLG_FIELD_(in, out, 0, (), 1,                                                           \
                     pikes_tlg_sized(pikes_tlg_items(p, PIKES_TLG_COUNT_(__VA_ARGS__), width, width, 0)), \
                     text, __VA_ARGS__)
#define PIKES_TLG_METADATA_(in, out, ...) PIKES_TLG_FIELD_(in, out, 0, (), 0, , "", 0, __VA_ARGS__)

/* Steps for PIKES_TLG_EACH_. */
#define PIKES_TLG_IF_0(...)
#define PIKES_TLG_IF_1(...) __VA_ARGS__
#define PIKES_TLG_LEVEL_(n, level, ...) level
#define PIKES_TLG_KEYWORD_(n, l, keyword, ...) keyword
#define PIKES_TLG_OPCODE_(n, l, k, opcode, ...) opcode
#define PIKES_TLG_CHANNEL_(n, l, k, o, channel, ...) channel
#define PIKES_TLG_TAGS_(n, l, k, o, c, tags, ...) tags
#define PIKES_TLG_MEMBER_(n, l, k, o, c, t, described, name, size, ...) \
    PIKES_TLG_IF_##described(char pikes_name_##n[sizeof(name)]; unsigned char pikes_type_##n[size];)
#define PIKES_TLG_INITIAL_(n, l, k, o, c, t, described, name, size, bytes, ...) \
    PIKES_TLG_IF_##described(, name, {PIKES_SPREAD_ bytes})
#define PIKES_TLG_ARGUMENT_(n, l, k, o, c, t, d, m, s, b, carried, data, ...) \
    PIKES_TLG_IF_##carried(, data)
#define PIKES_TLG_VARIABLE_(n, l, k, o, c, t, d, m, s, b, carried, data, ...) \
    PIKES_TLG_IF_##carried(const struct pikes_tlg_data pikes_data_##n = data;)
#define PIKES_TLG_SIZE_(n, l, k, o, c, t, d, m, s, b, carried, ...) \
    PIKES_TLG_IF_##carried(+ pikes_tlg_size(pikes_data_##n))
#define PIKES_TLG_PUT_(n, l, k, o, c, t, d, m, s, b, carried, ...) \
    PIKES_TLG_IF_##carried(pikes_to_ = pikes_tlg_put(pikes_to_, pikes_data_##n);)

/* From here on, "..." is the event's name and then its arguments. */
#define PIKES_TLG_LEVEL_OF_(...) PIKES_TLG_BYTE_(5u PIKES_TLG_EACH_(PIKES_TLG_LEVEL_, __VA_ARGS__))
#define PIKES_TLG_KEYWORD_OF_(...) (UINT64_C(0) PIKES_TLG_EACH_(PIKES_TLG_KEYWORD_, __VA_ARGS__))

#define PIKES_TLG_WRITE_(handle, activity, related, ...)                                          \
    do {                                                                                          \
        const struct pikes_provider *const pikes_provider_ = &(handle)->pikes_provider;           \
        if (pikes_gate_open(pikes_provider_, PIKES_TLG_LEVEL_OF_(__VA_ARGS__),                    \
                            PIKES_TLG_KEYWORD_OF_(__VA_ARGS__))) {                                \
            enum { pikes_tags_ = (0u PIKES_TLG_EACH_(PIKES_TLG_TAGS_, __VA_ARGS__)) & 0xfffffff };\
            typedef PIKES_TLG_NAME_TYPE_(PIKES_TLG_1ST_(__VA_ARGS__));                            \
            static const struct {                                                                 \
                unsigned char pikes_tags[4];                                                      \
                pikes_name_type_ pikes_name;                                                      \
                PIKES_TLG_EACH_(PIKES_TLG_MEMBER_, __VA_ARGS__)                                   \
            } pikes_metadata_ = {{PIKES_TLG_TAG_BYTES_(pikes_tags_)},                             \
                                 PIKES_TLG_NAME_(PIKES_TLG_1ST_(__VA_ARGS__))                     \
                                 PIKES_TLG_EACH_(PIKES_TLG_INITIAL_, __VA_ARGS__)};               \
            static struct pikes_event pikes_event_ = {                                            \
                0, 0,                                                                             \
                {0, 0, PIKES_TLG_BYTE_(11u PIKES_TLG_EACH_(PIKES_TLG_CHANNEL_, __VA_ARGS__)),     \
                 PIKES_TLG_LEVEL_OF_(__VA_ARGS__),                                                \
                 PIKES_TLG_BYTE_(0u PIKES_TLG_EACH_(PIKES_TLG_OPCODE_, __VA_ARGS__)), 0,          \
                 PIKES_TLG_KEYWORD_OF_(__VA_ARGS__)},                                             \
                &pikes_metadata_, sizeof pikes_metadata_, 0};                                     \
            PIKES_TLG_SEND_(activity, related, __VA_ARGS__)                                       \
        }                                                                                         \
    } while (0)
/* clang-format on */

static inline PIKES_IN_CALLER_ unsigned char *
pikes_tlg_begin(struct pikes_room_ *room, struct pikes_write *progress,
                const struct pikes_provider *provider, struct pikes_event *event, size_t size,
                const GUID *activity, const GUID *related)
{
    const void *ids[2] = {activity, related};
    if (!activity && !related)
        return pikes_room_begin_(room, progress, provider, event, size);
    return pikes_room_adopt_(
        room, progress,
        pikes_write_begin_activity(progress, provider, event, size,
                                   PIKES_CAST_(const struct pikes_guid *, ids[0]),
                                   PIKES_CAST_(const struct pikes_guid *, ids[1])));
}

#ifdef __cplusplus
extern "C++" {
/* Copying the name lets it be __func__, which Microsoft's compiler treats as a literal. */
template <size_t Size> struct pikes_tlg_name {
    char pikes_text[Size];

    constexpr pikes_tlg_name(const char (&text)[Size]) : pikes_text()
    {
        for (size_t i = 0; i < Size; i++)
            pikes_text[i] = text[i];
    }
};

/* A constructor, since braces evaluate in order. Temporaries in its arguments outlive the write. */
struct pikes_tlg_send {
    template <class... Data>
    __attribute__((__always_inline__))
    pikes_tlg_send(const pikes_provider *provider, pikes_event *event, const GUID *activity,
                   const GUID *related, Data... data)
    {
        size_t size = 0;
        const size_t sums[] = {0, size += pikes_tlg_size(data)...};
        (void)sums;
        pikes_write progress;
        pikes_room_ room;
        unsigned char *to =
            pikes_tlg_begin(&room, &progress, provider, event, size, activity, related);
        for (; to; to = pikes_room_next_(&room, &progress)) {
            const unsigned char *const ends[] = {to, to = pikes_tlg_put(to, data)...};
            (void)ends;
        }
    }
};
}
#define PIKES_TLG_NAME_TYPE_(name) pikes_tlg_name<sizeof(name)> pikes_name_type_
#define PIKES_TLG_NAME_(name) pikes_name_type_(name)
#define PIKES_TLG_SEND_(activity, related, ...)                    \
    (void)pikes_tlg_send{pikes_provider_, &pikes_event_, activity, \
                         related PIKES_TLG_EACH_(PIKES_TLG_ARGUMENT_, __VA_ARGS__)};
#else
#define PIKES_TLG_NAME_TYPE_(name) char pikes_name_type_[sizeof(name)]
#define PIKES_TLG_NAME_(name) name
#define PIKES_TLG_SEND_(activity, related, ...)                                              \
    PIKES_TLG_EACH_(PIKES_TLG_VARIABLE_, __VA_ARGS__)                                        \
    struct pikes_write pikes_write_;                                                         \
    struct pikes_room_ pikes_taken_;                                                         \
    unsigned char *pikes_to_ =                                                               \
        pikes_tlg_begin(&pikes_taken_, &pikes_write_, pikes_provider_, &pikes_event_,        \
                        0 PIKES_TLG_EACH_(PIKES_TLG_SIZE_, __VA_ARGS__), activity, related); \
    for (; pikes_to_; pikes_to_ = pikes_room_next_(&pikes_taken_, &pikes_write_)) {          \
        PIKES_TLG_EACH_(PIKES_TLG_PUT_, __VA_ARGS__)                                         \
        (void)pikes_to_;                                                                     \
    }
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
