/* Works out what a seccomp filter would do with pikes' own system calls. */
#pragma once

#include "wire/sandbox.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

/* The filter's answer. A program that the kernel would refuse gives some answer too. */
uint32_t pk_filter_run(const struct sock_fprog *filter, const struct seccomp_data *call);

enum {
    /* No call has this number. It stands in a sandbox's sets for those that load or write code. */
    PK_PATCHING_CALLS = PK_SYSTEM_CALLS - 1
};

/* Whether it would do worse than fail a call of dlopen, or of code that is being written. */
bool pk_filter_punishes_loading(const struct sock_fprog *filter);

/* Adds the calls that the filter does not allow to the sandbox's sets. */
void pk_filter_judge(const struct sock_fprog *filter, struct pk_sandbox *sandbox);
