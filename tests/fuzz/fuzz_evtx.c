/* The input is an event log, or its chunks alone. */
#include "target.h"

#include "schema/decode.h"
#include "trace/reader.h"

#include <libxml/parser.h>

static void check_xml(const struct windows_entry *entry)
{
    AUTO_BUFFER struct buffer xml = {0};
    buffer_append_string(&xml, "<Event>");
    entry->append_xml(entry, &xml);
    buffer_append_string(&xml, "</Event>");
    xmlDoc *document = xmlReadMemory((const char *)xml.data, (int)xml.size, NULL, "UTF-8",
                                     XML_PARSE_HUGE | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
    REQUIRE(document);
    xmlFreeDoc(document);
}

/* Whatever the bytes are, events come in order, fit their schemas and make well-formed XML. */
static void check_events(struct bytes content)
{
    AUTO_DECODED struct decoded decoded = {0};
    const char *path = fuzz_file(content);
    struct reader *reader = NULL;
    const struct event *event;
    pk_error *error = reader_create(&(struct reader_options){&path, 1}, &reader);
    for (int64_t last = INT64_MIN; !error && !(error = reader_next(reader, &event)) && event;
         last = event->time) {
        if (!event->entry || !event->entry->append_xml)
            break;
        REQUIRE(event->time >= last && !decode_event(event, &decoded) && decoded.fits);
        check_xml(event->entry);
    }
    error_destroy(error);
    reader_destroy(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_read_trace(bytes_of(data, size));
    check_events(bytes_of(data, size));
    return 0;
}
