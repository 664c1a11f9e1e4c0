/* Parses perf-PID.map, whose lines are "START SIZE NAME" in hex. */
#include "base/buffer.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/jit/formats.h"

/*
 * A map has no code, but Python's trampolines are all alike. On x86-64 those of these two sizes
 * keep no frame pointer: "[endbr64;] sub $8, %rsp; call *%rcx; add $8, %rsp; ret".
 */
static struct bytes code_of(const char *name, uint64_t size)
{
    static const uint8_t code[] = {0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0x83, 0xec, 0x08,
                                   0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3};
    bool is_known = starts_with(name, "py::") && (size == sizeof code || size == sizeof code - 4);
    return is_known ? bytes_of(code + sizeof code - size, size) : (struct bytes){0};
}

static pk_error *add_line(struct jit_functions *functions, const char *line)
{
    char *size_text, *name;
    uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
    if (name == size_text || (*name != ' ' && *name != '\t'))
        return NULL;
    name += strspn(name, " \t");
    size_t length = MIN(strcspn(name, "\r"), (size_t)FUNCTION_NAME_LIMIT);
    if (!length)
        return NULL;
    TRY_ALLOC(name = arena_copy(&functions->arena, name, length));
    return jit_functions_add(
        functions, (struct jit_function){
                       .start = start, .size = size, .name = name, .code = code_of(name, size)});
}

pk_error *jit_parse_map(struct jit_listing *listing, struct bytes *text)
{
    AUTO_BUFFER struct buffer line = {0};
    for (const uint8_t *end; text->size && (end = memchr(text->data, '\n', text->size));) {
        size_t size = (size_t)(end - text->data);
        buffer_clear(&line);
        buffer_append(&line, text->data, size);
        TRY(buffer_check(&line));
        *text = bytes_of(end + 1, text->size - size - 1);
        TRY(add_line(&listing->functions, buffer_string(&line)));
    }
    return NULL;
}
