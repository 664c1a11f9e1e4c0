/* Which modules and log entries a query asks for. */
#include "sources/verifier/output/verifier.h"

enum {
    DEFAULT_RECORDS = 4 /* of faults and of level changes */
};

enum verifier_section section_of_log(enum pk_log log)
{
    static const enum verifier_section sections[PK_LOGS] = {
        SECTION_FAULTS,  SECTION_LEVELS, SECTION_HANGS,
        SECTION_PENDING, SECTION_POOL,   SECTION_REQUESTS,
    };
    return sections[log];
}

static bool is_about(const struct pk_log_event *entry, enum pk_log log, uint64_t address)
{
    return entry->address == address ||
           (log == PK_LOG_POOL && address - entry->address < entry->size);
}

const struct verified_entry *query_next_entry(const struct verifier_query *query,
                                              const struct verified_process *process,
                                              enum pk_log log, struct log_cursor *cursor)
{
    uint64_t most = query->has_count                               ? query->count
                    : log == PK_LOG_FAULTS || log == PK_LOG_LEVELS ? DEFAULT_RECORDS
                                                                   : UINT64_MAX;
    while (cursor->shown < most && cursor->position < process->logs[log].count) {
        const struct verified_entry *entry = &process->logs[log].items[cursor->position++];
        if (!query->has_address || is_about(&entry->fields, log, query->address)) {
            cursor->shown++;
            return entry;
        }
    }
    return NULL;
}

bool query_wants_module(const struct verifier_query *query, const struct pk_module_event *module)
{
    return !query->image || pk_module_matches(query->image, module->path);
}
