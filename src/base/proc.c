/* A file that cannot be read counts as empty. */
#include "base/proc.h"

#include "base/file.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PATH_ROOM = 64,
    LARGEST_FILE = 1 << 30,
};

char *proc_read(struct buffer *text, const char *format, ...)
{
    char path[PATH_ROOM];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    buffer_clear(text);
    error_destroy(file_read(path, LARGEST_FILE, text));
    buffer_append_byte(text, 0);
    return text->failed ? (char *)"" : (char *)text->data;
}

const char *proc_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? at + strlen(label) : "";
}

uint64_t proc_bytes(const char *text, const char *label)
{
    return strtoull(proc_after(text, label), NULL, 10) << 10;
}

uint64_t proc_number(const char *text, const char *label, int base)
{
    const char *at = strstr(text, label);
    if (!at)
        return 0;
    at += 1 + strcspn(at + 1, "\n");
    while (at > text && at[-1] != '\t' && at[-1] != ' ')
        at--;
    return strtoull(at, NULL, base);
}

uint32_t proc_status_number(uint32_t tid, const char *label)
{
    AUTO_BUFFER struct buffer text = {0};
    return (uint32_t)proc_number(proc_read(&text, "/proc/%u/status", tid), label, 10);
}

/* The second is the name, in brackets, which may hold anything. */
const char *proc_stat_field(const char *text, int number)
{
    const char *at = strrchr(text, ')');
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

char proc_thread_state(uint32_t pid, uint32_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    return *proc_stat_field(proc_read(&text, "/proc/%u/task/%u/stat", pid, tid), 3);
}

bool proc_has_our_pids(void)
{
    static __thread int answer; /* 1 more, once it is known */
    char self[PATH_ROOM] = "";
    if (!answer)
        answer = 1 + (readlink("/proc/self", self, sizeof self - 1) > 0 &&
                      strtol(self, NULL, 10) == getpid());
    return answer - 1;
}
