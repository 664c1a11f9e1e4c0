/*
 * An event of pikes' own has one list of fields, which yields both its struct and its schema:
 *
 *     #define PK_HEAP_FORK_FIELDS(F) F(U32, number)
 *     PK_EVENT_STRUCT(pk_heap_fork, PK_HEAP_FORK_FIELDS);
 *
 * TEXT fields come last, and follow the struct in the payload. F(GROUP, member, tag, FIELDS)
 * takes in the struct and the fields of another list. A STRING is stored as TEXT is, but may be
 * anywhere: the struct points to it, and so is no longer the payload itself. Stored events may only
 * gain fields at the end.
 */
#pragma once

#include <pikes/provider.h>

#include <stdint.h>

#define PK_MEMBER_U8(name) uint8_t name;
#define PK_MEMBER_I32(name) int32_t name;
#define PK_MEMBER_U32(name) uint32_t name;
#define PK_MEMBER_I64(name) int64_t name;
#define PK_MEMBER_U64(name) uint64_t name;
#define PK_MEMBER_HEX(name) uint64_t name;
#define PK_MEMBER_TEXT(name)
#define PK_MEMBER_STRING(name) const char *name;
#define PK_MEMBER_GROUP(name, tag, FIELDS) struct tag name;
#define PK_MEMBER(type, ...) PK_MEMBER_##type(__VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): a tag is no expression */
#define PK_EVENT_STRUCT(tag, FIELDS)     \
    struct __attribute__((packed)) tag { \
        FIELDS(PK_MEMBER)                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* A field in TraceLogging's metadata is its name and the code of its type. */
#define PK_FIELD_U8(name) #name "\0\004"
#define PK_FIELD_I32(name) #name "\0\007"
#define PK_FIELD_U32(name) #name "\0\010"
#define PK_FIELD_I64(name) #name "\0\011"
#define PK_FIELD_U64(name) #name "\0\012"
#define PK_FIELD_HEX(name) #name "\0\025"
#define PK_FIELD_TEXT(name) #name "\0\002"
#define PK_FIELD_STRING(name) #name "\0\002"
#define PK_FIELD_GROUP(name, tag, FIELDS) FIELDS(PK_FIELD_OF_GROUP)
#define PK_FIELD_OF_GROUP(type, name) PK_FIELD_##type(name)
#define PK_FIELD(type, ...) PK_FIELD_##type(__VA_ARGS__)
#define PK_NO_FIELDS(F)

/*
 * A provider's events are a list of X(constant, id, "Name", FIELDS). The first of these makes the
 * entries of its enum, and the second those of an array of struct pikes_event.
 */
#define PK_AS_EVENT_ID(constant, number, name, FIELDS) constant = (number),
#define PK_AS_EVENT(constant, number, name, FIELDS)                    \
    [constant] = {.descriptor = {.id = (number), .level = PIKES_INFO}, \
                  .metadata = "\0" name "\0" FIELDS(PK_FIELD),         \
                  .metadata_size = sizeof "\0" name "\0" FIELDS(PK_FIELD) - 1},
