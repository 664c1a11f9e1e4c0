/*
 * The function that writes a template's fields: it adds up their sizes, takes room in each
 * session's buffer, and copies them straight there. Field N arrives as _ArgN.
 */
#include "schema/header/generator.h"

enum passing {
    BY_VALUE,      /* a number */
    BY_POINTER,    /* bytes whose size follows from the type, the count and the length */
    AS_TEXT,       /* one string that ends in NUL */
    AS_SID,        /* one SID, which holds its own size */
    AS_COUNTED,    /* _Len_ units, written after a count of their bytes */
    AS_PACKED,     /* _Len_ units in all: an array whose items vary in size */
    AS_REPACKED,   /* the same for counted wide strings */
    AS_STRUCTURES, /* _Len_ bytes for each item */
};

/* How one value that is not an array is declared, up to the parameter's name. */
static const char *const parameter_types[] = {
    [IN_WIDE_STRING] = "const WCHAR *",
    [IN_STRING] = "const char *",
    [IN_INT8] = "INT8 ",
    [IN_UINT8] = "UINT8 ",
    [IN_INT16] = "INT16 ",
    [IN_UINT16] = "UINT16 ",
    [IN_INT32] = "INT32 ",
    [IN_UINT32] = "UINT32 ",
    [IN_INT64] = "INT64 ",
    [IN_UINT64] = "UINT64 ",
    [IN_FLOAT] = "float ",
    [IN_DOUBLE] = "double ",
    [IN_BOOLEAN] = "BOOL ",
    [IN_BINARY] = "const void *",
    [IN_GUID] = "const GUID *",
    [IN_POINTER] = "uintptr_t ",
    [IN_FILETIME] = "const FILETIME *",
    [IN_SYSTEMTIME] = "const SYSTEMTIME *",
    [IN_SID] = "const void *",
    [IN_HEX32] = "UINT32 ",
    [IN_HEX64] = "UINT64 ",
    [IN_COUNTED_WIDE_STRING] = "const WCHAR *",
    [IN_COUNTED_STRING] = "const char *",
    [IN_STRUCT] = "const void *",
    [IN_COUNTED_BINARY] = "const void *",
};

/* The table stops at the types that a manifest can name. */
static const char *parameter_type(const struct schema_field *field)
{
    return field->in < COUNT_OF(parameter_types) ? parameter_types[field->in] : "const void *";
}

static bool is_array(const struct schema_field *field)
{
    return field->count.kind != EXTENT_NONE;
}

static bool has_length(const struct schema_field *field)
{
    bool takes_one =
        field->in == IN_STRING || field->in == IN_WIDE_STRING || field->in == IN_BINARY;
    return takes_one && field->length.kind != EXTENT_NONE;
}

static enum passing passing_of(const struct schema_field *field)
{
    if (has_length(field))
        return BY_POINTER;
    switch (field->in) {
    case IN_STRING:
    case IN_WIDE_STRING:
        return is_array(field) ? AS_PACKED : AS_TEXT;
    case IN_SID:
        return is_array(field) ? AS_PACKED : AS_SID;
    case IN_COUNTED_STRING:
    case IN_COUNTED_BINARY:
        return is_array(field) ? AS_PACKED : AS_COUNTED;
    case IN_COUNTED_WIDE_STRING:
        return is_array(field) ? AS_REPACKED : AS_COUNTED;
    case IN_STRUCT:
        return AS_STRUCTURES;
    default:
        return is_array(field) || strchr(parameter_type(field), '*') ? BY_POINTER : BY_VALUE;
    }
}

bool writer_takes_length(const struct schema_field *field)
{
    return passing_of(field) >= AS_COUNTED;
}

bool writer_takes_address(const struct schema_field *field)
{
    return field->in == IN_POINTER && !is_array(field);
}

/* The bytes in one value, or in one character or byte of a value whose size varies. */
static const char *unit_size(struct generator *generator, const struct schema_field *field)
{
    if (field->in == IN_WIDE_STRING || field->in == IN_COUNTED_WIDE_STRING)
        return "sizeof(WCHAR)";
    if (field->in == IN_POINTER)
        return "sizeof(void *)";
    return generator_format(generator, "%zu", MAX(in_type_size(field->in, 0), 1));
}

static const char *times(struct generator *generator, const char *a, const char *b)
{
    return generator_format(generator, "pikes_mc_times(%s, %s)", a, b);
}

static const char *times_extent(struct generator *generator, struct schema_extent extent,
                                const char *size)
{
    if (extent.kind == EXTENT_NONE)
        return size;
    /* The cast turns a negative count into one that is too large. */
    const char *factor = extent.kind == EXTENT_FIXED
                             ? generator_format(generator, "%u", extent.value)
                             : generator_format(generator, "(UINT64)_Arg%u", extent.value);
    return times(generator, factor, size);
}

static const char *size_expression(struct generator *generator, const struct schema_field *field,
                                   size_t n)
{
    const char *unit = unit_size(generator, field);
    const char *length = generator_format(generator, "_Arg%zu_Len_", n);
    switch (passing_of(field)) {
    case AS_TEXT:
        return generator_format(generator, "pikes_mc_%sstring_size(_From%zu)",
                                field->in == IN_WIDE_STRING ? "wide_" : "", n);
    case AS_SID:
        return generator_format(generator, "pikes_mc_sid_size(_Arg%zu)", n);
    case AS_COUNTED:
        return generator_format(generator, "2 + %s", times(generator, length, unit));
    case AS_PACKED:
        return times(generator, length, unit);
    case AS_REPACKED:
        return generator_format(generator, "pikes_mc_repacked_size(_Arg%zu, %s)", n, length);
    case AS_STRUCTURES:
        return times_extent(generator, field->count, length);
    default:
        if (has_length(field))
            unit = times_extent(generator, field->length, unit);
        return times_extent(generator, field->count, unit);
    }
}

static void emit_parameter(struct generator *generator, const struct schema_field *field, size_t n)
{
    if (writer_takes_length(field))
        EMIT(generator, ",\n    ULONG _Arg%zu_Len_", n);
    /* Arrays are untyped: long and long long are one type to MSVC's callers and two here. */
    EMIT(generator, ",\n    %s_Arg%zu /* %s */",
         is_array(field) ? "const void *" : parameter_type(field), n,
         generator_comment(generator, field->name));
}

static void emit_size(struct generator *generator, const struct schema_field *field, size_t n)
{
    if (passing_of(field) == AS_TEXT)
        EMIT(generator, "    %s_From%zu = pikes_mc_%sstring(_Arg%zu);\n", parameter_type(field), n,
             field->in == IN_WIDE_STRING ? "wide_" : "", n);
    if (passing_of(field) != BY_VALUE)
        EMIT(generator, "    const size_t _Size%zu = %s;\n", n,
             size_expression(generator, field, n));
}

static void emit_total(struct generator *generator, const struct schema_fields *fields)
{
    size_t fixed = 0;
    for (size_t n = 0; n < fields->count; n++) {
        const struct schema_field *field = &fields->items[n];
        if (passing_of(field) != BY_VALUE)
            EMIT(generator, "_Size%zu + ", n);
        else if (field->in == IN_POINTER)
            EMIT(generator, "sizeof(void *) + ");
        else
            fixed += in_type_size(field->in, 0);
    }
    EMIT(generator, "%zu", fixed);
}

static void emit_copy(struct generator *generator, const struct schema_field *field, size_t n)
{
    switch (passing_of(field)) {
    case BY_VALUE:
        EMIT(generator, "pikes_put(_To, &_Arg%zu, %s);\n", n, unit_size(generator, field));
        break;
    case AS_TEXT:
        EMIT(generator, "pikes_put(_To, _From%zu, _Size%zu);\n", n, n);
        break;
    case AS_COUNTED:
        EMIT(generator, "pikes_mc_put_counted(_To, _Arg%zu, _Size%zu);\n", n, n);
        break;
    case AS_REPACKED:
        EMIT(generator, "pikes_mc_put_repacked(_To, _Arg%zu, _Size%zu, _Arg%zu_Len_);\n", n, n, n);
        break;
    default:
        EMIT(generator, "pikes_mc_put(_To, _Arg%zu, _Size%zu);\n", n, n);
    }
}

void writer_emit(struct generator *generator, const char *name,
                 const struct schema_template *template)
{
    const struct schema_fields *fields = &template->fields;
    EMIT(generator, "\n/* Template %s */\n", generator_comment(generator, template->name));
    EMIT(generator, "static inline PIKES_IN_CALLER_ ULONG %s(\n", name);
    EMIT(generator, "    const struct pikes_mc_provider *_Source, struct pikes_event *_Event");
    for (size_t n = 0; n < fields->count; n++)
        emit_parameter(generator, &fields->items[n], n);
    EMIT(generator, ")\n{\n");

    for (size_t n = 0; n < fields->count; n++)
        emit_size(generator, &fields->items[n], n);
    EMIT(generator, "    struct pikes_write _Write;\n");
    EMIT(generator, "    struct pikes_room_ _Room;\n");
    EMIT(generator,
         "    unsigned char *_To = pikes_mc_begin_room(&_Room, &_Write, _Source, _Event, ");
    emit_total(generator, fields);
    EMIT(generator, ");\n    for (; _To; _To = pikes_room_next_(&_Room, &_Write)) {\n");
    for (size_t n = 0; n < fields->count; n++) {
        EMIT(generator, "        %s", n + 1 < fields->count ? "_To = " : "");
        emit_copy(generator, &fields->items[n], n);
    }
    EMIT(generator, "    }\n    return pikes_mc_room_result(&_Room);\n}\n");
}
