/* _fullpath works on the text alone: it follows no link, and the file need not exist. */
#include "base/cleanup.h"
#include "win/common/text.h"
#include "win/compat/wide.h"

#include <pikes/win/windows.h>

static void append_parts(struct buffer *out, const char *path)
{
    for (size_t size; *(path += strspn(path, "/")); path += size) {
        size = strcspn(path, "/");
        if (size == 2 && memcmp(path, "..", 2) == 0) {
            while (out->size && out->data[--out->size] != '/')
                continue;
        } else if (size != 1 || *path != '.') {
            buffer_append_byte(out, '/');
            buffer_append(out, path, size);
        }
    }
}

static void *full_path(void *to, const void *given, size_t count, bool is_wide)
{
    AUTO_BUFFER struct buffer text = {0}, whole = {0};
    const char *path = caller_text(&text, given, SIZE_MAX, is_wide);
    AUTO_FREE char *folder = *path == '/' ? strdup("") : getcwd(NULL, 0);
    if (!folder || text.failed)
        return NULL;
    append_parts(&whole, folder);
    append_parts(&whole, path);
    if (!whole.size || (text.size && path[text.size - 1] == '/'))
        buffer_append_byte(&whole, '/');
    size_t needed = text_give(NULL, 0, &whole, is_wide) + 1;
    if (whole.failed || (to && needed > count)) {
        errno = whole.failed ? ENOMEM : ERANGE;
        return NULL;
    }
    if (to || (to = calloc(needed, is_wide ? sizeof(WCHAR) : 1)))
        text_give(to, needed, &whole, is_wide);
    return to;
}

char *_fullpath(char *to, const char *path, size_t count)
{
    return full_path(to, path, count, false);
}

wchar_t *_wfullpath(wchar_t *to, const wchar_t *path, size_t count)
{
    return full_path(to, path, count, true);
}
