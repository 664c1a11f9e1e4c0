/* Joins the process's arguments into one command line, and splits one, by Windows' rules. */
#include "base/file.h"
#include "win/compat/last_error.h"
#include "win/compat/wide.h"

#include <pikes/win/shellapi.h>

#include <pthread.h>

/* These last as long as the process. */
static struct buffer narrow_line;
static wchar_t *wide_line;

/* Backslashes are special only before a quote. The program's name has no escapes at all. */
static void append_word(struct buffer *out, const char *word, bool is_program)
{
    if (*word && !strpbrk(word, " \t\n\v\"")) {
        buffer_append_string(out, word);
        return;
    }
    buffer_append_byte(out, '"');
    for (size_t slashes = 0;; word++) {
        for (size_t i = 0; !is_program && (!*word || *word == '"') && i < slashes + !!*word; i++)
            buffer_append_byte(out, '\\');
        if (!*word)
            break;
        if (!is_program || *word != '"')
            buffer_append_byte(out, (uint8_t)*word);
        slashes = *word == '\\' ? slashes + 1 : 0;
    }
    buffer_append_byte(out, '"');
}

static void join_arguments(void)
{
    AUTO_BUFFER struct buffer words = {0};
    error_destroy(file_read("/proc/self/cmdline", INT_MAX, &words));
    const char *first = buffer_string(&words);
    for (const char *word = first; !words.failed && word < first + words.size;
         word += strlen(word) + 1) {
        buffer_append_string(&narrow_line, word == first ? "" : " ");
        append_word(&narrow_line, word, word == first);
    }
    wide_line = wide_copy_of(buffer_string(&narrow_line));
}

static pthread_once_t is_joined = PTHREAD_ONCE_INIT;

LPSTR GetCommandLineA(void)
{
    pthread_once(&is_joined, join_arguments);
    return narrow_line.failed ? NULL : (LPSTR)narrow_line.data;
}

LPWSTR GetCommandLineW(void)
{
    pthread_once(&is_joined, join_arguments);
    return wide_line;
}

/* These two copy a word without its terminator, and return what follows it. */
static const WCHAR *take_program(const WCHAR *at, WCHAR **to)
{
    bool is_quoted = *at == L'"';
    size_t length = wcscspn(at += is_quoted, is_quoted ? L"\"" : L" \t");
    *to = wmemcpy(*to, at, length) + length;
    return at + length + (is_quoted && at[length]);
}

static const WCHAR *take_word(const WCHAR *at, WCHAR **to)
{
    for (bool is_quoted = false; *at && (is_quoted || (*at != L' ' && *at != L'\t'));) {
        size_t slashes = wcsspn(at, L"\\");
        if (at[slashes] != L'"') {
            size_t length = MAX(slashes, 1);
            *to = wmemcpy(*to, at, length) + length;
            at += length;
            continue;
        }
        *to = wmemset(*to, L'\\', slashes / 2) + slashes / 2;
        at += slashes + 1;
        bool is_escaped = slashes % 2;
        /* Inside quotes, two stand for one, and also end the quoted part. */
        bool is_doubled = !is_escaped && is_quoted && *at == L'"';
        if (is_escaped || is_doubled)
            *(*to)++ = L'"';
        at += is_doubled;
        is_quoted ^= !is_escaped;
    }
    return at;
}

static LPWSTR *split(const WCHAR *at, int *count, bool is_one_word)
{
    size_t length = wcslen(at), most = length / 2 + 3;
    LPWSTR *words = calloc(1, most * sizeof *words + (length + 2) * sizeof *at);
    if (!words) {
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
        return NULL;
    }
    WCHAR *to = words[0] = (WCHAR *)(words + most);
    at = is_one_word ? wcscpy(to, at) + length : take_program(at, &to);
    for (*count = 1; *(at += wcsspn(at, L" \t")); at = take_word(at, &to))
        words[(*count)++] = ++to;
    return words;
}

LPWSTR *CommandLineToArgvW(LPCWSTR CommandLine, int *Count)
{
    if (!CommandLine || !Count) {
        SetLastError(ERROR_INVALID_PARAMETER);
        return NULL;
    }
    if (*CommandLine)
        return split(CommandLine, Count, false);
    /* An empty line stands for the program's own path. */
    char path[PATH_MAX] = "";
    WCHAR wide[PATH_MAX] = L"";
    if (realpath("/proc/self/exe", path))
        wide_from_utf8(wide, COUNT_OF(wide) - 1, bytes_of_string(path));
    return split(wide, Count, true);
}
