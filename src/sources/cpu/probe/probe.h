/* The probe behind --cpu and --waits. */
#pragma once

#include "record/probe.h"

enum cpu_sampler {
    SAMPLER_ANY, /* perf events, or timers where those are refused */
    SAMPLER_PERF,
    SAMPLER_TIMER,
    SAMPLER_OUTSIDE, /* perf events, with nothing put in the program */
};

struct cpu_options {
    uint32_t frequency; /* samples for each second of a thread's running, or 0 for none */
    bool wants_waits;
    bool hooks_rare_calls; /* and no others */
    enum cpu_sampler sampler;
    const char *cgroup; /* a folder that confines a recording of everything, or NULL */
};

pk_error *cpu_probe_create(const struct cpu_options *options, struct probe **out);
