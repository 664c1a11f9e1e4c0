/* Prints what older Windows code gets from messages, dates, paths and functions found by name. */
#include <basetsd.h>
#include <windows.h>

#include <Ws2ipdef.h>
#include <strsafe.h>
#include <tchar.h>
#include <winapifamily.h>

#if !WINAPI_FAMILY_PARTITION(WINAPI_PARTITION_DESKTOP)
#error every program is a desktop program
#endif

static void print_message(__in DWORD flags, __in_opt LPCWSTR message, ...)
{
    va_list arguments;
    va_start(arguments, message);
    LPWSTR text = NULL;
    DWORD count = FormatMessageW(flags | FORMAT_MESSAGE_ALLOCATE_BUFFER, message,
                                 ERROR_ACCESS_DENIED, 0, (LPWSTR)&text, 0, &arguments);
    va_end(arguments);
    wprintf(L"[%s] %u\n", text, count ? count : GetLastError());
    LocalFree(text);
}

static void print_messages(void)
{
    print_message(FORMAT_MESSAGE_FROM_STRING, L"%2 é %1!04x! %3!*.*S!%t%%%!%0 not this", 255,
                  L"two", 4, 2, "narrow");
    print_message(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_MAX_WIDTH_MASK, NULL);
    print_message(FORMAT_MESSAGE_FROM_STRING | FORMAT_MESSAGE_IGNORE_INSERTS, L"%1!d!");
    print_message(FORMAT_MESSAGE_FROM_STRING, L"%1!d");
    const DWORD_PTR values[] = {(DWORD_PTR) "a", 3};
    const DWORD flags = FORMAT_MESSAGE_FROM_STRING | FORMAT_MESSAGE_ARGUMENT_ARRAY;
    char text[4];
    DWORD count = FormatMessageA(flags, "%2!d!%1%1", 0, 0, text, 4, (va_list *)values);
    printf("%s %u|", text, count);
    count = FormatMessageA(flags, "%2!d!%1%1", 0, 0, text, 3, (va_list *)values);
    printf("%u %u\n", count, GetLastError());
}

static void print_dates(void)
{
    SYSTEMTIME time = {2009, 7, 0, 4, 15, 6, 9, 0};
    WCHAR date[40], clock[40];
    int count =
        GetDateFormatW(LOCALE_USER_DEFAULT, 0, &time, L"yyyy'-'MM'-'dd ddd MMMM 'd''d'", date, 40);
    GetTimeFormatW(LOCALE_USER_DEFAULT, 0, &time, NULL, clock, 40);
    wprintf(L"%s %d|%s|%d", date, count, clock, GetTimeFormatA(0, 0, &time, "HH':'mm", NULL, 0));
    time.wMonth = 13;
    wprintf(L" %d\n", GetDateFormatW(0, 0, &time, NULL, date, 40));
}

static void print_texts(void)
{
    TCHAR text[16];
    _tprintf(_T("%s|"), _tfullpath(text, _T("/a/./b//../c"), 16));
    _tprintf(_T("%d|"), _tfullpath(text, _T("/a/b"), 4) == NULL);
    _tprintf(_T("%d "), _tcsncpy_s(text, 16, _T("abcdef"), 2));
    _tprintf(_T("%s|"), text);
    char *whole = _fullpath(NULL, "x/../y", 0);
    WCHAR wide[8], *end;
    size_t left;
    StringCbPrintfExW(wide, sizeof wide, &end, &left, 0, L"%d", 123);
    printf("%s|%d %d\n", whole, (int)(end - wide), (int)(left / sizeof *wide));
    free(whole);
}

static void print_functions(void)
{
    HMODULE tdh = LoadLibraryW(L"TDH.dll"), ntdll = LoadLibraryA("ntdll");
    typedef PSTR (*Format)(const IN6_ADDR *, PSTR);
    const IN6_ADDR address = {{{0}}};
    char text[46];
    ((Format)GetProcAddress(ntdll, "RtlIpv6AddressToStringA"))(&address, text);
    printf("%s %d %d %d %d\n", text, !!GetProcAddress(tdh, "TdhFormatProperty"),
           !!GetProcAddress(LoadLibraryA("advapi32.dll"), "EventRegister"),
           !!GetProcAddress(tdh, "TdhNoSuch"), !!LoadLibraryA("user32.dll"));
}

int main(void)
{
    print_messages();
    print_dates();
    print_texts();
    print_functions();
    return 0;
}
