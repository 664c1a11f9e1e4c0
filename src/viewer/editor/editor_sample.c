/* Writes a sample event through libpikes, as a program built from the manifest would. */
#include "viewer/editor/editor.h"

#include "schema/compiled.h"
#include "schema/edit/preview.h"

#include <pikes/provider.h>

static pk_error *write_once(const struct pikes_provider *provider, const struct schema_event *event,
                            struct buffer *payload)
{
    struct pikes_event kind = {.descriptor = event->descriptor};
    if (!pikes_event_enabled(provider, &kind.descriptor))
        return error_usage("nothing is watching this event");
    struct pikes_write write;
    for (unsigned char *to = pikes_write_begin(&write, provider, &kind, payload->size); to;
         to = pikes_write_next(&write))
        memcpy(to, buffer_string(payload), payload->size);
    return write.status ? error_errno(write.status, "cannot write the sample") : NULL;
}

pk_error *editor_write_sample(const struct draft *draft, const struct xml_element *item)
{
    const struct schema_provider *schema = review_provider(&draft->review, item);
    const struct schema_event *event = review_event(&draft->review, item);
    if (!event || draft->review.manifest.error_count)
        return error_usage("a sample needs an event, in a manifest with no errors");
    AUTO_BUFFER struct buffer compiled = {0}, payload = {0};
    TRY(compiled_schema_write(schema, &compiled));
    TRY(preview_payload(event, &payload));
    const struct pikes_provider_options options = {
        sizeof options, schema->name,  &schema->guid,
        compiled.data,  compiled.size, SAMPLE_WCHAR_SIZE,
    };
    /* Readers see the writing thread's name. */
    pthread_setname_np(pthread_self(), "pikes sample");
    struct pikes_provider provider = PIKES_PROVIDER_INIT;
    int status = pikes_register(&provider, &options);
    if (status)
        return error_errno(status, "cannot register the provider %s", schema->name);
    pk_error *error = write_once(&provider, event, &payload);
    pikes_unregister(&provider);
    return error;
}
