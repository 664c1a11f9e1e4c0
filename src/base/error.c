/* Builds and frees errors. Running out of memory while doing so gives a static error. */
#define DEFINING_ERRORS
#include "base/error.h"

#include "base/cleanup.h"

#include <stdio.h>
#include <string.h>

static pk_error no_memory = {ERROR_KIND_NO_MEMORY, 0, "out of memory"};

static pk_error *build(enum error_kind kind, int errnum, const char *cause, const char *format,
                       va_list arguments) PRINTF(4, 0);

static pk_error *build(enum error_kind kind, int errnum, const char *cause, const char *format,
                       va_list arguments)
{
    char *formatted;
    if (vasprintf(&formatted, format, arguments) < 0)
        return &no_memory;
    AUTO_FREE char *head = formatted;

    size_t size = strlen(head) + (cause ? strlen(": ") + strlen(cause) : 0) + 1;
    pk_error *error = malloc(sizeof *error + size);
    if (!error)
        return &no_memory;
    char *message = (char *)(error + 1);
    snprintf(message, size, "%s%s%s", head, cause ? ": " : "", cause ? cause : "");
    *error = (pk_error){kind, errnum, message};
    return error;
}

#define BUILD_FROM_VARARGS(result, kind, errnum, cause, format) \
    va_list arguments;                                          \
    va_start(arguments, format);                                \
    (result) = build(kind, errnum, cause, format, arguments);   \
    va_end(arguments)

pk_error *error_new_va(const char *format, va_list arguments)
{
    return build(ERROR_KIND_FAILED, 0, NULL, format, arguments);
}

pk_error *error_new(const char *format, ...)
{
    pk_error *error;
    BUILD_FROM_VARARGS(error, ERROR_KIND_FAILED, 0, NULL, format);
    return error;
}

pk_error *error_usage(const char *format, ...)
{
    pk_error *error;
    BUILD_FROM_VARARGS(error, ERROR_KIND_USAGE, 0, NULL, format);
    return error;
}

pk_error *error_errno(int errnum, const char *format, ...)
{
    pk_error *error;
    BUILD_FROM_VARARGS(error, ERROR_KIND_FAILED, errnum, strerror(errnum), format);
    return error;
}

pk_error *error_no_memory(void)
{
    return &no_memory;
}

pk_error *error_prefix(pk_error *error, const char *format, ...)
{
    if (!error || error == &no_memory)
        return error;
    pk_error *longer;
    BUILD_FROM_VARARGS(longer, error->kind, error->errnum, error->message, format);
    if (error->has_suggestion)
        longer = error_with_suggestion(longer);
    error_destroy(error);
    return longer;
}

pk_error *error_suggest(pk_error *error, const char *nearest, const char *advice)
{
    if (error == &no_memory)
        return error;
    pk_error *longer = nearest ? error_new("%s (did you mean \"%s\"?)", error->message, nearest)
                               : error_new("%s%s", error->message, advice);
    if (longer != &no_memory)
        *longer = (pk_error){error->kind, error->errnum, longer->message, nearest, error->position};
    return error_first(longer, error);
}

pk_error *error_first(pk_error *first, pk_error *second)
{
    if (!first)
        return second;
    error_destroy(second);
    return first;
}

void error_destroy(pk_error *error)
{
    if (error != &no_memory)
        free(error);
}

void warning_send(const struct warning_sink *sink, const char *format, ...)
{
    if (!sink || !sink->warn)
        return;
    pk_error *text;
    BUILD_FROM_VARARGS(text, ERROR_KIND_FAILED, 0, NULL, format);
    sink->warn(sink->context, text->message);
    error_destroy(text);
}

pk_error *error_tolerate(pk_error *error, const struct warning_sink *sink, const char *consequence)
{
    if (!error || error == &no_memory)
        return error;
    warning_send(sink, "%s; %s", error->message, consequence);
    error_destroy(error);
    return NULL;
}
