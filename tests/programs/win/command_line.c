/* Splits its own command line, or else each line of its input. A word ends in 1, a list in 2. */
#include <windows.h>

#include <shellapi.h>

static void print_words(LPCWSTR line)
{
    int count;
    LPWSTR *words = CommandLineToArgvW(line, &count);
    for (int i = 0; i < count; i++)
        wprintf(L"%s\1", words[i]);
    wprintf(words[count] ? L"unended" : L"\2");
    GlobalFree(words);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        print_words(GetCommandLineW());
    char line[256];
    while (argc == 1 && fgets(line, sizeof line, stdin)) {
        WCHAR wide[256];
        line[strcspn(line, "\n")] = 0;
        MultiByteToWideChar(CP_UTF8, 0, line, -1, wide, 256);
        print_words(wide);
    }
    return 0;
}
