/* A hardware watchpoint that sends SIGTRAP to whichever thread of the process writes a word. */
#pragma once

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The attributes as of Linux 5.13. Older headers lack the last flags and words. */
union pk_watchpoint_settings {
    struct perf_event_attr attributes;
    uint64_t words[16];
};

/* The signal carries the tag. With a tag of 0 the watchpoint is off. */
static inline union pk_watchpoint_settings pk_watchpoint_settings(uintptr_t address, uint64_t tag)
{
    const size_t flags_word = 5, sig_data_word = 15;
    const uint64_t inherit_thread = 1ull << 35, remove_on_exec = 1ull << 36, sigtrap = 1ull << 37;
    union pk_watchpoint_settings settings = {.words = {0}};
    settings.attributes = (struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                                   .size = sizeof settings.words,
                                                   .sample_period = 1,
                                                   .disabled = !tag,
                                                   .inherit = 1,
                                                   .exclude_kernel = 1,
                                                   .exclude_hv = 1,
                                                   .bp_type = HW_BREAKPOINT_W,
                                                   .bp_addr = address,
                                                   .bp_len = HW_BREAKPOINT_LEN_4};
    settings.words[flags_word] |= inherit_thread | remove_on_exec | sigtrap;
    settings.words[sig_data_word] = tag;
    return settings;
}

/* One that is off, for this thread and those that it starts. A descriptor, or -1 and errno. */
static inline int pk_watchpoint_open(void)
{
    static uint32_t unused;
    union pk_watchpoint_settings settings = pk_watchpoint_settings((uintptr_t)&unused, 0);
    return (int)syscall(SYS_perf_event_open, &settings, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}
