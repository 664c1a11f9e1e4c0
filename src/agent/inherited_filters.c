/* The variable is "COUNT:DIGITS", with two bits for each system call: forbidden, and fatal. */
#include "agent/inherited_filters.h"

#include "agent/process/process_log.h"
#include "base/macros.h"
#include "wire/agents.h"
#include "wire/atomic.h"
#include "wire/syscall.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define SANDBOX_VARIABLE "PIKES_SANDBOX"

enum {
    DIGITS = PK_SYSTEM_CALLS / 2,
    ZERO = 'a',
};

static unsigned judged;

static unsigned number_at(const char *text)
{
    unsigned number = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        number = 10 * number + (unsigned)(*text - '0');
    return number;
}

/* A sanitizer's string functions cannot be called while it starts. */
static const char *after_key(const char *text, const char *key)
{
    for (; *text; text++) {
        size_t same = 0;
        while (key[same] && text[same] == key[same])
            same++;
        if (!key[same])
            return text + same;
    }
    return NULL;
}

/* Before Linux 5.9, and without /proc, any number of filters counts as one. */
static unsigned count_filters(void)
{
    char text[4096];
    long fd = PK_SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    long size = fd < 0 ? 0 : PK_SYSCALL(SYS_read, fd, text, sizeof text - 1);
    if (fd >= 0)
        PK_SYSCALL(SYS_close, fd);
    text[MAX(size, 0)] = 0;
    const char *mode = after_key(text, "\nSeccomp:\t");
    if (!mode)
        return PK_SYSCALL(SYS_prctl, PR_GET_SECCOMP) > 0;
    const char *count = after_key(mode, "\nSeccomp_filters:\t");
    return count ? number_at(count) : number_at(mode) != 0;
}

static void take_verdicts(const char *digits)
{
    struct pk_sandbox *sandbox = pk_sandbox();
    sandbox->has_filter = true;
    for (unsigned call = 0; call < PK_SYSTEM_CALLS && digits[call / 2]; call++) {
        uint64_t bits = (uint64_t)(digits[call / 2] - ZERO) >> call % 2 * 2;
        sandbox->forbidden.bits[call / 64] |= (bits & 1) << call % 64;
        sandbox->fatal.bits[call / 64] |= (bits >> 1 & 1) << call % 64;
    }
}

bool pk_filters_inherit(void)
{
    const char *recorders = secure_getenv(PK_FILTERS_VARIABLE);
    if (!recorders)
        return true;
    const char *programs = secure_getenv(SANDBOX_VARIABLE) ?: "";
    const char *digits = after_key(programs, ":");
    judged = MAX(number_at(recorders), number_at(programs));
    if (digits)
        take_verdicts(digits);
    return count_filters() <= judged;
}

void pk_filters_count_one(void)
{
    ADD(&judged, 1);
}

void pk_filters_pass_on(void)
{
    if (!pk_is_sandboxed())
        return;
    const struct pk_sandbox *sandbox = pk_sandbox();
    char setting[PK_ADDED_SETTING_SIZE] = {0};
    _Static_assert(sizeof SANDBOX_VARIABLE "=4294967295:" + DIGITS <= sizeof setting, "it fits");
    char *digits =
        setting + snprintf(setting, sizeof setting, SANDBOX_VARIABLE "=%u:", LOAD(&judged));
    memset(digits, ZERO, DIGITS);
    for (int call = 0; call < PK_SYSTEM_CALLS; call++) {
        int bits = pk_call_set_has(&sandbox->forbidden, call) |
                   pk_call_set_has(&sandbox->fatal, call) << 1;
        digits[call / 2] = (char)(digits[call / 2] + (bits << call % 2 * 2));
    }
    pk_process_add_setting(setting);
}
