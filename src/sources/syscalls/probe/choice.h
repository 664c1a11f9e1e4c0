/* Reads the value of --syscalls. */
#pragma once

#include "base/error.h"
#include "wire/sandbox.h"

/* Names, patterns and groups, with commas between. An empty list chooses all. */
pk_error *calls_choose(const char *list, struct pk_call_set *out);
