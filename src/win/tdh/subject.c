/* In order: the record's trace, the metadata that the record carries, and the manifests. */
#include "win/tdh/subject.h"

#include "schema/tracelogging.h"
#include "win/tdh/messages.h"

void subject_deinit(struct subject *subject)
{
    decoded_deinit(&subject->decoded);
    arena_deinit(&subject->arena);
}

void type_complete(struct event_type *type)
{
    bool is_classic = type->form == EVENT_FORM_CLASSIC;
    if (type->schema || (type->form != EVENT_FORM_MANIFEST && !is_classic))
        return;
    const struct schema_provider *provider = library_provider(&type->provider_guid);
    if (!provider)
        return;
    type->schema = schema_find_event(provider, type->descriptor.id, type->descriptor.version);
    if (!type->schema && is_classic)
        type->schema = schema_find_event(provider, type->descriptor.id, SCHEMA_OTHER_VERSIONS);
    type->provider = provider;
    type->provider_name = provider->name ? provider->name : "";
}

/* What follows the 16-bit size that metadata and traits start with. */
static struct bytes sized_item(const EVENT_RECORD *record, USHORT type)
{
    for (size_t i = 0; record->ExtendedData && i < record->ExtendedDataCount; i++) {
        const EVENT_HEADER_EXTENDED_DATA_ITEM *item = &record->ExtendedData[i];
        const uint8_t *data = (const uint8_t *)(uintptr_t)item->DataPtr;
        if (item->ExtType == type && item->DataSize > 2 && load_u16(data) > 2)
            return bytes_of(data + 2, MIN(load_u16(data), item->DataSize) - 2U);
    }
    return bytes_of("", 0);
}

/* For a record that was made by hand, or whose trace is closed. */
static ULONG describe_record(struct subject *subject, const EVENT_RECORD *record)
{
    const EVENT_HEADER *header = &record->EventHeader;
    struct event_type *type = &subject->type;
    struct bytes traits = sized_item(record, EVENT_HEADER_EXT_TYPE_PROV_TRAITS);
    struct bytes metadata = sized_item(record, EVENT_HEADER_EXT_TYPE_EVENT_SCHEMA_TL);
    memcpy(&type->provider_guid, &header->ProviderId, sizeof type->provider_guid);
    memcpy(&type->descriptor, &header->EventDescriptor, sizeof type->descriptor);
    type->pointer_size = sizeof(void *);
    type->provider_name = arena_copy(&subject->arena, traits.data, traits.size);
    if (!type->provider_name)
        return ERROR_NOT_ENOUGH_MEMORY;
    if (header->Flags & EVENT_HEADER_FLAG_TRACE_MESSAGE) {
        type->form = EVENT_FORM_WPP;
    } else if (header->Flags & EVENT_HEADER_FLAG_CLASSIC_HEADER) {
        type->form = EVENT_FORM_CLASSIC;
        type->descriptor.id = type->descriptor.opcode;
    }
    if (!metadata.size || type->form != EVENT_FORM_MANIFEST)
        return ERROR_SUCCESS;
    type->form = EVENT_FORM_TRACELOGGING;
    struct cursor in = cursor_over(metadata, "event metadata", 0);
    return result_of(tracelogging_read(&in, &type->descriptor, &subject->arena, &type->schema),
                     ERROR_NOT_FOUND);
}

static ULONG set_widths(struct event_type *type, const EVENT_HEADER *header, ULONG context_count,
                        const TDH_CONTEXT *contexts)
{
    type->wchar_size = header->HeaderType & HEADER_UTF16 ? 2 : sizeof(WCHAR);
    for (size_t i = 0; i < context_count; i++) {
        if (contexts[i].ParameterType != TDH_CONTEXT_POINTERSIZE)
            continue;
        if (contexts[i].ParameterValue != 4 && contexts[i].ParameterValue != 8)
            return ERROR_INVALID_PARAMETER;
        type->pointer_size = (uint8_t)contexts[i].ParameterValue;
    }
    if (header->Flags & (EVENT_HEADER_FLAG_32_BIT_HEADER | EVENT_HEADER_FLAG_64_BIT_HEADER))
        type->pointer_size = header->Flags & EVENT_HEADER_FLAG_32_BIT_HEADER ? 4 : 8;
    return ERROR_SUCCESS;
}

ULONG subject_find(struct subject *subject, const EVENT_RECORD *record, ULONG context_count,
                   const TDH_CONTEXT *contexts)
{
    if (!record || (context_count && !contexts) || (record->UserDataLength && !record->UserData))
        return ERROR_INVALID_PARAMETER;
    const struct event_type *known = library_type(&record->EventHeader);
    if (known)
        subject->type = *known;
    else
        TRY_RESULT(describe_record(subject, record));
    TRY_RESULT(set_widths(&subject->type, &record->EventHeader, context_count, contexts));
    type_complete(&subject->type);
    subject->payload = bytes_of(record->UserData, record->UserDataLength);
    if (subject->type.form == EVENT_FORM_WPP)
        TRY_RESULT(subject_format_message(subject, record, context_count, contexts));
    return subject->type.schema ? ERROR_SUCCESS : ERROR_NOT_FOUND;
}

ULONG subject_decode(struct subject *subject)
{
    struct event event = {.type = &subject->type, .payload = subject->payload};
    return result_of(decode_event_as_stored(&event, &subject->decoded), ERROR_NOT_ENOUGH_MEMORY);
}
