/* A path becomes a column, and the predicate after an element a parenthesis within that element. */
#include "query/xpath.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MOST_DEPTH = 32
};

struct translator {
    const char *at;
    int64_t now;
    struct buffer *out;
    bool is_for_file; /* a channel's entries lack some columns, and would silently never match */
    bool is_in_user_data;
};

static const char *const columns[][2] = {
    {"EventID", "id"},
    {"Level", "level"},
    {"Task", "task"},
    {"Opcode", "opcode"},
    {"Version", "version"},
    {"Keywords", "keywords"},
    {"Channel", "channel"},
    {"@Name", "provider"},
    {"@ProcessID", "pid"},
    {"@ThreadID", "tid"},
    {"@SystemTime", "time"},
    {"@Guid", "provider_guid"},
    {"@ActivityID", "activity_id"},
};
static const char *const file_columns[][2] = {
    {"EventRecordID", "record_id"}, {"Computer", "computer"}, {"@UserID", "user"}};
static const char *const elements[] = {"*",           "Event",    "System",
                                       "EventData",   "Provider", "Execution",
                                       "TimeCreated", "Security", "Correlation"};
static const char *const comparisons[][2] = {{"!=", "!="}, {"<=", "<="}, {">=", ">="},
                                             {"=", "=="},  {"<", "<"},   {">", ">"}};

static bool take(struct translator *in, const char *token)
{
    in->at += strspn(in->at, " \t\r\n");
    size_t length = strlen(token);
    if (strncmp(in->at, token, length) != 0 ||
        (isalpha((uint8_t)token[length - 1]) && isalnum((uint8_t)in->at[length])))
        return false;
    in->at += length;
    return true;
}

static pk_error *unsupported(const struct translator *in)
{
    return *in->at ? error_usage("the query is not supported from \"%s\" on", in->at)
                   : error_usage("the query ends too soon");
}

static pk_error *expect(struct translator *in, const char *token)
{
    return take(in, token) ? NULL : unsupported(in);
}

static pk_error *take_literal(struct translator *in, struct bytes *out)
{
    bool is_quoted = take(in, "'") || take(in, "\"");
    const char *end =
        is_quoted ? strchr(in->at, in->at[-1]) : in->at + strspn(in->at, "0123456789");
    if (!end || (!is_quoted && end == in->at))
        return unsupported(in);
    *out = bytes_of(in->at, (size_t)(end - in->at));
    in->at = end + is_quoted;
    return NULL;
}

static bool is_number(struct bytes text)
{
    return text.size && strspn((const char *)text.data, "0123456789") >= text.size;
}

static void put_string(struct translator *in, struct bytes text)
{
    buffer_append_byte(in->out, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            buffer_append_byte(in->out, '\\');
        buffer_append_byte(in->out, text.data[i]);
    }
    buffer_append_byte(in->out, '"');
}

/* XPath compares '5' with 5, so digits in quotes are a number. */
static pk_error *put_value(struct translator *in)
{
    struct bytes text = {0};
    TRY(take_literal(in, &text));
    if (is_number(text))
        buffer_append(in->out, text.data, text.size);
    else
        put_string(in, text);
    return NULL;
}

static pk_error *put_comparison(struct translator *in)
{
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        if (take(in, comparisons[i][0])) {
            buffer_printf(in->out, " %s ", comparisons[i][1]);
            return put_value(in);
        }
    }
    return unsupported(in);
}

/* timediff(@SystemTime) <= MILLISECONDS */
static pk_error *put_age(struct translator *in)
{
    TRY(expect(in, "(@SystemTime)"));
    bool is_newer = take(in, "<=") || take(in, "<");
    if (!is_newer && !take(in, ">=") && !take(in, ">"))
        return unsupported(in);
    struct bytes age;
    TRY(take_literal(in, &age));
    if (!is_number(age))
        return unsupported(in);
    int64_t milliseconds = strtoll((const char *)age.data, NULL, 10);
    char time[TIMESTAMP_TEXT_SIZE];
    timestamp_format(in->now - MIN(milliseconds, in->now / NS_PER_MS) * NS_PER_MS, time);
    buffer_printf(in->out, "time %s \"%s\"", is_newer ? ">=" : "<=", time);
    return NULL;
}

static pk_error *put_field_named(struct translator *in, struct bytes name)
{
    buffer_append_string(in->out, "fields[");
    put_string(in, name);
    buffer_append_byte(in->out, ']');
    return put_comparison(in);
}

/* Data[@Name='path'] = 'value' */
static pk_error *put_field(struct translator *in)
{
    struct bytes name;
    TRY(expect(in, "["));
    TRY(expect(in, "@Name"));
    TRY(expect(in, "="));
    TRY(take_literal(in, &name));
    TRY(expect(in, "]"));
    return put_field_named(in, name);
}

static pk_error *put_band(struct translator *in)
{
    TRY(expect(in, "(Keywords,"));
    buffer_append_string(in->out, "(keywords & ");
    TRY(put_value(in));
    buffer_append_string(in->out, ") != 0");
    return expect(in, ")");
}

static pk_error *put_group(struct translator *in, const char *close, int depth);

static pk_error *put_term(struct translator *in, int depth);

/* Under UserData the names are the provider's own, and the last of a path is a field. */
static pk_error *put_own_element(struct translator *in, int depth)
{
    take(in, "@");
    struct bytes name = bytes_of(in->at, strcspn(in->at, "/[]()=!<> \t\r\n"));
    if (!name.size)
        return unsupported(in);
    in->at += name.size;
    if (take(in, "/"))
        return put_term(in, depth + 1);
    return take(in, "[") ? put_group(in, "]", depth + 1) : put_field_named(in, name);
}

static pk_error *put_term(struct translator *in, int depth)
{
    if (depth > MOST_DEPTH)
        return unsupported(in);
    if (take(in, "("))
        return put_group(in, ")", depth + 1);
    if (in->is_in_user_data)
        return put_own_element(in, depth);
    if (starts_with(in->at, "UserData")) {
        in->is_in_user_data = true;
        pk_error *error = put_own_element(in, depth);
        in->is_in_user_data = false;
        return error;
    }
    for (size_t i = 0; i < COUNT_OF(elements); i++) {
        if (!take(in, elements[i]))
            continue;
        if (take(in, "/"))
            return put_term(in, depth + 1);
        TRY(expect(in, "["));
        return put_group(in, "]", depth + 1);
    }
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (take(in, columns[i][0])) {
            buffer_append_string(in->out, columns[i][1]);
            return put_comparison(in);
        }
    }
    for (size_t i = 0; in->is_for_file && i < COUNT_OF(file_columns); i++) {
        if (take(in, file_columns[i][0])) {
            buffer_append_string(in->out, file_columns[i][1]);
            return put_comparison(in);
        }
    }
    if (take(in, "timediff"))
        return put_age(in);
    if (take(in, "band"))
        return put_band(in);
    return take(in, "Data") ? put_field(in) : unsupported(in);
}

/* `close` is NULL at the top. */
static pk_error *put_group(struct translator *in, const char *close, int depth)
{
    buffer_append_byte(in->out, '(');
    for (const char *joint = ""; joint; joint = take(in, "and")  ? " && "
                                                : take(in, "or") ? " || "
                                                                 : NULL) {
        buffer_append_string(in->out, joint);
        TRY(put_term(in, depth));
    }
    buffer_append_byte(in->out, ')');
    if (close)
        return expect(in, close);
    return *in->at ? unsupported(in) : NULL;
}

pk_error *xpath_to_filter(const char *query, int64_t now, bool is_for_file, struct buffer *out)
{
    if (strcmp(query, "*") == 0)
        return NULL;
    TRY(put_group(&(struct translator){query, now, out, is_for_file}, NULL, 0));
    return buffer_check(out);
}
