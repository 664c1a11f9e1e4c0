/* The functions that jemalloc, mimalloc and tcmalloc have beside the C library's. */
#include "agent/allocator/functions.h"

/* clang-format off */
#define FREES(name) {name, PK_FREES, .block = 1}
#define NEW(name) \
    {name "m", PK_ALLOCATES, PK_MAY_THROW, .size = 1}, \
    {name "mRKSt9nothrow_t", PK_ALLOCATES, PK_MAY_THROW, .size = 1}, \
    {name "mSt11align_val_t", PK_ALLOCATES, PK_MAY_THROW, .size = 1, .alignment = 2}, \
    {name "mSt11align_val_tRKSt9nothrow_t", PK_ALLOCATES, PK_MAY_THROW, .size = 1, .alignment = 2}
#define OPERATOR_DELETE(name) {name, PK_FREES, PK_MAY_CALL_FREE, .block = 1}
#define DELETE(name) \
    OPERATOR_DELETE(name "Pv"), \
    OPERATOR_DELETE(name "Pvm"), \
    OPERATOR_DELETE(name "PvRKSt9nothrow_t"), \
    OPERATOR_DELETE(name "PvSt11align_val_t"), \
    OPERATOR_DELETE(name "PvmSt11align_val_t"), \
    OPERATOR_DELETE(name "PvSt11align_val_tRKSt9nothrow_t")

const struct pk_allocator_function pk_derived_functions[] = {
    {"reallocarray", PK_RESIZES, .block = 1, .count = 2, .size = 3},
    {"reallocf", PK_RESIZES, PK_FREES_ON_FAILURE, .block = 1, .size = 2},
    {"strdup", PK_COPIES_TEXT, .block = 1},
    {"strndup", PK_COPIES_TEXT, .block = 1, .size = 2},
    FREES("cfree"), FREES("free_sized"), FREES("free_aligned_sized"),
    NEW("_Znw"), NEW("_Zna"), DELETE("_Zdl"), DELETE("_Zda"),
    {NULL},
};

static const struct pk_allocator_function jemalloc[] = {
    {"mallocx", PK_ALLOCATES, .size = 1, .flags = 2},
    {"rallocx", PK_RESIZES, .block = 1, .size = 2, .flags = 3},
    {"xallocx", PK_RESIZES_IN_PLACE, PK_RETURNS_SIZE, .block = 1, .size = 2, .flags = 4},
    {"sallocx", PK_MEASURES, .block = 1},
    FREES("dallocx"), FREES("sdallocx"),
    {NULL},
};

/* These come in three forms: plain, aligned, and aligned at an offset. `last` is the size. */
#define ALIGNED(name, last, ...) \
    {name, __VA_ARGS__, .size = (last)}, \
    {name "_aligned", __VA_ARGS__, .size = (last), .alignment = (last) + 1}, \
    {name "_aligned_at", __VA_ARGS__, .size = (last), .alignment = (last) + 1, .offset = (last) + 2}
/* And each of these once more, for a heap that is its first argument. */
#define FOR_HEAP(heap, own, n) \
    ALIGNED(heap "malloc", (n) + 1, PK_ALLOCATES, own), \
    ALIGNED(heap "zalloc", (n) + 1, PK_ALLOCATES, (own) | PK_ZEROES), \
    ALIGNED(heap "calloc", (n) + 2, PK_ALLOCATES, (own) | PK_ZEROES, .count = (n) + 1), \
    ALIGNED(heap "realloc", (n) + 2, PK_RESIZES, own, .block = (n) + 1), \
    ALIGNED(heap "rezalloc", (n) + 2, PK_RESIZES, (own) | PK_ZEROES, .block = (n) + 1), \
    ALIGNED(heap "recalloc", (n) + 3, PK_RESIZES, (own) | PK_ZEROES, .block = (n) + 1, \
            .count = (n) + 2), \
    {heap "malloc_small", PK_ALLOCATES, own, .size = (n) + 1}, \
    {heap "mallocn", PK_ALLOCATES, own, .count = (n) + 1, .size = (n) + 2}, \
    {heap "reallocn", PK_RESIZES, own, .block = (n) + 1, .count = (n) + 2, .size = (n) + 3}, \
    {heap "reallocf", PK_RESIZES, (own) | PK_FREES_ON_FAILURE, .block = (n) + 1, .size = (n) + 2}, \
    {heap "strdup", PK_COPIES_TEXT, own, .block = (n) + 1}, \
    {heap "strndup", PK_COPIES_TEXT, own, .block = (n) + 1, .size = (n) + 2}

#define OWN_NEW(name) \
    {name, PK_ALLOCATES, PK_MAY_THROW, .size = 1}, \
    {name "_nothrow", PK_ALLOCATES, PK_MAY_THROW, .size = 1}, \
    {name "_aligned", PK_ALLOCATES, PK_MAY_THROW, .size = 1, .alignment = 2}, \
    {name "_aligned_nothrow", PK_ALLOCATES, PK_MAY_THROW, .size = 1, .alignment = 2}

static const struct pk_allocator_function mimalloc[] = {
    FOR_HEAP("", 0, 0),
    FOR_HEAP("heap_", PK_NEEDS_OWN_HEAP, 1),
    OWN_NEW("new"),
    {"new_n", PK_ALLOCATES, PK_MAY_THROW, .count = 1, .size = 2},
    {"heap_alloc_new", PK_ALLOCATES, PK_MAY_THROW | PK_NEEDS_OWN_HEAP, .size = 2},
    {"heap_alloc_new_n", PK_ALLOCATES, PK_MAY_THROW | PK_NEEDS_OWN_HEAP, .count = 2, .size = 3},
    {"new_realloc", PK_RESIZES, PK_MAY_THROW, .block = 1, .size = 2},
    {"new_reallocn", PK_RESIZES, PK_MAY_THROW, .block = 1, .count = 2, .size = 3},
    {"aligned_recalloc", PK_RESIZES, PK_ZEROES, .block = 1, .count = 2, .size = 3, .alignment = 4},
    {"zalloc_small", PK_ALLOCATES, PK_ZEROES, .size = 1},
    {"expand", PK_RESIZES_IN_PLACE, .block = 1, .size = 2},
    {"usable_size", PK_MEASURES, .block = 1},
    {"malloc_size", PK_MEASURES, .block = 1},
    {"heap_destroy", PK_DESTROYS_HEAP, .block = 1},
    FREES("free_size"), FREES("free_size_aligned"), FREES("free_aligned"),
    {NULL},
};

#define OWN_DELETE(name) \
    FREES(name), FREES(name "_sized"), FREES(name "_nothrow"), FREES(name "_aligned"), \
    FREES(name "_sized_aligned"), FREES(name "_aligned_nothrow")

static const struct pk_allocator_function tcmalloc[] = {
    OWN_NEW("new"), OWN_NEW("newarray"), OWN_DELETE("delete"), OWN_DELETE("deletearray"),
    {"malloc_skip_new_handler", PK_ALLOCATES, .size = 1},
    {"malloc_size", PK_MEASURES, .block = 1},
    {NULL},
};
/* clang-format on */

const struct pk_allocator_family pk_allocator_families[] = {
    {"", "mallocx", jemalloc},           {"je_", "mallocx", jemalloc},
    {"_rjem_", "mallocx", jemalloc},     {"mi_", "heap_malloc", mimalloc},
    {"tc_", "posix_memalign", tcmalloc}, {NULL},
};

const struct pk_allocator_function pk_internal_functions[] = {
    {"_ZN22TCMallocImplementation16GetAllocatedSizeEPKv", PK_MEASURES, .block = 2},
    {"_ZN13TCMallocGuardC1Ev", PK_STARTS_ALLOCATOR},
    {"_ZN15MallocExtension8RegisterEPS_", PK_STARTS_ALLOCATOR},
    {"jemalloc_constructor", PK_STARTS_ALLOCATOR},
    {NULL},
};
