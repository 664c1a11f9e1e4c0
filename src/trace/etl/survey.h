/* The first pass over an .etl file: it finds the buffers and all that events will need. */
#pragma once

#include "trace/etl/compact_switches.h"
#include "trace/etl/derived.h"
#include "trace/etl/frames.h"
#include "trace/etl/kinds.h"
#include "trace/etl/managed_stacks.h"
#include "trace/etl/processors.h"
#include "trace/etl/stacks.h"

struct etl_trace {
    struct etl_file file;
    struct order order;
    struct kinds kinds;
    struct machine machine;
    struct processors processors;
    struct stacks stacks;
    struct managed_stacks managed_stacks;
    struct code code;
    struct frames frames;
    struct compact_switches switches;
    struct derived derived;
};

/* Also completes the summary, and warns of all the damage in the file. */
pk_error *etl_survey(struct etl_trace *trace);
