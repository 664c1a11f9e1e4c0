/* Tells the recorder what could not be checked in this process. */
#include "agent/common/agent.h"

#include <pikes/provider.h>

#include <string.h>

#define METADATA "\0Unobserved\0source\0\002reason\0\002"

static struct pikes_provider provider = PIKES_PROVIDER_INIT;
static struct pikes_event unobserved = {
    .descriptor = {.id = 1}, .metadata = METADATA, .metadata_size = sizeof METADATA - 1};

void pk_agent_unobserved(const char *source, const char *reason)
{
    pikes_register(&provider, &(struct pikes_provider_options){
                                  sizeof(struct pikes_provider_options), "Pikes-Process"});
    size_t source_size = strlen(source) + 1, reason_size = strlen(reason) + 1;
    struct pikes_write write;
    for (unsigned char *to =
             pikes_write_begin(&write, &provider, &unobserved, source_size + reason_size);
         to; to = pikes_write_next(&write))
        memcpy(mempcpy(to, source, source_size), reason, reason_size);
}
