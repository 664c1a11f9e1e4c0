/* Decodes each event, hands it to the format, and writes in large pieces. */
#include "output/dump/format.h"

#include "base/file.h"
#include "base/guid.h"

enum {
    FLUSH_SIZE = 64 << 10, /* what a pipe holds */
    DATE_SIZE = sizeof "2026-01-02T03:04:05." - 1
};

pk_error *printer_create(const struct printer_options *options, struct printer **out)
{
    static const struct format *const formats[] = {&format_text, &format_jsonl, &format_csv,
                                                   &format_xml};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcmp(formats[i]->name, options->format) != 0)
            continue;
        struct printer *printer = *out = calloc(1, sizeof *printer);
        TRY_ALLOC(printer);
        printer->format = formats[i];
        printer->options = *options;
        timestamp_format(printer->second, printer->date);
        buffer_append_string(&printer->out, formats[i]->header);
        return NULL;
    }
    return error_usage("unknown format \"%s\"", options->format);
}

void printer_destroy(struct printer **address)
{
    struct printer *printer = *address;
    if (!printer)
        return;
    for (size_t i = 0; i < THREAD_SLOTS; i++) {
        buffer_deinit(&printer->threads[i].text);
        buffer_deinit(&printer->threads[i].names);
    }
    buffer_deinit(&printer->out);
    buffer_deinit(&printer->scratch);
    decoded_deinit(&printer->decoded);
    ARRAY_DEINIT(&printer->layouts);
    arena_deinit(&printer->arena);
    free(printer);
    *address = NULL;
}

pk_error *printer_keep(struct printer *printer, struct bytes *out)
{
    const char *text = buffer_string(&printer->scratch);
    TRY(buffer_check(&printer->scratch));
    out->size = printer->scratch.size;
    TRY_ALLOC(out->data = arena_copy(&printer->arena, text, out->size));
    buffer_clear(&printer->scratch);
    return NULL;
}

static pk_error *lay_out(struct printer *printer, struct schema_fields fields,
                         const struct field_key *keys, struct field_layout **out)
{
    TRY_ALLOC(*out = ARENA_NEW(&printer->arena, struct field_layout, fields.count + 1));
    for (size_t i = 0; i < fields.count; i++) {
        const struct schema_field *field = &fields.items[i];
        struct field_layout *layout = &(*out)[i];
        printer->format->describe_field(&printer->scratch, bytes_of_string(keys[i].name));
        TRY(printer_keep(printer, &layout->prefix));
        layout->has_labels = field->map != NULL;
        if (field->in != IN_STRUCT)
            continue;
        TRY(lay_out(printer, field->members, keys[i].members, &layout->members));
        for (size_t j = 0; j < field->members.count; j++)
            layout->has_labels |= layout->members[j].has_labels;
    }
    return NULL;
}

void printer_append_time(struct printer *printer, int64_t time)
{
    uint64_t fraction = (uint64_t)time - (uint64_t)printer->second;
    if (UNLIKELY(fraction >= NS_PER_SECOND || time < printer->second)) {
        fraction = (uint64_t)((time % NS_PER_SECOND + NS_PER_SECOND) % NS_PER_SECOND);
        if (__builtin_sub_overflow(time, (int64_t)fraction, &printer->second))
            printer->second = INT64_MAX;
        timestamp_format(time, printer->date);
    }
    uint8_t *to = buffer_reserve(&printer->out, TIMESTAMP_TEXT_SIZE);
    if (!to)
        return;
    memcpy(to, printer->date, DATE_SIZE);
    to = store_nine_digits(to + DATE_SIZE, (uint32_t)fraction);
    *to++ = 'Z';
    buffer_commit(&printer->out, to);
}

void printer_append_thread(struct printer *printer, const struct event *event)
{
    struct thread_slot *slot = &printer->threads[event->tid % THREAD_SLOTS];
    const char *names = (const char *)slot->names.data;
    if (UNLIKELY(slot->tid != event->tid || slot->pid != event->pid || !names ||
                 strcmp(names, event->process_name) != 0 ||
                 strcmp(names + slot->thread_name_at, event->thread_name) != 0)) {
        slot->pid = event->pid;
        slot->tid = event->tid;
        slot->thread_name_at = strlen(event->process_name) + 1;
        buffer_clear(&slot->names);
        buffer_append(&slot->names, event->process_name, slot->thread_name_at);
        buffer_append(&slot->names, event->thread_name, strlen(event->thread_name) + 1);
        buffer_clear(&slot->text);
        printer->format->describe_thread(&slot->text, event);
        printer->out.failed |= slot->names.failed || slot->text.failed;
    }
    append_bytes(&printer->out, buffer_bytes(&slot->text));
}

void append_guid(struct buffer *out, const struct pikes_guid *guid)
{
    char text[GUID_TEXT_SIZE];
    buffer_append(out, guid_format(guid, text), GUID_TEXT_SIZE - 1);
}

static NOINLINE pk_error *add_layout(struct printer *printer, const struct event_type *type)
{
    TRY_ALLOC(ARRAY_RESERVE(&printer->layouts, (size_t)type->index + 1));
    struct layout *layout = ARENA_NEW(&printer->arena, struct layout, 1);
    TRY_ALLOC(layout && describe_type(type, &printer->arena, &layout->names));
    TRY(message_of_type(type, &printer->arena, &layout->message));
    AUTO_ARENA struct arena names = {0};
    const struct field_key *keys = describe_fields(event_type_fields(type), &names);
    TRY_ALLOC(keys);
    TRY(lay_out(printer, event_type_fields(type), keys, &layout->fields));
    TRY(printer->format->prepare(printer, type, layout));
    printer->layouts.items[type->index] = layout;
    return NULL;
}

pk_error *printer_layout(struct printer *printer, const struct event_type *type,
                         const struct layout **out)
{
    if (UNLIKELY(type->index >= printer->layouts.capacity || !printer->layouts.items[type->index]))
        TRY(add_layout(printer, type));
    *out = printer->layouts.items[type->index];
    return NULL;
}

pk_error *printer_write(struct printer *printer, const struct event *event)
{
    const struct layout *layout;
    TRY(printer_layout(printer, event->type, &layout));
    TRY(decode_event(event, &printer->decoded));
    printer->format->write(printer, layout, event);
    return printer->out.size < FLUSH_SIZE ? buffer_check(&printer->out) : printer_flush(printer);
}

pk_error *printer_flush(struct printer *printer)
{
    struct bytes text = buffer_bytes(&printer->out);
    TRY(buffer_check(&printer->out));
    buffer_clear(&printer->out);
    return file_write_all(printer->options.fd, printer->options.name, text);
}

pk_error *printer_finish(struct printer *printer)
{
    buffer_append_string(&printer->out, printer->format->footer);
    return printer_flush(printer);
}
