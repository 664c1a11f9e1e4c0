/* The names inside a cabinet are never used. The format limits a file to 2 GB. */
#include "symbols/windows/cabinet.h"

#include <mspack.h>

pk_error *cabinet_expand(const char *path, const char *origin, const char *to)
{
    struct mscab_decompressor *expander = mspack_create_cab_decompressor(NULL);
    TRY_ALLOC(expander);
    struct mscabd_cabinet *cabinet = expander->open(expander, path);
    int code =
        cabinet ? expander->extract(expander, cabinet->files, to) : expander->last_error(expander);
    if (cabinet)
        expander->close(expander, cabinet);
    mspack_destroy_cab_decompressor(expander);
    TRY_ALLOC(code != MSPACK_ERR_NOMEMORY);
    if (code == MSPACK_ERR_WRITE || code == MSPACK_ERR_OPEN)
        return error_new("%s: it cannot be %s", origin,
                         cabinet ? "expanded onto the disk" : "read");
    if (code || !cabinet)
        return error_new("%s: it is not a cabinet, or is damaged", origin);
    return NULL;
}
