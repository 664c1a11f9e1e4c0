/* Another code page gives the wrong letters, but leaves all that is ASCII readable. */
#include "base/code_page.h"

#include "base/text.h"
#include "base/text_file.h"
#include "base/utf8.h"

void append_narrow_text(struct buffer *out, struct bytes text)
{
    if (!utf8_is_valid(text) && !bytes_start_with(text, BYTE_ORDER_MARK))
        text_convert(&text, "WINDOWS-1252", "UTF-8", out);
    utf8_append_valid(out, text);
}

void append_narrow_file(struct buffer *out, struct bytes file)
{
    if (text_marked_encoding(file))
        buffer_append(out, file.data, file.size);
    else
        append_narrow_text(out, file);
}
