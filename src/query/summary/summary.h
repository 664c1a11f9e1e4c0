/*
 * The sentences that open a report. Each source lists its rules in its descriptor. A rule is a
 * query on one of its tables, and says what stands out in the rows. docs/reference/summary.md
 * states them.
 */
#pragma once

#include "query/summary/words.h"
#include "query/table/scan.h"

struct store;

enum {
    SUMMARY_SENTENCES = 3,
    RULE_COLUMNS = 8,
    MOST_RULES = 16
};

struct sentence {
    const char *kind;
    const char *text;
    const struct stack_frame *frame; /* of the function to look at; or NULL */
    double share;                    /* from 0 to 1, as the text gives it */
    /* About the part of the run that it holds up. Those of one function add up. */
    double weight;
    bool explains_others; /* of its function, and so goes before them */
    bool is_aside;        /* it is not the program's doing, and comes last */
    bool is_last_resort;  /* it is dropped if there is another about the program */
    const char *process;  /* the program that it is about; or NULL */
    struct query more;    /* a preset's name, with any focus, where and inside */
};

struct summary;

/* All but the table and `take` may be left out. The state starts zeroed. */
struct summary_rule {
    const struct table *table;
    const char *where;
    const char *columns[RULE_COLUMNS]; /* `take` gets their values, beside the common cells */
    size_t state_size;
    bool shares_state;   /* that of the rule before it, for another table */
    bool without_stacks; /* `take` reads none, so a reader need not find them */
    void (*deinit)(void *state);
    pk_error *(*take)(struct summary *summary, void *state, const union cell *row,
                      const union cell *values);
    /* Gets each stretch of a thread's time that any rule has added. */
    pk_error *(*follow)(void *state, const struct activity *activity, int64_t start, int64_t time);
    /* After the last row, each of these runs for all rules before the next does. */
    pk_error *(*flush)(struct summary *summary, void *state); /* adds the time that it held back */
    pk_error *(*mark)(struct summary *summary, void *state);  /* says what it knows of threads */
    pk_error *(*weigh)(struct summary *summary, void *state); /* sets kinds and importance */
    pk_error *(*conclude)(struct summary *summary, void *state);
};

/* Start it zeroed, and do not move it. Destroy it before the scan or the store. */
struct summary {
    struct time_spent times;
    ARRAY(struct sentence) sentences; /* in the end, the weightiest first */
    struct pair_map parents;          /* a process's parent, by its pid and 0, where it is known */
    /* By address and 0: 1 if threads block there only to wait for work or for others, else 2. */
    struct pair_map waiting_stacks;
    size_t idle_threads; /* those that do so */
    struct running_rule *rules[MOST_RULES];
    size_t rule_count;
    const struct summary_rule *follower;
    void *follower_state;
    struct arena arena;
};

void summary_deinit(struct summary *summary);

/* Has the scan run the rules. Call summary_finish when it has ended. */
pk_error *summary_begin(struct summary *summary, struct scan *scan);
pk_error *summary_finish(struct summary *summary);
/* All of that, for stored rows. */
pk_error *summary_of_store(struct summary *summary, const struct store *store,
                           struct time_range range);

/* What to say before the sentences, if none is about the program itself. Else NULL. */
const char *summary_all_clear(const struct summary *summary);

/* For rules. This is activity_add. */
pk_error *summary_add_time(struct summary *summary, const union cell *row, enum thread_state state,
                           const char *call, int64_t time, struct activity **out);
/* Takes the sentence's text from `text`, with a capital and a full stop, and clears that. */
pk_error *summary_add(struct summary *summary, struct sentence sentence, struct buffer *text);
/* A sentence about a cause. Its text, share and whatever differs are for the rule to fill in. */
pk_error *sentence_about(struct summary *summary, const struct cause *cause,
                         const struct cause_names *names, const char *view, struct sentence *out);
