/* The option --heap. */
#include "sources/source.h"
#include "record/heap/probe.h"

static const struct option_spec options[] = {
    {"heap", 0, NULL, "record every allocation with its stack, and look for leaks at exit"},
    {NULL},
};

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    return arguments_has(arguments, "heap") ? heap_probe_create(out) : NULL;
}

const struct probe_kind probe_heap = {options, create};
