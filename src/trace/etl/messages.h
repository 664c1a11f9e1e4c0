/* Gives WPP's message records the schemas of their formats. */
#pragma once

#include "schema/wpp/message_schema.h"
#include "trace/etl/file.h"
#include "trace/etl/record.h"
#include "trace/wpp/search.h"

/* A zeroed one is ready to use. */
struct messages {
    struct wpp_clues clues;
    struct map known_pdbs;
    struct buffer payload;
    struct arena arena;
};

void messages_deinit(struct messages *messages);

/* From a DbgID record: a WPP provider's, or the one that a merge adds for each image. */
pk_error *messages_note_pdb(struct messages *messages, const struct record *record,
                            bool is_of_provider);

/* Completes the description, and sets *out, if the message's format is found. */
pk_error *messages_describe(struct messages *messages, const struct etl_file *file,
                            const struct record_identity *identity,
                            struct type_description *description, const struct wpp_schema **out);

/* Gives the event, which is otherwise complete, the payload that its schema describes. */
pk_error *messages_complete(struct messages *messages, const struct wpp_schema *schema,
                            const struct record *record, struct event *event);
