/* What the printer and its formats share. Text that many events repeat is built once. */
#pragma once

#include "base/timestamp.h"
#include "output/printer.h"
#include "output/stack.h"
#include "schema/describe.h"
#include "schema/message.h"

/* What goes before a field's value. */
struct field_layout {
    struct bytes prefix;
    struct field_layout *members;
    bool hidden;     /* text: the message shows it */
    bool has_labels; /* JSON: it or a member has a map */
};

/* What is built for each event type. */
struct layout {
    struct type_names names;
    const struct message *message;   /* or NULL */
    const struct message *user_data; /* XML only; or NULL */
    struct field_layout *fields;
    struct bytes head; /* each format's constant runs of text */
    struct bytes middle;
    struct bytes tail;
    bool (*append_line)(struct buffer *out, const struct event *event); /* text only; or NULL */
};

enum {
    THREAD_SLOTS = 256
};

/* The text about one thread, with a copy of what it was built from. */
struct thread_slot {
    uint32_t pid;
    uint32_t tid;
    struct buffer text;
    struct buffer names; /* the process's and the thread's, each with its NUL */
    size_t thread_name_at;
};

struct printer {
    struct buffer out;
    struct decoded decoded; /* the event being written */
    const struct format *format;
    struct printer_options options;
    ARRAY(struct layout *) layouts; /* by type index */
    struct arena arena;
    struct buffer scratch;
    int64_t second; /* the time at which `date` starts to hold */
    char date[TIMESTAMP_TEXT_SIZE];
    struct thread_slot threads[THREAD_SLOTS];
};

struct format {
    const char *name;
    const char *header;
    const char *footer;
    /* Builds a field's prefix. */
    void (*describe_field)(struct buffer *out, struct bytes name);
    /* Fills in the layout beyond `names`, `message` and `fields`. */
    pk_error *(*prepare)(struct printer *printer, const struct event_type *type,
                         struct layout *layout);
    /* Builds the text that printer_append_thread repeats. */
    void (*describe_thread)(struct buffer *out, const struct event *event);
    void (*write)(struct printer *printer, const struct layout *layout, const struct event *event);
};

extern const struct format format_text, format_jsonl, format_csv, format_xml;

#define APPEND_LITERAL(out, text) buffer_append(out, "" text, sizeof(text) - 1)

static inline void append_bytes(struct buffer *out, struct bytes bytes)
{
    buffer_append(out, bytes.data, bytes.size);
}

pk_error *printer_layout(struct printer *printer, const struct event_type *type,
                         const struct layout **out);
/* Moves what `scratch` holds into the arena. */
pk_error *printer_keep(struct printer *printer, struct bytes *out);
void printer_append_time(struct printer *printer, int64_t time);
void printer_append_thread(struct printer *printer, const struct event *event);
void append_guid(struct buffer *out, const struct pikes_guid *guid);

/* For the formats that hold fields as JSON. */
void json_describe_field(struct buffer *out, struct bytes name);
void json_append_fields(struct buffer *out, const struct layout *layout,
                        const struct decoded *decoded);
void json_append_labels(struct buffer *out, const struct layout *layout,
                        const struct decoded *decoded);

static inline void json_append_stack(struct buffer *out, const struct event *event)
{
    put_stack(&(struct json){.buffer = out}, NULL, event->stack);
}

/* Sets layout->user_data, unless the template is not XML. */
pk_error *xml_prepare_user_data(struct printer *printer, const char *text, struct layout *layout);
