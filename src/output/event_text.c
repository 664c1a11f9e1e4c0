/* Spells an event's names, fields and message, with a JSON printer's layouts and buffer. */
#include "output/event_text.h"

#include "output/dump/format.h"

void event_text_deinit(struct event_text *text)
{
    printer_destroy(&text->printer);
}

static pk_error *find_layout(struct event_text *text, const struct event *event,
                             const struct layout **out)
{
    if (!text->printer)
        TRY(printer_create(&(struct printer_options){"jsonl", -1}, &text->printer));
    buffer_clear(&text->printer->out);
    return printer_layout(text->printer, event->type, out);
}

pk_error *event_text_names(struct event_text *text, const struct event *event,
                           const struct type_names **out)
{
    const struct layout *layout;
    TRY(find_layout(text, event, &layout));
    *out = &layout->names;
    return NULL;
}

pk_error *event_text_fields(struct event_text *text, const struct event *event, struct bytes *out)
{
    const struct layout *layout;
    TRY(find_layout(text, event, &layout));
    TRY(decode_event(event, &text->printer->decoded));
    json_append_fields(&text->printer->out, layout, &text->printer->decoded);
    *out = buffer_bytes(&text->printer->out);
    return buffer_check(&text->printer->out);
}

pk_error *event_text_message(struct event_text *text, const struct event *event, struct bytes *out)
{
    const struct layout *layout;
    *out = (struct bytes){0};
    TRY(find_layout(text, event, &layout));
    if (!layout->message)
        return NULL;
    struct buffer *buffer = &text->printer->out;
    TRY(decode_event(event, &text->printer->decoded));
    message_append(buffer, layout->message, &text->printer->decoded);
    *out = bytes_of(buffer_string(buffer), buffer->size);
    return buffer_check(buffer);
}
