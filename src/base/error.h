/* The one error type. A fallible function returns NULL, or an error that the caller owns. */
#pragma once

#include "base/macros.h"

#include <stdarg.h>
#include <stdbool.h>

enum error_kind {
    ERROR_KIND_FAILED,    /* bad input, or the system refused */
    ERROR_KIND_USAGE,     /* the caller asked for something that makes no sense */
    ERROR_KIND_NO_MEMORY, /* never a reason to skip input as damaged */
};

typedef struct pikes_error {
    enum error_kind kind;
    int errnum;          /* the errno behind it, or 0 */
    const char *message; /* "place: cause", with no final newline or full stop */
    bool has_suggestion; /* the message says what may have been meant */
    unsigned position;   /* of the faulty character in a filter, from 1; or 0 */
} pk_error;

#define RETURNS_ERROR __attribute__((returns_nonnull, warn_unused_result))

pk_error *error_new(const char *format, ...) PRINTF(1, 2) RETURNS_ERROR;
pk_error *error_new_va(const char *format, va_list arguments) PRINTF(1, 0) RETURNS_ERROR;
pk_error *error_usage(const char *format, ...) PRINTF(1, 2) RETURNS_ERROR;
/* Appends ": " and the text of errnum. */
pk_error *error_errno(int errnum, const char *format, ...) PRINTF(2, 3) RETURNS_ERROR;
pk_error *error_no_memory(void) RETURNS_ERROR;

/* Puts "prefix: " before the message. Consumes the error; passes NULL through. */
pk_error *error_prefix(pk_error *error, const char *format, ...) PRINTF(2, 3);
/* Appends ` (did you mean "NEAREST"?)`, or `advice` if that is NULL. Consumes the error. */
pk_error *error_suggest(pk_error *error, const char *nearest, const char *advice) RETURNS_ERROR;
/* Keeps the first of two errors, either of which may be NULL. */
pk_error *error_first(pk_error *first, pk_error *second);
void error_destroy(pk_error *error);

/* Sets the errnum and leaves the message as it is. Passes NULL through. */
static inline pk_error *error_with_errnum(pk_error *error, int errnum)
{
    if (error && error->kind != ERROR_KIND_NO_MEMORY)
        error->errnum = errnum;
    return error;
}

static inline pk_error *error_with_suggestion(pk_error *error)
{
    if (error->kind != ERROR_KIND_NO_MEMORY)
        error->has_suggestion = true;
    return error;
}

/* The static analyzer ignores returns_nonnull, and would take each failure for a success. */
static inline pk_error *error_not_null(pk_error *error)
{
    if (!error)
        __builtin_unreachable();
    return error;
}

#if defined(__clang_analyzer__) && !defined(DEFINING_ERRORS)
#define error_new(...) error_not_null(error_new(__VA_ARGS__))
#define error_usage(...) error_not_null(error_usage(__VA_ARGS__))
#define error_errno(...) error_not_null(error_errno(__VA_ARGS__))
#define error_suggest(...) error_not_null(error_suggest(__VA_ARGS__))
#define error_no_memory() error_not_null(error_no_memory())
#endif

#define TRY(call)                      \
    do {                               \
        pk_error *try_error_ = (call); \
        if (UNLIKELY(try_error_))      \
            return try_error_;         \
    } while (0)

/* For calls that return NULL or false only when memory runs out. */
#define TRY_ALLOC(result)             \
    do {                              \
        if (UNLIKELY(!(result)))      \
            return error_no_memory(); \
    } while (0)

/* Where a library sends what is worth telling but does not stop it. A NULL sink is silent. */
struct warning_sink {
    void (*warn)(void *context, const char *message);
    void *context;
};

void warning_send(const struct warning_sink *sink, const char *format, ...) PRINTF(2, 3);
/* Turns an error into the warning "message; consequence", unless memory ran out. */
pk_error *error_tolerate(pk_error *error, const struct warning_sink *sink, const char *consequence);
