/* TdhLoadManifest and its relatives. A file is known by its real path, and memory by its address.
 */
#include "base/cleanup.h"
#include "schema/manifest.h"
#include "schema/manifest_set.h"
#include "win/common/text.h"
#include "win/tdh/library.h"

/* A manifest with errors still decodes, as those taken from Windows binaries must. */
static ULONG keep(struct bytes key, struct manifest_set *set, const struct manifest *manifest,
                  pk_error *error)
{
    ULONG result = result_of(error, ERROR_XML_PARSE_ERROR);
    if (!result && !manifest->provider_count)
        result = ERROR_XML_PARSE_ERROR;
    for (size_t i = 0; !result && i < manifest->provider_count; i++) {
        if (!ARRAY_PUSH(&set->providers, &manifest->providers[i]))
            result = ERROR_NOT_ENOUGH_MEMORY;
    }
    if (!result)
        return library_load(key, set);
    manifest_set_deinit(set);
    return result;
}

/* NULL if memory ran out. */
static char *real_path(PCWSTR path)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *given = caller_text(&text, path, SIZE_MAX, true);
    char *real = realpath(given, NULL);
    return real || text.failed ? real : strdup(given);
}

TDHSTATUS TdhLoadManifest(PCWSTR Manifest)
{
    if (!Manifest)
        return ERROR_INVALID_PARAMETER;
    AUTO_FREE char *path = real_path(Manifest);
    if (!path)
        return ERROR_NOT_ENOUGH_MEMORY;
    struct manifest_set set = {0};
    struct manifest manifest = {0};
    pk_error *error = manifest_load_to_decode(path, &set.arena, &manifest);
    return keep(bytes_of_string(path), &set, &manifest, error);
}

TDHSTATUS TdhUnloadManifest(PCWSTR Manifest)
{
    if (!Manifest)
        return ERROR_INVALID_PARAMETER;
    AUTO_FREE char *path = real_path(Manifest);
    return path ? library_unload(bytes_of_string(path)) : ERROR_NOT_ENOUGH_MEMORY;
}

TDHSTATUS TdhLoadManifestFromMemory(LPCVOID Data, ULONG DataSize)
{
    if (!Data || !DataSize)
        return ERROR_INVALID_PARAMETER;
    struct manifest_set set = {0};
    struct manifest manifest = {0};
    const uintptr_t key[] = {(uintptr_t)Data, DataSize};
    pk_error *error = manifest_parse(bytes_of(Data, DataSize), "memory", &set.arena, &manifest);
    return keep(MAP_KEY(key), &set, &manifest, error);
}

TDHSTATUS TdhUnloadManifestFromMemory(LPCVOID Data, ULONG DataSize)
{
    const uintptr_t key[] = {(uintptr_t)Data, DataSize};
    return Data ? library_unload(MAP_KEY(key)) : ERROR_INVALID_PARAMETER;
}

TDHSTATUS TdhLoadManifestFromBinary(PCWSTR BinaryPath)
{
    return BinaryPath ? ERROR_NOT_SUPPORTED : ERROR_INVALID_PARAMETER;
}
