/* The parts that sentences are made of. Names are appended as they are, not escaped. */
#pragma once

#include "query/summary/causes.h"

/* "the main thread", "the thread flusher (12)" or "the process cc1 (13)" */
void append_thread_words(struct buffer *out, const struct time_spent *times,
                         const struct timed_thread *thread);
/* The same or "4 threads of app", and then the form of the verb that fits. */
void append_subject(struct buffer *out, const struct time_spent *times, const struct cause *cause,
                    const char *singular, const char *plural);
/* " 59% of the time", or " at least 59% of their time". Returns the share. */
double append_share(struct buffer *out, const struct time_spent *times, const struct cause *cause);

struct cause_names {
    const struct stack_frame *frame;  /* at its heaviest line; or NULL */
    const struct stack_frame *blamed; /* the same, or the usual caller of a shared helper */
};

/* " in fdatasync, from flush (log.c:12), called from commit (db.c:80)" */
pk_error *append_where(struct buffer *out, const struct cause *cause, struct cause_names *names);
/* "; most of that is in the kernel, under write", or in a library's function, if it is. */
pk_error *append_within(struct buffer *out, const struct cause *cause);
/* ", while collect (job.c:7) waits for it", if the cause holds up another thread there. */
void append_waiter(struct buffer *out, const struct cause *cause);
/* "59%", but neither 0% nor 100% for what is only near them. */
void append_percent(struct buffer *out, double share);
