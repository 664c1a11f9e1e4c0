/* The functions of allocators, each described by what it does and where its arguments are. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum pk_operation {
    PK_ALLOCATES,
    PK_COPIES_TEXT, /* from `block`, and at most `size` bytes if there is such an argument */
    PK_RESIZES,
    PK_RESIZES_IN_PLACE,
    PK_FREES,
    PK_MEASURES,
    PK_DESTROYS_HEAP,    /* `block` is a heap, and all of its blocks go */
    PK_STARTS_ALLOCATOR, /* what it allocates or maps is the allocator's own */
};

enum pk_function_trait {
    PK_ZEROES = 1,
    PK_ALIGNS_TO_PAGE = 2,
    PK_ROUNDS_TO_PAGE = 4,
    PK_MAY_THROW = 8,
    PK_FREES_ON_FAILURE = 16,
    PK_RETURNS_SIZE = 32,
    PK_NEEDS_OWN_HEAP = 64, /* so no other allocator can stand in for it */
    PK_MAY_CALL_FREE = 128,
};

struct pk_allocator_function {
    const char *name; /* NULL ends a list */
    uint8_t operation;
    uint8_t traits;
    /* The numbers of the arguments, from 1. 0 if there is none. */
    uint8_t block;
    uint8_t count;
    uint8_t size;
    uint8_t alignment;
    uint8_t offset; /* of the byte that is to be aligned */
    uint8_t out;    /* where the block is stored; the result is then an error number */
    uint8_t flags;  /* jemalloc's */
};

/* The C library's. Each is X(name, type, parameters, arguments, description...). */
/* clang-format off */
#define PK_EACH_STANDARD_FUNCTION(X) \
    X(malloc, void *, (size_t a), (a), PK_ALLOCATES, .size = 1) \
    X(calloc, void *, (size_t a, size_t b), (a, b), PK_ALLOCATES, PK_ZEROES, .count = 1, .size = 2) \
    X(realloc, void *, (void *a, size_t b), (a, b), PK_RESIZES, .block = 1, .size = 2) \
    X(memalign, void *, (size_t a, size_t b), (a, b), PK_ALLOCATES, .alignment = 1, .size = 2) \
    X(aligned_alloc, void *, (size_t a, size_t b), (a, b), PK_ALLOCATES, .alignment = 1, .size = 2) \
    X(posix_memalign, int, (void **a, size_t b, size_t c), (a, b, c), \
      PK_ALLOCATES, .out = 1, .alignment = 2, .size = 3) \
    X(valloc, void *, (size_t a), (a), PK_ALLOCATES, PK_ALIGNS_TO_PAGE, .size = 1) \
    X(pvalloc, void *, (size_t a), (a), \
      PK_ALLOCATES, PK_ALIGNS_TO_PAGE | PK_ROUNDS_TO_PAGE, .size = 1) \
    X(malloc_usable_size, size_t, (void *a), (a), PK_MEASURES, .block = 1) \
    X(free, void, (void *a), (a), PK_FREES, .block = 1)

#define PK_AS_INDEX(name, ...) PK_FUNCTION_##name,
enum { PK_EACH_STANDARD_FUNCTION(PK_AS_INDEX) PK_STANDARD_FUNCTIONS };

/* In the header, so that the compiler can fold a description into its hook. */
#define PK_AS_FUNCTION(name, type, parameters, arguments, ...) {#name, __VA_ARGS__},
static const struct pk_allocator_function pk_standard_functions[] = {
    PK_EACH_STANDARD_FUNCTION(PK_AS_FUNCTION) {NULL}
};
/* clang-format on */

/* In libc and the C++ library these call the ones above. In an allocator they may not. */
extern const struct pk_allocator_function pk_derived_functions[];

/* The names that an allocator gives its functions: the prefix, and then any of the lists' names. */
struct pk_allocator_family {
    const char *prefix; /* NULL ends the list */
    const char *marker; /* a function that only this allocator has, after the prefix */
    const struct pk_allocator_function *functions;
};

extern const struct pk_allocator_family pk_allocator_families[];
/* These have no prefix. */
extern const struct pk_allocator_function pk_internal_functions[];

#pragma GCC visibility pop
