/* What the commands that read traces share: their inputs, options and warnings. */
#pragma once

#include "cli/core/command.h"
#include "schema/event.h"
#include "trace/reader.h"

#define DEFAULT_TRACE "trace.pikes"

/* --from, --to, --where, --manifest and --strict. */
extern const struct option_spec input_options[];

struct input;

/* Opens the operands, or trace.pikes, or records the command after "--" first. */
pk_error *input_create(const struct arguments *arguments, struct input **out);
/* Reads what `open` gives instead. Telling of lost events is then the caller's job. */
pk_error *input_create_with(const struct arguments *arguments, stream_opener *open,
                            const void *request, struct input **out);
void input_destroy(struct input **address);

/* For a live session: has idle(context) called before each wait for events. */
void input_on_idle(struct input *input, pk_error *(*idle)(void *context), void *context);

/* For the tables of defects, in this reader and in those that are opened later. */
void input_set_suppressions(struct input *input, const struct suppressions *suppressions);

/* Leaves out the warning of missing symbols, for a command whose subject is not the stacks. */
void input_accept_unnamed_frames(struct input *input);

/* The next event that passes the filters, or NULL. */
pk_error *input_next(struct input *input, const struct event **out);
/* For a command that needs every event, and so takes them from the reader: applies --where. */
pk_error *input_test(struct input *input, const struct event *event, bool *passes);
struct reader *input_reader(const struct input *input);
/* One more reader of the same files, with no range and no warnings. Destroy it before the input. */
pk_error *input_open_again(struct input *input, struct reader **out);
bool input_can_open_again(const struct input *input);
/* The caller then owns the reader, which gives every event, and destroys it before the input. */
struct reader *input_take_reader(struct input *input);
/* For opening traces as this input does. They point into it. */
struct reader_options input_reader_options(const struct input *input);
/* The part of the recording that --from and --to leave. */
void input_span(const struct input *input, int64_t *start, int64_t *end);

/* What --from and --to say. With `read_all`, events outside that come too. */
void input_range(struct input *input, bool read_all, int64_t *from, int64_t *to);
/* Lets events come without stacks, unless a filter needs them. */
void input_skip_stacks(struct input *input);

/* What --strict asks of a reader that is at its end. */
pk_error *input_check_whole(const struct reader *reader);
/* After the last event: warns of lost events, and fails on a damaged trace under --strict. */
pk_error *input_finish(struct input *input);
