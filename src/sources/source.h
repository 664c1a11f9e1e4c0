/*
 * A source is one kind of thing that pikes records, such as CPU samples or the heap. All that is
 * particular to it lies in src/sources/NAME/, and the rest of the tool knows only its descriptor.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct ability;
struct arguments;
struct buffer;
struct check;
struct check_output;
struct command;
struct event;
struct option_spec;
struct probe;
struct route;
struct saving;
struct summary_rule;
struct table;

/* All but the name and the summary may be left out. Lists end in NULL, or in a NULL name. */
struct source {
    const char *name;    /* in a trace's notes, and its topic in "pikes help" */
    const char *summary; /* one sentence */

    /* Every command that records takes both lists. Any of `options` turns the source on. */
    const struct option_spec *options;
    const struct option_spec *detailed_options; /* only its own topic shows them */
    /* Called for every recording. It leaves *out NULL if the options do not ask for a probe. */
    pk_error *(*create_probe)(const struct arguments *arguments, struct probe **out);
    bool is_default;       /* report, view and export turn it on for a command that they run */
    bool replaces_default; /* unless this is on, since that would only bury its answer */
    /* It is cheap and has rules, so it is on beside the default where sentences are shown. */
    bool serves_summary;
    bool is_profile; /* it shows where time goes, so record suggests report rather than dump */
    const char *recorder_provider;   /* of events that the recorder writes, not the program */
    const struct ability *abilities; /* what it needs of the machine, for "pikes doctor" */

    const struct table *const *tables;
    const struct table *const *last_tables;  /* these follow the `tables` of all sources */
    const struct summary_rule *const *rules; /* for the sentences that open a report */
    /* How "pikes dump" shows the events of that provider, in place of their names and fields. */
    const char *line_provider;
    bool (*append_line)(struct buffer *out, const struct event *event);
    /* For a source that can find defects: how it does so, and how it reports them. */
    const struct check *check;
    const struct check_output *check_output;
    const struct command *const *commands;
    const struct route *routes; /* of the viewer */
    /* The module that exports its `tab`, as "sources/NAME/page/FILE.js". */
    const char *tab;
    /* For a page without a server: saves what its tab will ask for, beyond its check's lists. */
    pk_error *(*save_answers)(struct saving *saving);
};

/* In the order of help and of a report's sections. It ends in NULL. */
extern const struct source *const all_sources[];

/* NULL if there is none. */
const struct source *source_named(const char *name);
const struct source *source_of_table(const struct table *table);

/* A list for a descriptor: .tables = LIST_OF(table, &table_cpu) */
#define LIST_OF(type, ...) ((const struct type *const[]){__VA_ARGS__, NULL})
