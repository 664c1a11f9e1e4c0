/* The sources that a recording can have beside providers, and the options that ask for them. */
#pragma once

#include "cli/core/command.h"
#include "record/probe.h"

struct probe_kind {
    const struct option_spec *options;
    /* Leaves *out NULL if the options do not ask for it. */
    pk_error *(*create)(const struct arguments *arguments, struct probe **out);
};

extern const struct probe_kind probe_cpu;
extern const struct probe_kind probe_heap;
extern const struct probe_kind probe_refs;
extern const struct probe_kind probe_verifier;

/* It ends in NULL. Of two agents that hook one function, the earlier is called first. */
extern const struct probe_kind *const probe_kinds[];

/* Call probes_deinit regardless. */
pk_error *probes_create(const struct arguments *arguments, probe_list *out);
