/* A stream is indexed when it is first needed, since types are most of a large PDB. */
#include "symbols/windows/pdb_types.h"

#include "symbols/windows/codeview.h"

enum {
    TYPE_STREAM = 2,
    ID_STREAM = 4,
    FIRST_LONG_NUMBER = 0x8000,
    FIRST_PADDING = 0xf0,
    MOST_ENUMERATORS = 1 << 20, /* of all the enums that are wanted, which may share a list */
};

struct type_header {
    uint32_t version;
    uint32_t header_size;
    uint32_t first_number;
    uint32_t end_number;
    uint32_t size;
};

/* What comes before the name of a scope: fixed bytes, and then numbers of varying size. */
static const struct scope_layout {
    uint16_t kind;
    uint8_t fixed;
    uint8_t numbers;
} scope_layouts[] = {
    {LF_STRING_ID, 4, 0}, {LF_CLASS, 16, 1},  {LF_STRUCTURE, 16, 1},  {LF_INTERFACE, 16, 1},
    {LF_UNION, 8, 1},     {LF_CLASS2, 16, 2}, {LF_STRUCTURE2, 16, 2},
};

void pdb_types_deinit(struct pdb_types *types)
{
    ARRAY_DEINIT(&types->types.offsets);
    ARRAY_DEINIT(&types->ids.offsets);
    map_deinit(&types->names);
    arena_deinit(&types->arena);
}

static pk_error *read_stream(struct type_stream *stream, struct msf *msf, uint32_t number)
{
    struct cursor in;
    struct type_header header;
    stream->is_read = true;
    TRY(msf_read(msf, number, &in));
    if (!cursor_left(&in))
        return NULL;
    TRY(CURSOR_READ(&in, &header));
    TRY(cursor_skip(&in, header.header_size - sizeof header));
    TRY(cursor_split(&in, header.size, &stream->records));
    stream->first_number = header.first_number;
    for (in = stream->records; cursor_left(&in);) {
        struct codeview_record record;
        uint32_t offset = (uint32_t)(in.at - in.start);
        TRY(codeview_next(&in, &record));
        TRY_ALLOC(ARRAY_PUSH(&stream->offsets, offset));
    }
    return NULL;
}

/* The kind is 0 if there is no such record. */
static pk_error *find_record(struct pdb_types *types, struct msf *msf, bool is_id, uint32_t number,
                             struct codeview_record *out)
{
    struct type_stream *stream = is_id ? &types->ids : &types->types;
    if (!stream->is_read)
        TRY(read_stream(stream, msf, is_id ? ID_STREAM : TYPE_STREAM));
    *out = (struct codeview_record){0};
    if (number - stream->first_number >= stream->offsets.count)
        return NULL;
    struct cursor in = stream->records;
    TRY(cursor_skip(&in, stream->offsets.items[number - stream->first_number]));
    return codeview_next(&in, out);
}

static pk_error *read_number(struct cursor *in, uint64_t *out)
{
    static const struct {
        uint8_t size;
        bool is_signed;
    } forms[] = {{1, true}, {2, true}, {2}, {4, true}, {4}, {4}, {8}, {10}, {16}, {8, true}, {8}};
    uint16_t first;
    TRY(CURSOR_READ(in, &first));
    *out = first;
    if (first < FIRST_LONG_NUMBER)
        return NULL;
    size_t form = first - FIRST_LONG_NUMBER;
    if (form >= COUNT_OF(forms))
        return cursor_error(in, "0x%x is not a kind of number", first);
    struct bytes bytes;
    TRY(cursor_take(in, forms[form].size, &bytes));
    *out = forms[form].is_signed && bytes.data[bytes.size - 1] >> 7 ? UINT64_MAX : 0;
    memcpy(out, bytes.data, MIN(bytes.size, sizeof *out));
    return NULL;
}

static pk_error *read_scope_name(struct codeview_record *record, const char **out)
{
    for (size_t i = 0; i < COUNT_OF(scope_layouts); i++) {
        if (scope_layouts[i].kind != record->kind)
            continue;
        TRY(cursor_skip(&record->body, scope_layouts[i].fixed));
        for (int number = 0; number < scope_layouts[i].numbers; number++)
            TRY(read_number(&record->body, &(uint64_t){0}));
        return cursor_string(&record->body, out);
    }
    return NULL;
}

pk_error *pdb_types_function(struct pdb_types *types, struct msf *msf, uint32_t id,
                             const char **out)
{
    if ((*out = map_get(&types->names, MAP_KEY(id))))
        return NULL;
    struct codeview_record function, scope;
    TRY(find_record(types, msf, true, id, &function));
    if (function.kind != LF_FUNC_ID && function.kind != LF_MFUNC_ID)
        return NULL;
    uint32_t scope_and_type[2];
    const char *name, *scope_name = "";
    TRY(CURSOR_READ(&function.body, &scope_and_type));
    TRY(cursor_string(&function.body, &name));
    TRY(find_record(types, msf, function.kind == LF_FUNC_ID, scope_and_type[0], &scope));
    TRY(read_scope_name(&scope, &scope_name));
    *out = *scope_name ? arena_printf(&types->arena, "%s::%s", scope_name, name) : name;
    TRY_ALLOC(*out && map_put(&types->names, MAP_KEY(id), *out));
    return NULL;
}

/* A long list goes on in an earlier record, whose number is left in *list; else that becomes 0. */
static pk_error *visit_enumerators(struct pdb_types *types, struct msf *msf, uint32_t *list,
                                   const struct enum_visitor *visitor, size_t *count)
{
    struct codeview_record record;
    TRY(find_record(types, msf, false, *list, &record));
    *list = 0;
    struct cursor *in = &record.body;
    while (record.kind == LF_FIELDLIST && cursor_left(in)) {
        if (*in->at >= FIRST_PADDING) {
            in->at++;
            continue;
        }
        if (++*count > MOST_ENUMERATORS)
            return cursor_error(in, "its enums have over %d names, which is the limit",
                                MOST_ENUMERATORS);
        uint16_t kind_and_flags[2];
        TRY(CURSOR_READ(in, &kind_and_flags));
        if (kind_and_flags[0] != LF_ENUMERATE)
            return kind_and_flags[0] == LF_INDEX ? CURSOR_READ(in, list) : NULL;
        uint64_t value;
        const char *name;
        TRY(read_number(in, &value));
        TRY(cursor_string(in, &name));
        TRY(visitor->add(visitor->context, name, value));
    }
    return NULL;
}

pk_error *pdb_types_enums(struct pdb_types *types, struct msf *msf,
                          const struct enum_visitor *visitor)
{
    struct type_stream *stream = &types->types;
    if (!stream->is_read)
        TRY(read_stream(stream, msf, TYPE_STREAM));
    size_t count = 0;
    for (uint32_t i = 0; i < stream->offsets.count; i++) {
        struct codeview_record record;
        TRY(find_record(types, msf, false, stream->first_number + i, &record));
        if (record.kind != LF_ENUM)
            continue;
        struct {
            uint16_t count, flags;
            uint32_t base_type, list; /* which is 0 in a declaration */
        } fixed;
        const char *name;
        TRY(CURSOR_READ(&record.body, &fixed));
        TRY(cursor_string(&record.body, &name));
        const char *colon = strrchr(name, ':');
        if (!visitor->wants(visitor->context, name) &&
            !(colon && visitor->wants(visitor->context, colon + 1)))
            continue;
        while (fixed.list)
            TRY(visit_enumerators(types, msf, &fixed.list, visitor, &count));
    }
    return NULL;
}
