/* The formats of WPP messages, read from the lines of a .tmf file or of a PDB's annotations. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "schema/schema.h"

enum {
    WPP_FIRST_ARGUMENT = 10, /* a format's lower insertions stand for parts of the header */
    WPP_MOST_ARGUMENTS = 90,
    WPP_LARGEST_FILE = 256 << 20,
};

struct wpp_argument {
    const char *expression; /* as in the source */
    const char *type;       /* "ItemLong" */
    const char *list;       /* what the type has in parentheses, or "" */
    struct wpp_enum *names; /* of an ItemEnum or ItemFlagsEnum */
};

struct wpp_enum {
    const char *name;
    ARRAY(struct schema_name) entries;
};

/* No text is NULL. */
struct wpp_format {
    struct pikes_guid guid;
    uint16_t number;
    const char *module, *file, *component, *subcomponent;
    const char *name; /* "driver_c149": the file and the line */
    uint32_t line;
    const char *text;
    const char *level, *flags, *function;
    const struct wpp_argument *arguments;
    size_t argument_count;
};

/* A zeroed one is empty. Of two formats for one message, the first stays. */
struct wpp_formats {
    struct arena arena;
    struct map by_message;
    ARRAY(const struct wpp_format *) all;
    ARRAY(struct wpp_enum *) enums;
};

void wpp_formats_deinit(struct wpp_formats *formats);
/* NULL if there is none. */
const struct wpp_format *wpp_formats_find(const struct wpp_formats *formats,
                                          const struct pikes_guid *guid, uint16_t number);

/* A fault costs only its own message. The error, "name:line: cause", is of the first. */
pk_error *wpp_formats_read(struct wpp_formats *formats, const char *name, struct bytes file);
pk_error *wpp_formats_load(struct wpp_formats *formats, const char *path);

/* Reads one file, whose enums are its own. Start it zeroed but for `formats`. */
struct wpp_parser {
    struct wpp_formats *formats;
    const char *function; /* for messages that name none; or NULL */
    struct map enums;     /* by name */

    enum {
        WPP_BETWEEN,
        WPP_IN_TEXT,
        WPP_BEFORE_ARGUMENTS,
        WPP_IN_ARGUMENTS,
        WPP_IN_ENUM,
        WPP_IN_SKIPPED,
    } state;
    struct wpp_format format; /* what is known of the next; its module is NULL before any GUID */
    ARRAY(struct wpp_argument) arguments;
    struct wpp_enum *open_enum;
    struct buffer text;
};

void wpp_parser_deinit(struct wpp_parser *parser);
/* It changes the line, which is trimmed. After an error it can go on with the next. */
pk_error *wpp_parser_line(struct wpp_parser *parser, char *line);
/* Fails if a message or an enum is unfinished. More lines may follow. */
pk_error *wpp_parser_end(struct wpp_parser *parser);
