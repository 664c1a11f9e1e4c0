/* The first pass over an event log: finds every whole record, and says which are missing. */
#pragma once

#include "base/sorter.h"
#include "trace/evtx/file.h"

struct listed_record {
    struct sort_key order; /* its event's time, and its number in the log */
    struct record_place place;
};

/* Adds a listed_record for each, and sets the summary's times and damage. */
pk_error *evtx_survey(struct evtx_file *file, struct sorter *records, bool *was_closed);
