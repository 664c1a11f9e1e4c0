/* A procedure names its code. Where a PDB was stripped of them, public symbols do. */
#include "symbols/windows/pdb.h"

#include "symbols/windows/codeview.h"
#include "symbols/windows/pdb_compiland.h"
#include "symbols/windows/undecorate.h"

pk_error *pdb_init(struct pdb *pdb, struct bytes file, const char *path, uint32_t image_size)
{
    *pdb = (struct pdb){0};
    TRY(msf_init(&pdb->msf, file, path));
    TRY(pdb_index_read(&pdb->index, &pdb->msf, image_size));
    size_t count = pdb->index.compilands.count;
    TRY_ALLOC(pdb->compilands = ARENA_NEW(&pdb->index.arena, struct compiland *, count + 1));
    while (pdb->linker < count && !pdb->index.compilands.items[pdb->linker].is_linker)
        pdb->linker++;
    return NULL;
}

void pdb_deinit(struct pdb *pdb)
{
    for (size_t i = 0; pdb->compilands && i <= pdb->index.compilands.count; i++) {
        if (pdb->compilands[i])
            compiland_deinit(pdb->compilands[i]);
    }
    ARRAY_DEINIT(&pdb->publics);
    buffer_deinit(&pdb->name);
    pdb_types_deinit(&pdb->types);
    pdb_index_deinit(&pdb->index);
    msf_deinit(&pdb->msf);
}

/* The one after the last is empty. */
static pk_error *get_compiland(struct pdb *pdb, size_t number, const struct compiland **out)
{
    if ((*out = pdb->compilands[number]))
        return NULL;
    TRY_ALLOC(*out = pdb->compilands[number] = ARENA_NEW(&pdb->index.arena, struct compiland, 1));
    if (number == pdb->index.compilands.count)
        return NULL;
    const struct compiland_entry *entry = &pdb->index.compilands.items[number];
    struct cursor in, symbols, lines;
    TRY(msf_read(&pdb->msf, entry->stream, &in));
    if (!cursor_left(&in))
        return NULL;
    TRY(cursor_split(&in, entry->symbols_size, &symbols));
    TRY(cursor_skip(&in, entry->old_lines_size));
    TRY(cursor_split(&in, entry->lines_size, &lines));
    return compiland_read(pdb->compilands[number], symbols, lines, &pdb->index.sections);
}

static pk_error *read_publics(struct pdb *pdb)
{
    struct cursor in;
    TRY(msf_read(&pdb->msf, pdb->index.symbol_stream, &in));
    while (cursor_left(&in)) {
        struct codeview_record record;
        TRY(codeview_next(&in, &record));
        if (record.kind != S_PUB32)
            continue;
        struct __attribute__((packed)) {
            uint32_t flags, offset;
            uint16_t section;
        } fixed;
        TRY(CURSOR_READ(&record.body, &fixed));
        struct named_span symbol = {
            {coff_address(&pdb->index.sections, fixed.section, fixed.offset)}};
        TRY(cursor_string(&record.body, &symbol.name));
        TRY_ALLOC(!symbol.span.start || ARRAY_PUSH(&pdb->publics, symbol));
    }
    return NULL;
}

/* A public symbol has no size, so it names nothing beyond what its object file contributed. */
pk_error *pdb_public_name(struct pdb *pdb, uint32_t address, const char **out)
{
    if (!pdb->has_read_publics) {
        pdb->has_read_publics = true;
        pk_error *error = read_publics(pdb);
        ARRAY_SORT(&pdb->publics, named_span_compare);
        TRY(error);
    }
    const struct contribution *contribution = SPAN_AT(&pdb->index.contributions, address);
    const struct coff_section *section = SPAN_AT(&pdb->index.sections, address);
    const struct named_span *symbol = SPAN_BEFORE(&pdb->publics, address);
    if (!symbol || !section ||
        symbol->span.start < (contribution ? contribution->span : section->span).start)
        return NULL;
    if (pdb->index.is_managed) {
        /* A method's token may follow its name, as in "$##6000123". */
        const char *token = strstr(symbol->name, "$#");
        buffer_clear(&pdb->name);
        buffer_append(&pdb->name, symbol->name,
                      token ? (size_t)(token - symbol->name) : strlen(symbol->name));
        TRY(buffer_check(&pdb->name));
    } else {
        TRY(undecorate(symbol->name, pdb->index.machine == COFF_MACHINE_X86, &pdb->name));
    }
    *out = buffer_string(&pdb->name);
    return NULL;
}

static pk_error *find_compiland(struct pdb *pdb, uint32_t address, const struct compiland **out)
{
    const struct contribution *contribution = SPAN_AT(&pdb->index.contributions, address);
    return get_compiland(pdb, contribution ? contribution->compiland : pdb->index.compilands.count,
                         out);
}

static pk_error *name_function(struct pdb *pdb, const struct compiland *compiland, uint32_t address,
                               const char **out)
{
    const struct procedure *procedure = SPAN_AT(&compiland->procedures, address);
    if (procedure && !procedure->name) {
        address = procedure->parent;
        TRY(find_compiland(pdb, address, &compiland));
        procedure = SPAN_AT(&compiland->procedures, address);
    }
    if (!procedure || !procedure->name || !*procedure->name)
        return pdb_public_name(pdb, address, out);
    TRY(undecorate(procedure->name, false, &pdb->name));
    *out = buffer_string(&pdb->name);
    return NULL;
}

static struct code_place place_of(const struct pdb *pdb, const char *function,
                                  struct source_line source)
{
    const char *file = pdb_index_string(&pdb->index, source.file_name);
    return (struct code_place){function, file, file ? source.line : 0};
}

static pk_error *name_inlined(struct pdb *pdb, const struct compiland *compiland, uint32_t address,
                              struct code_place *places, size_t *count)
{
    const struct procedure *procedure = SPAN_AT(&compiland->procedures, address);
    if (!procedure)
        return NULL;
    struct inlined_call calls[CODE_MAX_PLACES - 1];
    size_t left = COUNT_OF(calls);
    TRY(compiland_inlined(compiland, procedure, address, calls, &left));
    while (left--) {
        const char *function;
        TRY(pdb_types_function(&pdb->types, &pdb->msf, calls[left].function_id, &function));
        if (function)
            places[(*count)++] = place_of(pdb, function, calls[left].source);
    }
    return NULL;
}

pk_error *pdb_name(struct pdb *pdb, uint32_t address, struct code_place places[CODE_MAX_PLACES],
                   struct code_names *out)
{
    *out = (struct code_names){.places = places};
    address = pdb_index_linked_address(&pdb->index, address);
    const struct coff_section *section = SPAN_AT(&pdb->index.sections, address);
    if (!address || !section)
        return NULL;
    const struct compiland *linker, *compiland;
    TRY(get_compiland(pdb, pdb->linker, &linker));
    const struct named_span *group = SPAN_AT(&linker->groups, address);
    out->section = group ? group->name : section->name;

    const char *function = NULL;
    size_t count = 0;
    TRY(find_compiland(pdb, address, &compiland));
    TRY(name_function(pdb, compiland, address, &function));
    if (!function)
        return NULL;
    TRY(name_inlined(pdb, compiland, address, places, &count));
    places[count] = place_of(pdb, function, compiland_line(compiland, address));
    out->count = count + 1;
    return NULL;
}
