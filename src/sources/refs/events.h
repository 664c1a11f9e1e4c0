/*
 * The events of the provider Pikes-Refs. Their names and layouts are a stored format.
 *
 * An object is a process, a class and a serial. Every reference has an AddRef, so a writer whose
 * objects are born with a count of 1 writes Create and then AddRef. A smart pointer writes Take
 * after its AddRef, and Drop before its Release. Take alone adopts a reference, Drop alone gives
 * one away, and a move is a Drop and a Take. Each event should have a stack.
 */
#pragma once

#include "wire/layout.h"

#define REFS_PROVIDER_NAME "Pikes-Refs"

#define REFS_COUNT_UNKNOWN INT32_MIN

enum refs_place {
    REFS_PLACE_UNKNOWN,
    REFS_PLACE_STATIC /* a global variable, which may rightly hold on until the end */
};

/*
 * A payload is this, then for Take and Drop the holder's address in 8 bytes, then the class name
 * and a NUL. Serials count from 1 in each class. A writer that knows only the address gives serial
 * 0 and perhaps an empty class, which mean the latest object at that address.
 */
#define REFS_FIELDS(F, value) F(HEX, object) F(U64, serial) F(I32, value)
#define REFS_PAYLOAD_FIELDS(F) REFS_FIELDS(F, value)
PK_EVENT_STRUCT(refs_payload, REFS_PAYLOAD_FIELDS);

/* The object's size or 0. Holders within that size belong to it. */
#define REFS_SIZE_FIELDS(F) REFS_FIELDS(F, size) F(TEXT, class)
/* The real count afterwards, or REFS_COUNT_UNKNOWN. */
#define REFS_COUNT_FIELDS(F) REFS_FIELDS(F, count) F(TEXT, class)
#define REFS_HOLDER_FIELDS(F) REFS_FIELDS(F, place) F(HEX, holder) F(TEXT, class)
#define REFS_KEEP_FIELDS(F) REFS_FIELDS(F, reserved) F(TEXT, class)

/*
 * Ctor and Dtor are for objects that need have no count. Count is one that was seen without a call,
 * on attaching or at exit. Keep says that one reference is meant never to be released.
 */
#define REFS_EVENTS(X)                               \
    X(REFS_CREATE, 1, "Create", REFS_SIZE_FIELDS)    \
    X(REFS_DESTROY, 2, "Destroy", REFS_SIZE_FIELDS)  \
    X(REFS_CTOR, 3, "Ctor", REFS_SIZE_FIELDS)        \
    X(REFS_DTOR, 4, "Dtor", REFS_SIZE_FIELDS)        \
    X(REFS_ADDREF, 5, "AddRef", REFS_COUNT_FIELDS)   \
    X(REFS_RELEASE, 6, "Release", REFS_COUNT_FIELDS) \
    X(REFS_TAKE, 7, "Take", REFS_HOLDER_FIELDS)      \
    X(REFS_DROP, 8, "Drop", REFS_HOLDER_FIELDS)      \
    X(REFS_COUNT, 9, "Count", REFS_COUNT_FIELDS)     \
    X(REFS_KEEP, 10, "Keep", REFS_KEEP_FIELDS)

enum refs_operation {
    REFS_EVENTS(PK_AS_EVENT_ID) REFS_OPERATION_END
};
