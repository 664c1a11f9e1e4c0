/*
 * Logs the life of reference-counted objects, for `pikes refs`. A macro costs one branch unless the
 * program runs under --refs or with one of the XPCOM_MEM_*_LOG variables. All are safe in any
 * thread, and leave errno alone.
 *
 * `object` points to a complete type, and is the same address in every macro. `class_name` is any
 * string; it is copied.
 */
#ifndef PIKES_REFS_H
#define PIKES_REFS_H

#include <pikes/types.h>

/*
 * `count` gives the count afterwards. It is evaluated once, also while logging is off, and is the
 * macro's value. With threads, change the count inside the macro, which then identifies the object
 * before another thread can free it:
 *
 *     if (PIKES_REF_RELEASE(this, "Widget", --count_) == 0)
 *         delete this;
 *
 * These two suffice for objects that are born with a count of 0 and die when they return to it.
 */
#define PIKES_REF_ADDREF(object, class_name, count) PIKES_REF_CALL_(5, object, class_name, count)
#define PIKES_REF_RELEASE(object, class_name, count) PIKES_REF_CALL_(6, object, class_name, count)

/* The macros below evaluate nothing while logging is off. `count` is the one it is born with. */
#define PIKES_REF_CREATE(object, class_name, count) \
    PIKES_REF_NOTE_(1, object, class_name, sizeof *(object), count)
#define PIKES_REF_DESTROY(object, class_name) \
    PIKES_REF_NOTE_(2, object, class_name, sizeof *(object), 0)

/* For objects that have no count. */
#define PIKES_REF_CTOR(object, class_name) \
    PIKES_REF_NOTE_(3, object, class_name, sizeof *(object), 0)
#define PIKES_REF_DTOR(object, class_name) \
    PIKES_REF_NOTE_(4, object, class_name, sizeof *(object), 0)

/*
 * A smart pointer at the address `holder` takes the object after its AddRef, and drops it before
 * its Release. A move is a drop and a take. A null object is ignored.
 */
#define PIKES_REF_TAKE(holder, object) PIKES_REF_NOTE_(7, object, "", PIKES_REF_WORD_(holder), 0)
#define PIKES_REF_DROP(holder, object) PIKES_REF_NOTE_(8, object, "", PIKES_REF_WORD_(holder), 0)

/* One of the object's references is meant never to be released. */
#define PIKES_REF_KEEP(object) PIKES_REF_NOTE_(10, object, "", 0, 0)

/* ---- The rest is only for the macros ---- */

/* Not 0 until the first call has read the environment. */
PIKES_API int pikes_ref_logging;

PIKES_API PIKES_NO_PLT_ uint64_t pikes_ref_serial(uintptr_t object, const char *class_name);
/* `detail` is a size, or a holder's address. `serial` may be 0. */
PIKES_API PIKES_NO_PLT_ void pikes_ref_log(int operation, uintptr_t object, const char *class_name,
                                           uintptr_t detail, int64_t count, uint64_t serial,
                                           const char *place);

#ifdef __cplusplus
#define PIKES_REF_WORD_(pointer) reinterpret_cast<uintptr_t>(pointer)
#define PIKES_REF_NUMBER_(count) static_cast<int64_t>(count)
#else
#define PIKES_REF_WORD_(pointer) ((uintptr_t)(pointer))
#define PIKES_REF_NUMBER_(count) ((int64_t)(count))
#endif

#define PIKES_REF_QUOTE_(line) #line
#define PIKES_REF_PLACE_(line) __FILE__ ":" PIKES_REF_QUOTE_(line)
#define PIKES_REF_IS_ON_() \
    __builtin_expect(__atomic_load_n(&pikes_ref_logging, __ATOMIC_RELAXED), 0)

/* The empty asm prevents a tail call, which would take the caller off the stack. */
#define PIKES_REF_NOTE_(operation, object, class_name, detail, count)               \
    do {                                                                            \
        if (PIKES_REF_IS_ON_()) {                                                   \
            pikes_ref_log(operation, PIKES_REF_WORD_(object), class_name, detail,   \
                          PIKES_REF_NUMBER_(count), 0, PIKES_REF_PLACE_(__LINE__)); \
            __asm__ __volatile__("");                                               \
            PIKES_BIND_NOW_(pikes_ref_log);                                         \
        }                                                                           \
    } while (0)

#define PIKES_REF_CALL_(operation, object, class_name, count)                         \
    __extension__({                                                                   \
        __typeof__((count) + 0) pikes_count_;                                         \
        if (PIKES_REF_IS_ON_()) {                                                     \
            uintptr_t pikes_object_ = PIKES_REF_WORD_(object);                        \
            const char *pikes_class_ = (class_name);                                  \
            uint64_t pikes_serial_ =                                                  \
                (operation) == 6 ? pikes_ref_serial(pikes_object_, pikes_class_) : 0; \
            pikes_count_ = (count);                                                   \
            pikes_ref_log(operation, pikes_object_, pikes_class_, sizeof *(object),   \
                          PIKES_REF_NUMBER_(pikes_count_), pikes_serial_,             \
                          PIKES_REF_PLACE_(__LINE__));                                \
            __asm__ __volatile__("");                                                 \
            PIKES_BIND_NOW_(pikes_ref_log);                                           \
            PIKES_BIND_NOW_(pikes_ref_serial);                                        \
        } else {                                                                      \
            pikes_count_ = (count);                                                   \
        }                                                                             \
        pikes_count_;                                                                 \
    })

#endif
