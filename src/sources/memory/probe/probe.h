/* The recorder's part of --memory. */
#pragma once

#include "record/probe.h"

struct memory_options {
    uint64_t fault_period; /* one minor page fault in so many is sampled, and every major one */
    bool takes_children;   /* of processes that were running */
    const char *cgroup;    /* the folder of the one that -a is confined to, or NULL */
    /* Nobody asked: only the totals are read, which holds no lock, and nothing enters the program.
     */
    bool is_brief;
};

pk_error *memory_probe_create(const struct memory_options *chosen, struct probe **out);
