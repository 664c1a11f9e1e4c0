/* Decodes text files with iconv, and splits them into lines. */
#include "base/text_file.h"

#include "base/text.h"
#include "base/utf8.h"

#include <errno.h>
#include <iconv.h>

const char *text_marked_encoding(struct bytes file)
{
    if (file.size >= 4 && load_u32(file.data) == 0xfeff)
        return "UTF-32LE";
    if (file.size >= 4 && load_u32(file.data) == 0xfffe0000)
        return "UTF-32BE";
    uint16_t mark = file.size >= 2 ? load_u16(file.data) : 0;
    return mark == 0xfeff ? "UTF-16LE" : mark == 0xfffe ? "UTF-16BE" : NULL;
}

int text_convert(struct bytes *text, const char *from, const char *to, struct buffer *out)
{
    size_t room = UTF8_MAX * (text->size + 4);
    char *read = (char *)text->data, *written = (char *)buffer_reserve(out, room);
    if (!written)
        return ENOMEM;
    iconv_t converter = iconv_open(to, from);
    if (converter == (iconv_t)-1)
        return errno == EINVAL ? ENOTSUP : errno;
    int errnum = iconv(converter, &read, &text->size, &written, &room) == (size_t)-1 ? errno : 0;
    iconv_close(converter);
    text->data = (const uint8_t *)read;
    buffer_commit(out, written);
    return errnum;
}

/* Returns the number of the last line. */
static uint32_t normalize(struct buffer *text)
{
    const size_t mark_size = strlen(BYTE_ORDER_MARK);
    size_t from = 0, to = 0;
    uint32_t line = 1;
    while (text->size - from >= mark_size && !memcmp(text->data + from, BYTE_ORDER_MARK, mark_size))
        from += mark_size;
    while (text->size > from &&
           (!text->data[text->size - 1] || text->data[text->size - 1] == '\x1a'))
        text->size--;
    for (; from < text->size; from++) {
        uint8_t byte = text->data[from];
        if (byte == '\r' && from + 1 < text->size && text->data[from + 1] == '\n')
            continue;
        text->data[to] = byte == '\r' ? '\n' : byte;
        line += text->data[to++] == '\n';
    }
    text->size = to;
    return line;
}

pk_error *text_decode(struct bytes file, const char *wide, struct buffer *out, uint32_t *line)
{
    int errnum = wide ? text_convert(&file, wide, "UTF-8", out) : 0;
    if (!wide)
        buffer_append(out, file.data, file.size);
    *line = normalize(out);
    TRY(buffer_check(out));
    if (errnum == EILSEQ || errnum == EINVAL)
        return error_new("the file cannot be read as %s: a character is broken", wide);
    return errnum ? error_errno(errnum, "the file cannot be read as %s", wide) : NULL;
}

static size_t blank_size(const char *at)
{
    static const char *const blanks[] = {" ",      "\t",     "\f",     "\x1a",         "\u00a0",
                                         "\u200b", "\u202f", "\u3000", BYTE_ORDER_MARK};
    for (size_t i = 0; i < COUNT_OF(blanks); i++) {
        if (*at == *blanks[i] && starts_with(at, blanks[i]))
            return strlen(blanks[i]);
    }
    return 0;
}

char *text_trim(char *text)
{
    while (blank_size(text))
        text += blank_size(text);
    char *end = text;
    for (char *at = text; *at;) {
        size_t size = blank_size(at);
        at += size ? size : 1;
        end = size ? end : at;
    }
    *end = 0;
    return text;
}

static pk_error *read_each(struct buffer *text, line_reader *read, void *context, uint32_t *number)
{
    buffer_append_byte(text, '\n');
    TRY(buffer_check(text));
    *number = 1;
    for (size_t start = 0, end; start < text->size; start = end + 1, ++*number) {
        char *line = (char *)text->data + start;
        end = start + (size_t)((char *)rawmemchr(line, '\n') - line);
        text->data[end] = 0;
        if (strlen(line) != end - start)
            return error_new("%s", NUL_IN_TEXT);
        if (!utf8_is_valid(bytes_of_string(line)))
            return error_new("the line is not UTF-8; save the file as UTF-8 or UTF-16");
        line = text_trim(line);
        if (*line)
            TRY(read(context, line, *number));
    }
    return NULL;
}

pk_error *text_read_lines(const char *name, struct bytes file, line_reader *read, void *context)
{
    AUTO_BUFFER struct buffer text = {0};
    uint32_t number;
    pk_error *error = text_decode(file, text_marked_encoding(file), &text, &number);
    if (!error)
        error = read_each(&text, read, context, &number);
    /* The file is at fault, and not the command line. */
    if (error && error->kind == ERROR_KIND_USAGE)
        error->kind = ERROR_KIND_FAILED;
    return error_prefix(error, "%s:%u", name, number);
}
