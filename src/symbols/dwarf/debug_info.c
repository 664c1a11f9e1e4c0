/* Opens DWARF with libdw, and turns the scopes around an address into places. */
#include "symbols/dwarf/debug_info.h"

#include "symbols/dwarf/names.h"
#include "symbols/dwarf/scopes.h"
#include "symbols/elf/compressed.h"

#include <dwarf.h>

struct debug_info {
    Dwarf *dwarf;
    Dwarf *shared;
    struct unit_index units;
    struct dwarf_names names;
};

static bool is_needed(const char *suffix, bool with_locations)
{
    if (with_locations && (!strcmp(suffix, "loc") || !strcmp(suffix, "loclists")))
        return true;
    static const char *const needed[] = {"info",     "abbrev",      "aranges", "line",
                                         "line_str", "str",         "addr",    "ranges",
                                         "rnglists", "str_offsets", "types"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!strcmp(suffix, needed[i]))
            return true;
    return false;
}

/* libdw would read past the end of a table of strings whose last one is not ended. */
static bool prepare(struct elf_file *file, struct elf_section *section)
{
    if (!elf_section_expand(file, section))
        return false;
    if (strcmp(section->name, ".debug_str") && strcmp(section->name, ".debug_line_str"))
        return true;
    struct bytes strings = elf_section_bytes(section);
    return strings.size && !strings.data[strings.size - 1];
}

/*
 * libdw reads and expands every section that it knows, so the rest are hidden from it. So is the
 * link to a shared file, which it would open without checking what that is.
 */
static Dwarf *begin(struct elf_file *file, bool with_locations)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        bool is_dwarf = !strncmp(section.name, ".debug_", 7);
        if (is_dwarf ? is_needed(section.name + 7, with_locations) && prepare(file, &section)
                     : strcmp(section.name, ".gnu_debugaltlink"))
            continue;
        section.header.sh_type = SHT_NOBITS;
        if (!gelf_update_shdr(section.handle, &section.header))
            return NULL;
    }
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

static uint64_t lowest_code_address(const struct elf_file *file)
{
    uint64_t lowest = UINT64_MAX;
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);)
        if (section.header.sh_flags & SHF_EXECINSTR)
            lowest = MIN(lowest, section.header.sh_addr);
    return lowest;
}

pk_error *debug_info_create(struct elf_file *file, struct elf_file *shared, bool with_locations,
                            struct debug_info **out)
{
    struct debug_info *info = calloc(1, sizeof *info);
    TRY_ALLOC(info);
    info->dwarf = begin(file, with_locations);
    if (!info->dwarf) {
        debug_info_destroy(info);
        return NULL;
    }
    *out = info;
    info->shared = shared ? begin(shared, false) : NULL;
    if (info->shared)
        dwarf_setalt(info->dwarf, info->shared);
    return unit_index_init(&info->units, info->dwarf, file->path, lowest_code_address(file));
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    dwarf_names_deinit(&info->names);
    unit_index_deinit(&info->units);
    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    free(info);
}

static pk_error *find_line(struct debug_info *info, struct unit *unit, uint64_t address,
                           struct code_place *place)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->root, address);
    int line;
    if (!row || dwarf_lineno(row, &line))
        return NULL;
    place->line = (uint32_t)line;
    return dwarf_names_file(&info->names, unit->folder, dwarf_linesrc(row, NULL, NULL),
                            &place->file);
}

static pk_error *find_call_site(struct debug_info *info, struct unit *unit, Dwarf_Die *inlined,
                                struct code_place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line, file;
    Dwarf_Files *files;
    if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line))
        place->line = (uint32_t)line;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
        (!file && unit->version < 5) || dwarf_getsrcfiles(&unit->root, &files, NULL))
        return NULL;
    return dwarf_names_file(&info->names, unit->folder, dwarf_filesrc(files, file, NULL, NULL),
                            &place->file);
}

/* In DWARF 5, file 0 is the source of the unit itself. */
static struct function_identity identify(Dwarf_Die *die)
{
    struct function_identity out = {.symbol = die_symbol(die),
                                    .is_external = dwarf_hasattr_integrate(die, DW_AT_external)};
    Dwarf_Attribute attribute;
    Dwarf_Word file;
    Dwarf_Half version;
    Dwarf_Die root;
    Dwarf_Files *files;
    if (!out.is_external &&
        !dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &file) &&
        dwarf_cu_die(attribute.cu, &root, &version, NULL, NULL, NULL, NULL, NULL) &&
        (file || version >= 5) && !dwarf_getsrcfiles(&root, &files, NULL))
        out.file = dwarf_filesrc(files, file, NULL, NULL);
    return out;
}

/* The functions in our headers that are marked PIKES_IN_CALLER_ are no part of a user's stack. */
static void drop_header_helpers(const struct scope_chain *chain, struct debug_places *out)
{
    size_t count = 0;
    while (count + 1 < chain->count && out->places[count].function &&
           strstr(out->places[count].function, "pikes_") &&
           dwarf_hasattr_integrate(chain->scopes[count], DW_AT_artificial))
        count++;
    out->count -= count;
    memmove(out->places, out->places + count, out->count * sizeof *out->places);
    memmove(out->identities, out->identities + count, out->count * sizeof *out->identities);
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
    return info->dwarf;
}

pk_error *debug_info_function(struct debug_info *info, uint64_t address, Dwarf_Die **out)
{
    struct unit *unit;
    struct scope_chain chain = {0};
    TRY(unit_index_find(&info->units, address, &unit));
    TRY(unit ? unit_find_scopes(unit, address, &chain) : NULL);
    *out = chain.count ? chain.scopes[chain.count - 1] : NULL;
    return NULL;
}

pk_error *debug_info_name(struct debug_info *info, Dwarf_Die *function, const char **out)
{
    return dwarf_names_function(&info->names, function, out);
}

pk_error *debug_info_find(struct debug_info *info, uint64_t address, struct debug_places *out)
{
    struct unit *unit;
    TRY(unit_index_find(&info->units, address, &unit));
    if (!unit)
        return NULL;
    struct scope_chain chain;
    TRY(unit_find_scopes(unit, address, &chain));
    out->count = MAX(chain.count, 1);
    memset(out->places, 0, out->count * sizeof *out->places);
    TRY(find_line(info, unit, address, &out->places[0]));
    for (size_t i = 0; i < chain.count; i++) {
        TRY(dwarf_names_function(&info->names, chain.scopes[i], &out->places[i].function));
        if (i + 1 < chain.count)
            TRY(find_call_site(info, unit, chain.scopes[i], &out->places[i + 1]));
        out->identities[i] = identify(chain.scopes[i]);
    }
    drop_header_helpers(&chain, out);
    return NULL;
}
