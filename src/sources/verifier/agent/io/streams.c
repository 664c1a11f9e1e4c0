/*
 * stdio. glibc's own reads and writes pass no hook, so a call here counts as a request if the state
 * of the stream's buffer shows that it will reach the kernel.
 */
#undef _FORTIFY_SOURCE
#include <features.h>
/* The headers would otherwise define some of these functions inline. */
#undef __USE_EXTERN_INLINES

#include "sources/verifier/agent/bounds/bounds.h"
#include "sources/verifier/agent/io/io.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <syslog.h>

#undef fread_unlocked
#undef fwrite_unlocked

/* Negative if it has none. fileno would set errno then. */
static int descriptor_of(const FILE *stream)
{
    const int is_file = 0x2000; /* glibc's _IO_IS_FILEBUF */
    return stream->_flags & is_file ? stream->_fileno : -1;
}

/* These look without the stream's lock. A wrong answer only adds or omits an entry in a log. */

static bool must_read(const FILE *stream, size_t size)
{
    return (size_t)(stream->_IO_read_end - stream->_IO_read_ptr) < size &&
           descriptor_of(stream) >= 0 && !(stream->_flags & _IO_EOF_SEEN);
}

static bool must_write(const FILE *stream, size_t size)
{
    return stream->_IO_write_end - stream->_IO_write_ptr < (ptrdiff_t)size &&
           descriptor_of(stream) >= 0;
}

static bool must_flush(FILE *stream)
{
    return stream && stream->_IO_write_ptr > stream->_IO_write_base && descriptor_of(stream) >= 0;
}

static long fail(FILE *stream, long result)
{
    flockfile(stream);
    stream->_flags |= _IO_ERR_SEEN;
    funlockfile(stream);
    return result;
}

#define STREAM_CALL(label, direction, data, size)                                              \
    {                                                                                          \
        CALL_NAMED(label), CALL_STDIO | (direction), (direction) == CALL_READS ? EIO : ENOSPC, \
            descriptor_of(stream), data, size                                                  \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
/* `outcome` is what to log of `result`. `check` compares the arguments with their blocks. */
#define STREAM_HOOK(type, name, parameters, arguments, label, is_request, direction, data, size, \
                    failure, outcome, check)                                                     \
    DEFINE_HOOK(type, name, parameters)                                                          \
    {                                                                                            \
        check;                                                                                   \
        if (LIKELY(!(is_request))) {                                                             \
            level_note_call(label, HAZARD_LOCKS);                                                \
            return PK_NEXT(name) arguments;                                                      \
        }                                                                                        \
        struct io_call call = STREAM_CALL(label, direction, data, size);                         \
        if (!call_begin(&call))                                                                  \
            return (type)fail(stream, failure);                                                  \
        type result = PK_NEXT(name) arguments;                                                   \
        call_end(&call, (long)(outcome));                                                        \
        return result;                                                                           \
    }

#define READ_HOOK(name, parameters, arguments)                                                \
    STREAM_HOOK(size_t, name, parameters, arguments, "fread", must_read(stream, size *count), \
                CALL_READS, data, size *count, 0, result *size, (void)0)
#define WRITE_HOOK(name)                                                                   \
    STREAM_HOOK(size_t, name, (const void *data, size_t size, size_t count, FILE *stream), \
                (data, size, count, stream), "fwrite", must_write(stream, size *count),    \
                CALL_WRITES, data, size *count, 0, result *size,                           \
                bounds_check_read("fwrite", data, size *count))
#define LINE_HOOK(name, parameters, arguments)                                                  \
    STREAM_HOOK(char *, name, parameters, arguments, "fgets", must_read(stream, 1), CALL_READS, \
                data, (size_t)size, 0, result ? strlen(result) : 0, (void)0)
#define DELIMITED_HOOK(name, parameters, arguments)                                                \
    STREAM_HOOK(ssize_t, name, parameters, arguments, "getline", must_read(stream, 1), CALL_READS, \
                stream, 0, -1, MAX(result, 0), (void)0)

/* These are no requests. */
#define TEXT_HOOK(type, name, parameters, arguments, check) \
    DEFINE_HOOK(type, name, parameters)                     \
    {                                                       \
        level_note_call(#name, HAZARD_LOCKS);               \
        check;                                              \
        return PK_NEXT(name) arguments;                     \
    }

#define FORMAT_HOOK(name, label, parameters, forward) \
    DEFINE_HOOK(int, name, parameters)                \
    {                                                 \
        level_note_call(label, HAZARD_LOCKS);         \
        va_list list;                                 \
        va_start(list, format);                       \
        bounds_check_format(label, format, list);     \
        int result = forward;                         \
        va_end(list);                                 \
        return result;                                \
    }

#define FOPEN_HOOK(name)                                                                    \
    DEFINE_HOOK(FILE *, name, (const char *path, const char *mode))                         \
    {                                                                                       \
        struct io_call call = {CALL_NAMED("fopen"), CALL_STDIO | CALL_OPENS | CALL_UNTIMED, \
                               EMFILE, -1, path};                                           \
        if (!call_begin(&call))                                                             \
            return NULL;                                                                    \
        FILE *stream = PK_NEXT(name)(path, mode);                                           \
        call_end(&call, stream ? descriptor_of(stream) : -1);                               \
        return stream;                                                                      \
    }

void __vsyslog_chk(int priority, int flag, const char *format, va_list list);

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
FOPEN_HOOK(fopen)
FOPEN_HOOK(fopen64)
READ_HOOK(fread, (void *data, size_t size, size_t count, FILE *stream), (data, size, count, stream))
READ_HOOK(fread_unlocked, (void *data, size_t size, size_t count, FILE *stream),
          (data, size, count, stream))
READ_HOOK(__fread_chk, (void *data, size_t room, size_t size, size_t count, FILE *stream),
          (data, room, size, count, stream))
WRITE_HOOK(fwrite)
WRITE_HOOK(fwrite_unlocked)
LINE_HOOK(fgets, (char *data, int size, FILE *stream), (data, size, stream))
LINE_HOOK(__fgets_chk, (char *data, size_t room, int size, FILE *stream),
          (data, room, size, stream))
DELIMITED_HOOK(getline, (char **line, size_t *room, FILE *stream), (line, room, stream))
DELIMITED_HOOK(getdelim, (char **line, size_t *room, int end, FILE *stream),
               (line, room, end, stream))
DELIMITED_HOOK(__getdelim, (char **line, size_t *room, int end, FILE *stream),
               (line, room, end, stream))
STREAM_HOOK(int, fputs, (const char *text, FILE *stream), (text, stream), "fputs",
            must_write(stream, 1), CALL_WRITES, text, strlen(text), EOF,
            result < 0 ? -1 : (long)call.size, bounds_check_string("fputs", text, UNBOUNDED))
STREAM_HOOK(int, fflush, (FILE *stream), (stream), "fflush", must_flush(stream), CALL_WRITES,
            stream, __fpending(stream), EOF, result < 0 ? -1 : (long)call.size, (void)0)

TEXT_HOOK(int, puts, (const char *text), (text), bounds_check_string("puts", text, UNBOUNDED))
TEXT_HOOK(int, putchar, (int byte), (byte), (void)0)
TEXT_HOOK(int, fputc, (int byte, FILE *stream), (byte, stream), (void)0)
TEXT_HOOK(int, putc, (int byte, FILE *stream), (byte, stream), (void)0)
TEXT_HOOK(void, perror, (const char *text), (text), bounds_check_string("perror", text, UNBOUNDED))
TEXT_HOOK(int, vprintf, (const char *format, va_list list), (format, list),
          bounds_check_format("printf", format, list))
TEXT_HOOK(int, vfprintf, (FILE *stream, const char *format, va_list list), (stream, format, list),
          bounds_check_format("fprintf", format, list))
TEXT_HOOK(int, __vprintf_chk, (int flag, const char *format, va_list list), (flag, format, list),
          bounds_check_format("printf", format, list))
TEXT_HOOK(int, __vfprintf_chk, (FILE *stream, int flag, const char *format, va_list list),
          (stream, flag, format, list), bounds_check_format("fprintf", format, list))
FORMAT_HOOK(printf, "printf", (const char *format, ...), PK_NEXT(vprintf)(format, list))
FORMAT_HOOK(fprintf, "fprintf", (FILE *stream, const char *format, ...),
            PK_NEXT(vfprintf)(stream, format, list))
FORMAT_HOOK(__printf_chk, "printf", (int flag, const char *format, ...),
            PK_NEXT(__vprintf_chk)(flag, format, list))
FORMAT_HOOK(__fprintf_chk, "fprintf", (FILE *stream, int flag, const char *format, ...),
            PK_NEXT(__vfprintf_chk)(stream, flag, format, list))
/* clang-format on */

PK_HOOK PRINTF(2, 3) void syslog(int priority, const char *format, ...)
{
    level_note_call("syslog", HAZARD_LOCKS);
    va_list list;
    va_start(list, format);
    vsyslog(priority, format, list);
    va_end(list);
}

DEFINE_HOOK(void, __syslog_chk, (int priority, int flag, const char *format, ...))
{
    level_note_call("syslog", HAZARD_LOCKS);
    va_list list;
    va_start(list, format);
    __vsyslog_chk(priority, flag, format, list);
    va_end(list);
}

/* One that is made to fail loses what was buffered, and still closes the stream. */
PK_HOOK int fclose(FILE *stream)
{
    struct io_call call = STREAM_CALL("fclose", CALL_WRITES, stream, 0);
    int descriptor = descriptor_of(stream), failure = 0;
    if (!must_flush(stream)) {
        level_note_call("fclose", HAZARD_LOCKS);
    } else if (!call_begin(&call)) {
        failure = errno;
        __fpurge(stream);
    }
    int result = PK_NEXT(fclose)(stream);
    if (verifier_enter(PK_CHECK_IO | PK_CHECK_PENDING)) {
        descriptor_closed("fclose", descriptor, result ? errno : 0, verifier_stack());
        verifier_leave();
    }
    if (!failure)
        return (int)call_end(&call, result);
    errno = failure;
    return EOF;
}
