/* Indexes symbols by address. No name is read until it is asked for. */
#include "symbols/elf/symbol_table.h"

struct symbol_source {
    Elf_Data *symbols;
    Elf_Data *versions; /* or NULL */
    struct bytes strings;
    bool is_dynamic;
};

enum {
    VERSION_HIDDEN = 0x8000
};

void symbol_table_deinit(struct symbol_table *table)
{
    ARRAY_DEINIT(&table->sources);
    ARRAY_DEINIT(&table->sized);
    ARRAY_DEINIT(&table->labels);
    ARRAY_DEINIT(&table->units);
}

/* Empty unless it ends in NUL, so that any offset in it starts a string. */
static struct bytes linked_strings(const struct elf_file *file, const struct elf_section *symbols)
{
    struct bytes strings =
        elf_section_bytes(&(struct elf_section){elf_getscn(file->elf, symbols->header.sh_link)});
    return strings.size && !strings.data[strings.size - 1] ? strings : bytes_of("", 0);
}

static bool is_in_code(const struct elf_file *file, const GElf_Sym *symbol)
{
    GElf_Shdr header;
    return gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &header) &&
           (header.sh_flags & SHF_EXECINSTR);
}

static bool is_function(const struct elf_file *file, const GElf_Sym *symbol, struct bytes strings)
{
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_name || symbol->st_name >= strings.size)
        return false;
    int type = GELF_ST_TYPE(symbol->st_info);
    if (type != STT_NOTYPE)
        return type == STT_FUNC || type == STT_GNU_IFUNC;
    /* "$x" marks a kind of content on ARM, and ".L1" or ".annobin_f" a place in a function. */
    return is_in_code(file, symbol) && !strchr("$.", strings.data[symbol->st_name]);
}

static pk_error *add_section(struct symbol_table *table, const struct elf_file *file,
                             const struct elf_section *section)
{
    struct symbol_source source = {.symbols = elf_getdata(section->handle, NULL),
                                   .strings = linked_strings(file, section),
                                   .is_dynamic = section->header.sh_type == SHT_DYNSYM};
    struct elf_section versions;
    if (source.is_dynamic && elf_file_find_section(file, ".gnu.version", &versions))
        source.versions = elf_getdata(versions.handle, NULL);
    uint64_t source_number = table->sources.count;
    TRY_ALLOC(ARRAY_PUSH(&table->sources, source));
    table->is_complete |= !source.is_dynamic;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(source.symbols, i, &symbol); i++) {
        uint64_t position = source_number << 32 | (uint32_t)i;
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE && symbol.st_name < source.strings.size)
            TRY_ALLOC(range_index_add(&table->units, position, position + 1, symbol.st_name));
        if (!is_function(file, &symbol, source.strings))
            continue;
        /* The lowest bit marks Thumb code. */
        uint64_t start =
            symbol.st_value - (file->header.e_machine == EM_ARM ? symbol.st_value % 2 : 0);
        TRY_ALLOC(range_index_add(symbol.st_size ? &table->sized : &table->labels, start,
                                  start + MAX(symbol.st_size, 1), position));
    }
    return NULL;
}

pk_error *symbol_table_add(struct symbol_table *table, const struct elf_file *file)
{
    for (struct elf_section section = {0}; file && elf_file_next_section(file, &section);)
        if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
            TRY(add_section(table, file, &section));
    return NULL;
}

pk_error *symbol_table_seal(struct symbol_table *table)
{
    TRY_ALLOC(range_index_seal(&table->sized) && range_index_seal(&table->labels));
    return NULL;
}

struct function_symbol symbol_table_describe(const struct symbol_table *table,
                                             const struct indexed_range *range)
{
    const struct symbol_source *source = &table->sources.items[range->value >> 32];
    const char *strings = (const char *)source->strings.data;
    GElf_Sym symbol;
    gelf_getsym(source->symbols, (int)(uint32_t)range->value, &symbol);
    struct function_symbol out = {.name = strings + symbol.st_name,
                                  .is_chosen_at_load =
                                      GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
    const struct indexed_range *unit = GELF_ST_BIND(symbol.st_info) == STB_LOCAL
                                           ? range_index_floor(&table->units, range->value)
                                           : NULL;
    /* Hidden functions are made local too, under a source with no name. */
    if (unit && unit->start >> 32 == range->value >> 32 && strings[unit->value]) {
        out.file = strings + unit->value;
        out.unit = (uint32_t)(unit - table->units.items) + 1;
    }
    return out;
}

struct alias {
    const char *name;
    uint64_t demerits;
};

/* Whether only programs that were linked long ago call it by this name, like "cfree". */
static bool is_obsolete(const struct symbol_source *source, int index, const char *name)
{
    GElf_Versym version;
    if (gelf_getversym(source->versions, index, &version))
        return version & VERSION_HIDDEN;
    const char *at = strchr(name, '@');
    return at && at[1] != '@';
}

static struct alias rate_alias(const struct symbol_table *table, const struct indexed_range *range,
                               const char *preferred)
{
    const struct symbol_source *source = &table->sources.items[range->value >> 32];
    int index = (int)(uint32_t)range->value;
    GElf_Sym symbol;
    gelf_getsym(source->symbols, index, &symbol);
    const char *name = (const char *)source->strings.data + symbol.st_name;
    /* The weightiest first. */
    const size_t faults[] = {
        GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE,
        is_obsolete(source, index, name),
        !source->is_dynamic,
        strspn(name, "_"),
        GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
        !preferred || strcmp(name, preferred),
        strcspn(name, "@"),
    };
    struct alias alias = {name};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        alias.demerits = alias.demerits << 8 | MIN(faults[i], UINT8_MAX);
    return alias;
}

static const char *best_alias(const struct symbol_table *table, const range_index *index,
                              const struct indexed_range *first, uint64_t address,
                              const char *preferred)
{
    struct alias best = rate_alias(table, first, preferred);
    for (const struct indexed_range *other = first;
         (other = range_index_next(index, other, address)) && other->start == first->start;) {
        struct alias alias = rate_alias(table, other, preferred);
        if (alias.demerits < best.demerits ||
            (alias.demerits == best.demerits && strcmp(alias.name, best.name) < 0))
            best = alias;
    }
    return best.name;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address,
                              const char *preferred)
{
    const struct indexed_range *found = range_index_find(&table->sized, address);
    return found ? best_alias(table, &table->sized, found, address, preferred) : NULL;
}

uint64_t symbol_table_offset(const struct symbol_table *table, uint64_t address)
{
    const struct indexed_range *found = range_index_find(&table->sized, address);
    return found ? address - found->start : 0;
}

const char *symbol_table_find_label(const struct symbol_table *table, uint64_t lowest,
                                    uint64_t address)
{
    const struct indexed_range *label = range_index_floor(&table->labels, address);
    const struct indexed_range *sized = range_index_floor(&table->sized, address);
    if (!label || label->start < lowest || (sized && sized->reach > label->start))
        return NULL;
    return best_alias(table, &table->labels, label, label->start, NULL);
}
