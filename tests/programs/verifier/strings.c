/*
 * Calls of the C library that each go one character beyond a block, or with "fixed" just up to its
 * end. It prints each function's name, and whether it would read or write there.
 */
#define _GNU_SOURCE
#include "planted.h"

#include <strings.h>
#include <wchar.h>

static volatile long sink;

/* Digits, with a terminator only if the program is fixed. */
static APART char *digits(void)
{
    char *block = memset(opaque(malloc(6)), '1', 6);
    block[5] = is_fixed ? '\0' : '1';
    return opaque(block);
}

static APART wchar_t *wide_digits(void)
{
    wchar_t *block = wmemset((wchar_t *)(void *)opaque(malloc(6 * sizeof *block)), L'1', 6);
    block[5] = is_fixed ? L'\0' : L'1';
    return block;
}

#define CALL(name, access, call) (puts(name " " access), sink = (long)(call))

static void on_bytes(void)
{
    /* With the terminator, these are as long as `size`. */
    const char *text = opaque(&"1111111"[1 + is_fixed]), *longer = opaque("111111111");
    size_t size = strlen(text) + 1;
    char room[64] = "", *rest;
    FILE *null = fopen("/dev/null", "w");
    CALL("memcpy", "read", memcpy(room, digits(), size));
    CALL("memcpy", "write", memcpy(digits(), text, size));
    CALL("memmove", "read", memmove(opaque(room), digits(), size));
    CALL("mempcpy", "write", mempcpy(digits(), text, size));
    CALL("memset", "write", memset(digits(), 0, size));
    CALL("memcmp", "read", memcmp(digits(), longer, size));
    CALL("memchr", "read", memchr(digits(), 0, size + 100));
    CALL("memrchr", "read", memrchr(digits(), 'x', size));
    CALL("memmem", "read", memmem(digits(), size, "xy", 2));
    CALL("memccpy", "write", memccpy(digits(), text, 0, size + 100));
    CALL("strlen", "read", strlen(digits()));
    CALL("strnlen", "read", strnlen(digits(), size + 100));
    CALL("strcpy", "read", strcpy(room, digits()));
    CALL("strcpy", "write", strcpy(digits(), text));
    CALL("stpcpy", "write", stpcpy(digits(), text));
    CALL("strncpy", "write", strncpy(digits(), opaque("1"), size));
    CALL("strncpy", "read", strncpy(room, digits(), size + 10));
    CALL("strcat", "write", strcat(opaque(calloc(6, 1)), text));
    CALL("strncat", "write", strncat(opaque(calloc(6, 1)), longer, size - 1));
    CALL("strcmp", "read", strcmp(digits(), longer));
    CALL("strncmp", "read", strncmp(longer, digits(), size + 100));
    CALL("strcasecmp", "read", strcasecmp(digits(), longer));
    CALL("strcoll", "read", strcoll(digits(), longer));
    CALL("strchr", "read", strchr(digits(), 'x'));
    CALL("strrchr", "read", strrchr(digits(), '1'));
    CALL("strstr", "read", strstr(digits(), "xy"));
    CALL("strspn", "read", strspn(digits(), "12"));
    CALL("strcspn", "read", strcspn(digits(), "xy"));
    CALL("strpbrk", "read", strpbrk(digits(), "xy"));
    CALL("strtok_r", "read", strtok_r(digits(), "xy", &rest));
    CALL("strdup", "read", strdup(digits()));
    CALL("strndup", "read", strndup(digits(), size + 100));
    CALL("strtol", "read", strtol(digits(), NULL, 10));
    CALL("strtod", "read", strtod(digits(), &rest));
    CALL("sscanf", "read", sscanf(digits(), "%c", room));
    CALL("sprintf", "write", sprintf(digits(), "%s%d", text + 1, 1));
    CALL("snprintf", "write", snprintf(digits(), size, "%s%d", longer, 1));
    CALL("snprintf", "read",
         snprintf(room, size, "%%%5.2f%Lg%*ld%.*s", 1.0, 2.0L, 3, 4L, (int)size, digits()));
    CALL("fprintf", "read", fprintf(null, "%zu %s", size, digits()));
    CALL("fputs", "read", fputs(digits(), null));
    CALL("fwrite", "read", fwrite(digits(), 1, size, null));
}

static void on_wide(void)
{
    size_t size = (size_t)(7 - is_fixed);
    wchar_t room[64];
    CALL("wmemcpy", "read", wmemcpy(room, wide_digits(), size));
    CALL("wmemchr", "read", wmemchr(wide_digits(), 0, size + 100));
    CALL("wcslen", "read", wcslen(wide_digits()));
    CALL("wcscpy", "write", wcscpy(wide_digits(), &L"111111"[is_fixed]));
    CALL("wcsncmp", "read", wcsncmp(wide_digits(), L"111111111", size + 100));
    CALL("wcstol", "read", wcstol(wide_digits(), NULL, 10));
}

/* None of these needs a terminator, or as many bytes as it is told of. */
static void stop_early(void)
{
    char *open = memcpy(opaque(malloc(3)), "1,c", 3), room[8];
    size_t many = strlen(opaque("1234567"));
    sink = (long)memchr(open, 'c', many) + (long)strnlen(open, many - 4) + (long)strchr(open, ',');
    sink = strncmp(open, opaque("1,x"), many) + strncmp(open, opaque("1,cd"), many - 4);
    sink = (long)strncpy(room, open, many - 4) + strtol(open, NULL, 10) + (long)strspn(open, "1,");
    sink = snprintf(room, sizeof room, "%.3s", open) + snprintf(open, many, "%d", (int)many);
    sink = (long)memcpy(open + 3, room, many - 7) + memcmp(open + 3, room, many - 7);
    free(open);
}

static int past(void)
{
    on_bytes();
    on_wide();
    stop_early();
    return 0;
}

static int before(void)
{
    char room[8];
    sink = (long)memcpy(opaque(room), digits() - !is_fixed, strlen(opaque("123")));
    return 0;
}

static int freed(void)
{
    char *block = digits();
    if (!is_fixed)
        free(opaque(block));
    sink = (long)memchr(block, 'x', strlen(opaque("123")));
    return 0;
}

int main(int count, char **words)
{
    static const struct planted cases[] = {
        {"past", "overrun", past},
        {"before", "underrun", before},
        {"freed", "use-after-free", freed},
        {NULL, NULL, NULL},
    };
    return run_planted(cases, count, words);
}
