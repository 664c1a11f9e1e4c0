/*
 * Puts in words why a thread waited: its waker, the wait that held that one up, that wait's waker,
 * and so on. A wait is followed if it lasted for at least a quarter of the first one.
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/pair_map.h"
#include "query/table/text_pool.h"

/* Equal texts should be equal pointers. Any may be NULL. */
struct chain_place {
    const char *function;
    const char *thread;
    const char *call;
};

struct chain_wait {
    int64_t start;
    int64_t end;
    struct chain_place place;
    struct chain_place waker; /* its `thread` is NULL if there is none */
    int64_t woken;
    const struct chain_thread *waker_thread; /* or NULL */
};

/* The waits of one thread that a later chain may pass through. Start it zeroed. */
struct chain_thread {
    ARRAY(struct chain_wait) waits;
};

void chain_thread_deinit(struct chain_thread *thread);

/* A zeroed one is ready to use. */
struct chains {
    struct pair_map steps;     /* by a text and the number of what follows it: a number */
    ARRAY(const char *) texts; /* by the number of a whole chain */
    struct buffer scratch;
};

void chains_deinit(struct chains *chains);
/* Waits come in the order of their ends. *out is the text of this one's chain. */
pk_error *chains_add(struct chains *chains, struct chain_thread *thread,
                     const struct chain_wait *wait, struct text_pool *texts, const char **out);
