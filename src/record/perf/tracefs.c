/* A tracepoint's file "format" has its id, and a line for each field. */
#include "record/perf/tracefs.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* From Linux 5.2, with the same numbers on every processor. */
enum {
    CALL_FSOPEN = 430,
    CALL_FSCONFIG = 431,
    CALL_FSMOUNT = 432,
    CLOSE_ON_EXEC = 1,
    CREATE = 6,
    READ_ONLY = 1,
};

int tracefs_open(void)
{
    static const char *const folders[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
    int failure = ENOENT;
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        int folder = open(folders[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder >= 0 && faccessat(folder, "events", R_OK | X_OK, 0) == 0)
            return folder;
        failure = errno == EACCES ? errno : failure;
        if (folder >= 0)
            close(folder);
    }
    AUTO_CLOSE int context = (int)syscall(CALL_FSOPEN, "tracefs", CLOSE_ON_EXEC);
    if (context >= 0 && syscall(CALL_FSCONFIG, context, CREATE, NULL, NULL, 0) == 0)
        return (int)syscall(CALL_FSMOUNT, context, CLOSE_ON_EXEC, READ_ONLY);
    errno = failure;
    return -1;
}

bool tracefs_find_field(const char *tracepoint, const char *field, struct tracepoint_field *out)
{
    char path[256], text[4096], declaration[64];
    snprintf(path, sizeof path, "events/%s/format", tracepoint);
    snprintf(declaration, sizeof declaration, " %s", field);
    AUTO_CLOSE int folder = tracefs_open();
    AUTO_CLOSE int file = folder < 0 ? -1 : openat(folder, path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : read(file, text, sizeof text - 1);
    if (size <= 0)
        return false;
    text[size] = 0;
    const char *id = strstr(text, "\nID:"), *place = text;
    /* An array has its size after its name. */
    while ((place = strstr(place, declaration)) && !strchr(";[", *(place += strlen(declaration))))
        continue;
    if (!id || !place || !(place = strstr(place, "offset:")))
        return false;
    out->id = strtoull(id + strlen("\nID:"), NULL, 10);
    out->offset = (uint32_t)strtoul(place + strlen("offset:"), NULL, 10);
    return true;
}

pk_error *tracepoint_need(const char *option, const char *tracepoint, const char *field,
                          struct tracepoint_field *out)
{
    if (tracefs_find_field(tracepoint, field, out))
        return NULL;
    AUTO_CLOSE int folder = tracefs_open();
    if (folder < 0)
        return error_with_errnum(
            error_new("%s needs root, or the right to read /sys/kernel/tracing", option), EACCES);
    return error_with_errnum(
        error_new("%s needs the tracepoint %s, which cannot be read on this kernel", option,
                  tracepoint),
        ENOTSUP);
}
