/* A hardware watchpoint that sends SIGTRAP to whichever thread of the process writes a word. */
#pragma once

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The signal carries the tag. With a tag of 0 the watchpoint is off. */
static inline struct perf_event_attr pk_watchpoint_settings(uintptr_t address, uint64_t tag)
{
    return (struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof(struct perf_event_attr),
                                    .sample_period = 1,
                                    .disabled = !tag,
                                    .inherit = 1,
                                    .inherit_thread = 1,
                                    .remove_on_exec = 1,
                                    .sigtrap = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .bp_type = HW_BREAKPOINT_W,
                                    .bp_addr = address,
                                    .bp_len = HW_BREAKPOINT_LEN_4,
                                    .sig_data = tag};
}

/* One that is off, for this thread and those that it starts. A descriptor, or -1 and errno. */
static inline int pk_watchpoint_open(void)
{
    static uint32_t unused;
    struct perf_event_attr settings = pk_watchpoint_settings((uintptr_t)&unused, 0);
    return (int)syscall(SYS_perf_event_open, &settings, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}
