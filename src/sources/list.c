/* The list of probes. Each kind is defined in its own file, probe_NAME.c. */
#include "sources/source.h"

const struct probe_kind *const probe_kinds[] = {
    &probe_cpu, &probe_heap, &probe_refs, &probe_verifier, NULL,
};

pk_error *probes_create(const struct arguments *arguments, probe_list *out)
{
    for (const struct probe_kind *const *kind = probe_kinds; *kind; kind++) {
        struct probe *probe = NULL;
        TRY_ALLOC(ARRAY_RESERVE(out, out->count + 1));
        TRY((*kind)->create(arguments, &probe));
        if (probe)
            out->items[out->count++] = probe;
    }
    return NULL;
}
