/* GetDateFormat and GetTimeFormat. In a picture, a run of one letter stands for one part. */
#include "win/common/text.h"
#include "win/compat/last_error.h"
#include "win/compat/wide.h"

#include <pikes/win/windows.h>

static void append_date_part(struct buffer *out, char letter, int count, const SYSTEMTIME *time)
{
    static const char *const days[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    if (letter == 'y')
        buffer_printf(out, "%0*d", MIN(count, 4), count > 2 ? time->wYear : time->wYear % 100);
    else if (count <= 2)
        buffer_printf(out, "%0*d", count, letter == 'd' ? time->wDay : time->wMonth);
    else
        buffer_printf(out, "%.*s", count == 3 ? 3 : INT_MAX,
                      letter == 'd' ? days[time->wDayOfWeek] : months[time->wMonth - 1]);
}

static void append_time_part(struct buffer *out, char letter, int count, const SYSTEMTIME *time)
{
    if (letter == 't')
        buffer_printf(out, "%.*s", count, time->wHour < 12 ? "AM" : "PM");
    else
        buffer_printf(out, "%0*d", MIN(count, 2),
                      letter == 'h'   ? (time->wHour + 11) % 12 + 1
                      : letter == 'H' ? time->wHour
                      : letter == 'm' ? time->wMinute
                                      : time->wSecond);
}

static void append_picture(struct buffer *out, const char *at, bool is_date, const SYSTEMTIME *time)
{
    for (bool is_quoted = false; *at;) {
        int count = 1;
        if (*at == '\'' && (!is_quoted || at[1] != '\'')) {
            is_quoted = !is_quoted;
        } else if (is_quoted || !strchr(is_date ? "dMy" : "hHmst", *at)) {
            count += *at == '\'';
            buffer_append_byte(out, (uint8_t)*at);
        } else {
            count = (int)strspn(at, (char[]){*at, 0});
            (is_date ? append_date_part : append_time_part)(out, *at, count, time);
        }
        at += count;
    }
}

/* Only the half that is shown must be valid. The day of the week is worked out. */
static bool settle_time(const SYSTEMTIME *given, bool is_date, SYSTEMTIME *out)
{
    GetLocalTime(out);
    if (given && is_date)
        *out = (SYSTEMTIME){.wYear = given->wYear, .wMonth = given->wMonth, .wDay = given->wDay};
    else if (given)
        *out = (SYSTEMTIME){out->wYear, 1, 0, 1, given->wHour, given->wMinute, given->wSecond};
    FILETIME ticks;
    return SystemTimeToFileTime(out, &ticks) && FileTimeToSystemTime(&ticks, out);
}

static const char *usual_picture(bool is_date, DWORD flags)
{
    if (is_date)
        return flags == DATE_LONGDATE    ? "dddd, MMMM d, yyyy"
               : flags <= DATE_SHORTDATE ? "M/d/yyyy"
                                         : NULL;
    return flags == TIME_NOSECONDS ? "h:mm tt" : flags ? NULL : "h:mm:ss tt";
}

static int format(bool is_date, DWORD flags, const SYSTEMTIME *given, const void *own_picture,
                  void *to, int room, bool is_wide)
{
    AUTO_BUFFER struct buffer narrowed = {0}, text = {0};
    const char *picture = own_picture ? caller_text(&narrowed, own_picture, SIZE_MAX, is_wide)
                                      : usual_picture(is_date, flags);
    if (!picture || (own_picture && flags))
        return fail_with(ERROR_INVALID_FLAGS);
    SYSTEMTIME time;
    if (room < 0 || (room && !to) || !settle_time(given, is_date, &time))
        return fail_with(ERROR_INVALID_PARAMETER);
    append_picture(&text, picture, is_date, &time);
    if (text.failed || narrowed.failed)
        return fail_with(ERROR_NOT_ENOUGH_MEMORY);
    size_t length = text_give(to, (size_t)room, &text, is_wide);
    return room && length >= (size_t)room ? fail_with(ERROR_INSUFFICIENT_BUFFER) : (int)length + 1;
}

#define DEFINE_FORMAT(Name, Char, is_date)                                                       \
    int Name(LCID Locale, DWORD Flags, const SYSTEMTIME *Time, const Char Format[], Char Text[], \
             int Count)                                                                          \
    {                                                                                            \
        (void)Locale;                                                                            \
        return format(is_date, Flags, Time, Format, Text, Count, sizeof(Char) > 1);              \
    }

DEFINE_FORMAT(GetDateFormatA, CHAR, true)
DEFINE_FORMAT(GetDateFormatW, WCHAR, true)
DEFINE_FORMAT(GetTimeFormatA, CHAR, false)
DEFINE_FORMAT(GetTimeFormatW, WCHAR, false)
