/* What the parts of the header generator share. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "schema/header.h"

/* Running out of memory is sticky: it marks `out` as failed, and names come back empty. */
struct generator {
    const struct manifest *manifest;
    const struct warning_sink *warnings;
    struct buffer *out;
    struct macro_naming naming;
    struct arena arena;
    struct map taken; /* every name that the header defines, to its struct claim */
};

/* The names that one provider got. */
struct provider_names {
    const struct schema_provider *provider;
    const char *symbol;
    const char *name;     /* as in EventRegister<Name> */
    const char *variable; /* its struct pikes_mc_provider */
    const char **events;  /* by the event's index; NULL for one that is not logged */
    struct bytes schema;
};

#define EMIT(generator, ...) buffer_printf((generator)->out, __VA_ARGS__)

/* ---- text.c ---- */

const char *generator_format(struct generator *generator, const char *format, ...) PRINTF(2, 3);
const char *generator_identifier(struct generator *generator, const char *text);
/* Text that can neither end a comment nor upset a compiler inside one. */
const char *generator_comment(struct generator *generator, const char *text);
/* With its quotes. */
const char *generator_literal(struct generator *generator, const char *text);
/* An initializer. */
const char *generator_guid(struct generator *generator, const struct pikes_guid *guid);

/* ---- names.c ---- */

/* A name made from a symbol. A list of them ends at a NULL `before`. */
struct name_form {
    const char *before;
    const char *after;
};

struct name_request {
    const char *symbol;
    const struct name_form *forms; /* NULL: the symbol alone */
    const char *owner;             /* the prefix to use if the symbol is not free */
    const char *meaning;           /* the value, for a name that may be asked for again; or NULL */
    uint32_t line;
};

void names_init(struct generator *generator);
bool names_is_free(const struct generator *generator, const char *name);
/*
 * Returns the symbol to use: the one asked for, or another with a warning. NULL if the header
 * already defines it with the same meaning.
 */
const char *names_claim(struct generator *generator, const struct name_request *request);
/* Starts a constant object's definition, up to its "=". */
void names_define_object(struct generator *generator, const char *type, const char *name);

/* ---- constants.c and maps.c ---- */

void constants_emit(struct generator *generator, const struct provider_names *names);
void constants_emit_messages(struct generator *generator);
void maps_emit(struct generator *generator, const struct provider_names *names);
/* Comes last, because it takes only names that nothing else wants. */
void maps_emit_bare_symbols(struct generator *generator);

/* ---- writers.c and events.c ---- */

/* Whether a <Name>_Len_ parameter comes before the field's own. */
bool writer_takes_length(const struct schema_field *field);
bool writer_takes_address(const struct schema_field *field);
/* Defines the function `name`, which writes any event of the template. */
void writer_emit(struct generator *generator, const char *name,
                 const struct schema_template *template);

void events_claim_names(struct generator *generator, struct provider_names *names);
void events_emit_descriptors(struct generator *generator, const struct provider_names *names);
void events_emit_macros(struct generator *generator, const struct provider_names *names);
