/*
 * C++'s operators new and delete, which say which family a block is of. They go through malloc and
 * free, so that the other agents see the blocks too.
 */
#include "agent/allocator/allocator.h"
#include "sources/verifier/agent/pool/pool.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/auxv.h>

typedef void *allocator(size_t size, size_t second, const void *third);
typedef void releaser(void *block, size_t second, size_t third);
typedef void new_handler(void);

/* The ones that all the others are defined by. */
static const char *const basic_operators[] = {
    "_Znwm",  "_Znam",  "_ZnwmSt11align_val_t",  "_ZnamSt11align_val_t",
    "_ZdlPv", "_ZdaPv", "_ZdlPvSt11align_val_t", "_ZdaPvSt11align_val_t",
};

/*
 * If the executable replaces some operators, the C++ library's versions of the rest call those. A
 * sanitizer keeps all of its own.
 */
static bool are_replaced(void)
{
    static int answer;
    if (LIKELY(LOAD_RELAXED(&answer)))
        return answer > 0;
    struct pk_extent program = pk_extent_of((void *)getauxval(AT_PHDR));
    bool is_replaced = !pk_blocks_are_served();
    for (size_t i = 0; i < COUNT_OF(basic_operators); i++)
        is_replaced |= pk_extent_holds(&program, dlsym(RTLD_DEFAULT, basic_operators[i]));
    STORE_RELAXED(&answer, is_replaced ? 1 : -1);
    return is_replaced;
}

struct library_operator {
    const char *name;
    void *address;
};

/* The linker's names for the ends of the section. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
extern struct library_operator __start_pk_operators[] __attribute__((visibility("hidden")));
extern struct library_operator __stop_pk_operators[] __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

#define OPERATOR_SLOT(name)             \
    static struct library_operator slot \
        __attribute__((section("pk_operators"), used, aligned(16))) = {#name}

/* NULL unless the call must go to the C++ library. */
static void *library_operator(struct library_operator *slot)
{
    if (!are_replaced())
        return NULL;
    if (!LOAD_RELAXED(&slot->address))
        STORE_RELAXED(&slot->address, pk_next(slot->name));
    return LOAD_RELAXED(&slot->address);
}

/* A look-up at first use would free the text that dlerror last gave the program. */
void operators_start(void)
{
    for (struct library_operator *slot = __start_pk_operators; slot < __stop_pk_operators; slot++)
        library_operator(slot);
}

/* A plug-in's C++ library may be in no scope but its own. */
static void *find_in_library(const char *name, const void *caller)
{
    bool was_busy = verifier_thread.is_busy;
    verifier_thread.is_busy = true;
    Dl_info info = {0};
    dladdr(caller, &info);
    const char *const files[] = {NULL, info.dli_fname, "libstdc++.so.6", "libc++.so.1"};
    void *found = NULL;
    for (size_t i = 0; i < COUNT_OF(files) && !found; i++) {
        void *handle = dlopen(files[i], RTLD_LAZY | RTLD_NOLOAD);
        found = handle ? dlsym(handle, name) : NULL;
        if (handle)
            dlclose(handle);
    }
    dlerror();
    verifier_thread.is_busy = was_busy;
    return found;
}

/* Returns only if there is a handler, which may have found memory. */
static NOINLINE void handle_failure(const void *caller)
{
    new_handler *(*get_handler)(void) = find_in_library("_ZSt15get_new_handlerv", caller);
    new_handler *handler = get_handler ? get_handler() : NULL;
    if (!handler)
        handler = find_in_library("_ZSt17__throw_bad_allocv", caller);
    if (!handler)
        __builtin_trap();
    handler();
}

static ALWAYS_INLINE void *allocate(size_t size, size_t alignment, enum family family,
                                    const void *thrower)
{
    for (;;) {
        STORE_RELAXED(&pool_family, family);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        void *block = alignment ? aligned_alloc(alignment, size) : malloc(size);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        STORE_RELAXED(&pool_family, FAMILY_MALLOC);
        if (block || !thrower)
            return block;
        handle_failure(thrower);
    }
}

static ALWAYS_INLINE void release(void *block, enum family family)
{
    STORE_RELAXED(&pool_family, family);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    free(block);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    STORE_RELAXED(&pool_family, FAMILY_MALLOC);
}

/* All take integers and pointers alone, so one signature serves for each group. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define NEW(name, family, alignment, throws)                                   \
    PK_HOOK allocator name;                                                    \
    void *name(size_t size, size_t second, const void *third)                  \
    {                                                                          \
        OPERATOR_SLOT(name);                                                   \
        allocator *next = library_operator(&slot);                             \
        return next ? next(size, second, third)                                \
                    : allocate(size, alignment, family,                        \
                               (throws) ? __builtin_return_address(0) : NULL); \
    }

#define DELETE(name, family)                            \
    PK_HOOK releaser name;                              \
    void name(void *block, size_t second, size_t third) \
    {                                                   \
        OPERATOR_SLOT(name);                            \
        releaser *next = library_operator(&slot);       \
        if (next)                                       \
            next(block, second, third);                 \
        else                                            \
            release(block, family);                     \
    }

#define OPERATORS(new, delete, family)                              \
    NEW(new##m, family, 0, true)                                    \
    NEW(new##mRKSt9nothrow_t, family, 0, false)                     \
    NEW(new##mSt11align_val_t, family, second, true)                \
    NEW(new##mSt11align_val_tRKSt9nothrow_t, family, second, false) \
    DELETE(delete##Pv, family)                                      \
    DELETE(delete##Pvm, family)                                     \
    DELETE(delete##PvRKSt9nothrow_t, family)                        \
    DELETE(delete##PvSt11align_val_t, family)                       \
    DELETE(delete##PvmSt11align_val_t, family)                      \
    DELETE(delete##PvSt11align_val_tRKSt9nothrow_t, family)

OPERATORS(_Znw, _Zdl, FAMILY_NEW)
OPERATORS(_Zna, _Zda, FAMILY_NEW_ARRAY)
/* NOLINTEND(bugprone-reserved-identifier) */
