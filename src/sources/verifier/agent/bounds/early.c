/* Plain string functions for the time before libc's are found. They call nothing. */
#include "sources/verifier/agent/bounds/bounds.h"

/* Or the compiler would turn these loops into calls of the functions that they stand for. */
typedef volatile unsigned char byte_of_loop;

void *early_memmove(void *to, const void *from, size_t size)
{
    bool is_forward = (uintptr_t)to - (uintptr_t)from >= size;
    for (size_t done = 0; done < size; done++) {
        size_t i = is_forward ? done : size - 1 - done;
        ((byte_of_loop *)to)[i] = ((const unsigned char *)from)[i];
    }
    return to;
}

void *early_memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((byte_of_loop *)to)[i] = (unsigned char)byte;
    return to;
}

static int compare(const byte_of_loop *left, const byte_of_loop *right, size_t most, bool is_text)
{
    for (size_t i = 0; i < most; i++) {
        if (left[i] != right[i] || (is_text && !left[i]))
            return left[i] - right[i];
    }
    return 0;
}

int early_memcmp(const void *left, const void *right, size_t size)
{
    return compare(left, right, size, false);
}

int early_strncmp(const char *left, const char *right, size_t most)
{
    return compare((const void *)left, (const void *)right, most, true);
}

int early_strcmp(const char *left, const char *right)
{
    return early_strncmp(left, right, UNBOUNDED);
}

size_t early_strnlen(const char *text, size_t most)
{
    size_t length = 0;
    while (length < most && ((const byte_of_loop *)text)[length])
        length++;
    return length;
}

size_t early_strlen(const char *text)
{
    return early_strnlen(text, UNBOUNDED);
}

char *early_strchr(const char *text, int byte)
{
    while (*text && *(const byte_of_loop *)text != (unsigned char)byte)
        text++;
    return *text == (char)byte ? (char *)text : NULL;
}

char *early_strstr(const char *text, const char *part)
{
    for (size_t length = early_strlen(part); early_strncmp(text, part, length); text++) {
        if (!*text)
            return NULL;
    }
    return (char *)text;
}
