/* An event as every reader delivers it, whatever file it came from. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "schema/schema.h"
#include "schema/stack.h"

/* How an event was written. The numbers are stored in traces. */
enum event_form {
    EVENT_FORM_MANIFEST,
    EVENT_FORM_TRACELOGGING,
    EVENT_FORM_CLASSIC, /* the kernel's too. The provider is its class, and its id repeats its
                           opcode. */
    EVENT_FORM_WPP,     /* the provider is its message GUID, and its id the message number */
};

/* What events of one kind share. It stays at one address for as long as its reader is open. */
struct event_type {
    uint32_t index; /* counts from 0 in each reader: the key for anything cached by type */
    struct pikes_guid provider_guid;
    const char *provider_name; /* "" if unknown */
    struct pikes_descriptor descriptor;
    const struct schema_provider *provider; /* NULL with no manifest */
    const struct schema_event *schema;      /* NULL if nothing describes the payload */
    uint8_t pointer_size;                   /* the writer's: 4 or 8 */
    uint8_t wchar_size;                     /* the writer's: 2 (UTF-16) or 4 (UTF-32) */
    bool string_only;                       /* its one field is also its message */
    bool is_background;   /* only tables see its events. They tell of processes, unless... */
    bool is_derived;      /* ...a reader made them from the event before, of another format */
    bool is_from_windows; /* also after conversion to a .pikes file */
    enum event_form form;
    struct bytes metadata; /* TraceLogging's, without its size; or empty */
};

/* A pid or tid that the trace does not give. It is shown as -1. */
#define UNKNOWN_ID UINT32_MAX

/* Where a classic event stands in a tree of instances, as Windows stores it. */
struct windows_instance {
    uint32_t id;
    uint32_t parent_id;
    struct pikes_guid parent_guid; /* the parent's class */
};

/* What the header of a record in an .etl file says, beyond the event. */
struct windows_record {
    int64_t raw_time; /* in the trace's own clock */
    uint32_t pid;     /* the writer's, where a kernel event has those that it is about */
    uint32_t tid;
    uint32_t kernel_time; /* in units of the timer resolution */
    uint32_t user_time;
    uint16_t flags; /* EVENT_HEADER_FLAG_*, also for headers that are not an EVENT_HEADER */
    uint16_t properties;
    uint16_t logger_id;
    uint8_t header_type;
    bool was_preempted;    /* in the wait that a context switch ends */
    uint64_t duration_ns;  /* of that wait, or 0 if it is unknown; or a sample's interval */
    struct bytes extended; /* the extended items, as stored */
    struct bytes user;     /* the writer's SID, or empty */
    const struct windows_instance *instance; /* NULL if none */
};

struct buffer;

/* What a record of a Windows event log says, beyond the event. Its texts last as the type does. */
struct windows_entry {
    uint64_t record_id;
    const char *computer;
    const char *user; /* a SID, or "" */
    /* Appends what is inside its <Event>, and says if <RenderingInfo> is there. NULL in a copy. */
    bool (*append_xml)(const struct windows_entry *entry, struct buffer *out);
};

/* What it points to, other than the type and the stack, is valid until the reader's next event. */
struct event {
    int64_t time; /* nanoseconds since 1970 UTC */
    const struct event_type *type;
    uint32_t pid;
    uint32_t tid;
    uint32_t cpu;
    const char *process_name; /* "" if unknown; any bytes, like all text from a trace */
    const char *thread_name;
    uint64_t names_id; /* if not 0, a reader's events with the same one have the same two names */
    const struct pikes_guid *activity; /* NULL if none */
    const struct pikes_guid *related_activity;
    struct bytes payload;
    const struct stack *stack;            /* NULL if none */
    const struct windows_record *windows; /* NULL unless it comes from an .etl file */
    const struct windows_entry *entry;    /* NULL unless it comes from an .evtx file */
};

/* A copy that outlasts the next read, without activities, stack or record. False for no memory. */
bool event_copy(struct arena *arena, const struct event *event, struct event *out);
