/* Converts between a manifest's file and the UTF-8 in which it is edited. */
#include "schema/edit/source.h"

#include "base/text_file.h"
#include "base/utf8.h"
#include "schema/manifest.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

static pk_error *convert(struct bytes text, const char *from, const char *to, struct buffer *out)
{
    struct bytes rest = text;
    int errnum = text_convert(&rest, from, to, out);
    TRY(buffer_check(out));
    if (errnum == EILSEQ || errnum == EINVAL)
        return error_new("byte %zu is no character of %s that %s has", text.size - rest.size, from,
                         to);
    return errnum ? error_errno(errnum, "cannot convert %s to %s", from, to) : NULL;
}

/* Leaves `name` as it is if the XML declaration names none. */
static void read_declared(struct bytes file, char name[48])
{
    char head[256] = "";
    memcpy(head, file.data, MIN(file.size, sizeof head - 1));
    const char *start = strstr(head, "<?xml"), *at = start ? strstr(start, "encoding") : NULL;
    if (!at || at > strchrnul(start, '>'))
        return;
    at += strlen("encoding");
    at += strspn(at, " \t\r\n=\"'");
    snprintf(name, 48, "%.*s", (int)strcspn(at, "\"'/"), at);
}

pk_error *source_decode(struct bytes file, struct source_encoding *encoding, struct buffer *out)
{
    if (!file.size)
        return error_new("the file is empty; remove it to start a new manifest");
    AUTO_BUFFER struct buffer back = {0};
    const char *wide = manifest_wide_encoding(file);
    snprintf(encoding->name, sizeof encoding->name, "%s", wide ? wide : "UTF-8");
    if (!wide)
        read_declared(file, encoding->name);
    encoding->is_universal = strncasecmp(encoding->name, "UTF", 3) == 0;
    if (!wide && utf8_is_valid(file)) {
        encoding->name[0] = 0;
        buffer_append(out, file.data, file.size);
        return buffer_check(out);
    }
    if (!wide && encoding->is_universal)
        return error_new("the text is not UTF-8; save the file as UTF-8, or declare its encoding");
    TRY(convert(file, encoding->name, "UTF-8", out));
    TRY(source_encode(buffer_bytes(out), encoding, &back));
    if (!back.data || !bytes_equal(buffer_bytes(&back), file))
        return error_new("saving it as %s would change it; convert it to UTF-8", encoding->name);
    return NULL;
}

pk_error *source_encode(struct bytes text, const struct source_encoding *encoding,
                        struct buffer *out)
{
    if (*encoding->name)
        return convert(text, "UTF-8", encoding->name, out);
    buffer_append(out, text.data, text.size);
    return buffer_check(out);
}
