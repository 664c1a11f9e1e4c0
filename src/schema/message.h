/* An event's message: text with %1 to %99 insertions, parsed once and then filled in. */
#pragma once

#include "base/arena.h"
#include "schema/decode.h"
#include "schema/wpp/styles.h"

/* What "!-08.3x!" after an insertion asks for. */
struct insertion_format {
    char conversion; /* printf's letter, or 0 for the field's own display */
    bool left, zeros, alternate;
    char sign;           /* '+', ' ' or 0 */
    int width;           /* 0 if not given */
    int precision;       /* -1 if not given */
    uint8_t width_field; /* for "*": the field that holds it, from 1; else 0 */
    uint8_t precision_field;
    uint8_t style; /* enum wpp_style, as in "!s:status!" */
};

/* Text, and then perhaps a field. */
struct message_part {
    struct bytes text;
    bool is_plain; /* the text needs no escaping for JSON, XML or a terminal */
    uint8_t field; /* from 1, or 0 for none */
    struct insertion_format format;
};

struct message {
    const struct message_part *parts;
    size_t count;
};

enum message_syntax {
    MESSAGE_FULL,
    MESSAGE_INSERTIONS_ONLY /* as in UserData: no escapes and no formats */
};

/* NULL if memory ran out. Any text is a valid message. */
const struct message *message_parse(const char *text, enum message_syntax syntax,
                                    struct arena *arena);
/* Sets *out to NULL if the type has no message. */
pk_error *message_of_type(const struct event_type *type, struct arena *arena,
                          const struct message **out);
/* Whether it shows the top-level field at `index`, from 0. */
bool message_inserts(const struct message *message, size_t index);

/*
 * Not escaped. An insertion with no field stays as "%4". A message that grows past
 * MESSAGE_SIZE_LIMIT bytes stops there, with "...".
 */
void message_append(struct buffer *out, const struct message *message,
                    const struct decoded *decoded);
/* The same, escaped in any style but ESCAPE_CSV. */
void message_append_escaped(struct buffer *out, const struct message *message,
                            const struct decoded *decoded, enum escape_style style);

enum {
    MESSAGE_SIZE_LIMIT = 4 << 20,
    MESSAGE_WIDTH_LIMIT = 1000 /* of a format's width, and of a number's precision */
};
