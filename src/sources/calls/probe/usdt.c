/* Reads static probes' notes: three addresses, and then the provider, name and arguments. */
#include "sources/calls/probe/usdt.h"

#include "base/cursor.h"
#include "base/glob.h"
#include "base/macros.h"
#include "base/text.h"
#include "sources/calls/events.h"

#include <stdio.h>

enum {
    NOTE_TYPE = 3
};

/* In DWARF's order, with the spellings of their narrower parts. */
static int register_number(const char *name, size_t length)
{
    static const char *const spellings[][4] = {
        {"rax", "eax", "ax", "al"},  {"rdx", "edx", "dx", "dl"},  {"rcx", "ecx", "cx", "cl"},
        {"rbx", "ebx", "bx", "bl"},  {"rsi", "esi", "si", "sil"}, {"rdi", "edi", "di", "dil"},
        {"rbp", "ebp", "bp", "bpl"}, {"rsp", "esp", "sp", "spl"}};
    for (size_t i = 0; i < COUNT_OF(spellings) * 4; i++) {
        if (bytes_equal(bytes_of(name, length), bytes_of_string(spellings[i / 4][i % 4])))
            return (int)(i / 4);
    }
    bool is_vector = starts_with(name, "xmm");
    long number = *name == 'r' || is_vector ? strtol(name + (is_vector ? 3 : 1), NULL, 10) : -1;
    if (is_vector)
        return number >= 0 && number < PK_FLOAT_REGISTERS ? PK_XMM0 + (int)number : -1;
    return number >= 8 && number < PK_XMM0 ? (int)number : -1;
}

/* It leaves *out alone if no register comes next. */
static bool take_register(char **at, uint8_t *out)
{
    if (**at != '%')
        return true;
    size_t length = strcspn(++*at, ",) ");
    int number = register_number(*at, length);
    *at += length;
    *out = (uint8_t)number;
    return number >= 0;
}

static bool find_variable(const struct elf_file *file, struct bytes name, uint64_t *address)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        bool is_table =
            section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM;
        Elf_Data *symbols = is_table ? elf_getdata(section.handle, NULL) : NULL;
        size_t count = 0;
        GElf_Sym symbol;
        for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
            const char *text = elf_strptr(file->elf, section.header.sh_link, symbol.st_name);
            if (text && symbol.st_shndx != SHN_UNDEF && bytes_equal(bytes_of_string(text), name) &&
                ++count)
                *address = symbol.st_value;
        }
        /* Static variables of several sources may have one name. */
        if (count)
            return count == 1;
    }
    return false;
}

/* Such as "8+totals(%rip)" and "totals+8(%rip)". */
static bool parse_variable(const struct elf_file *file, char *at, struct pk_value *out)
{
    int64_t offset = strtoll(at, &at, 0);
    at += *at == '+';
    struct bytes name = bytes_of(at, strcspn(at, "+-("));
    offset += strtoll(at + name.size, &at, 0);
    uint64_t address = 0;
    out->is_in_module = find_variable(file, name, &address);
    out->offset = (int64_t)address + offset;
    return out->is_in_module && strcmp(at, "(%rip)") == 0;
}

/* Such as "-4@%eax", "8@$1" and "8f@16(%rbp,%rcx,8)". */
static bool parse_argument(const struct elf_file *file, char *at, struct pk_value *out)
{
    long size = strtol(at, &at, 10);
    bool is_float = *at == 'f';
    at += is_float;
    *out = (struct pk_value){.kind = is_float   ? PK_VALUE_FLOAT
                                     : size < 0 ? PK_VALUE_SIGNED
                                                : PK_VALUE_UNSIGNED,
                             .size = (uint8_t)labs(size),
                             .base = PK_NO_REGISTER,
                             .index = PK_NO_REGISTER,
                             .scale = 1};
    if (*at++ != '@' || labs(size) < (is_float ? 4 : 1) || labs(size) > 8)
        return false;
    if (*at == '%')
        return take_register(&at, &out->base) && !*at;
    out->is_in_memory = *at != '$';
    if (strstr(at, "(%rip)"))
        return parse_variable(file, at, out);
    out->offset = strtoll(at + !out->is_in_memory, &at, 0);
    if (!out->is_in_memory || *at++ != '(')
        return !out->is_in_memory && !*at;
    bool is_known = take_register(&at, &out->base);
    if (*at == ',')
        is_known &= (at++, take_register(&at, &out->index));
    if (*at == ',')
        out->scale = (uint8_t)strtol(at + 1, &at, 10);
    return is_known && strcmp(at, ")") == 0;
}

static const struct wished_value *find_value(const struct wish *wish, const char *name)
{
    for (size_t i = 0; wish && i < wish->value_count; i++) {
        if (strcmp(wish->values[i].name, name) == 0)
            return &wish->values[i];
    }
    return NULL;
}

static pk_error *add_arguments(struct point_search *search, const struct wish *wish,
                               const char *arguments, struct pk_point *point)
{
    char *rest = arena_strdup(search->arena, arguments);
    TRY_ALLOC(rest);
    char *text, name[16];
    for (int i = 0; i < PK_POINT_VALUES && *rest && (text = strtok_r(NULL, " ", &rest)); i++) {
        struct pk_value value;
        snprintf(name, sizeof name, "arg%d", i);
        const struct wished_value *wished = find_value(wish, name);
        if (parse_argument(search->binary, text, &value)) {
            value_apply_wish(&value, wished ?: &(struct wished_value){.kind = -1});
            point_add_value(point, name, value);
        } else {
            const char *whole = arena_printf(search->arena, "%s(%s)", point->start + 1, name);
            TRY_ALLOC(whole);
            TRY(point_search_fall_short(search, SHORTFALL_UNREADABLE_VALUE, whole));
        }
    }
    return NULL;
}

static struct wish *find_wish(wish_list *wishes, const char *module, const char *name)
{
    struct wish *best = NULL;
    for (size_t i = 0; i < wishes->count; i++) {
        if (!wish_matches(&wishes->items[i], module, name, false))
            continue;
        wishes->items[i].is_found = true;
        best = wish_prefer(best, &wishes->items[i]);
    }
    return best;
}

/* Probes with such names come in pairs, and so make regions. */
static uint8_t opcode_of(const char *name)
{
    static const char *const starts[] = {"*__start", "*__entry", "*__begin", NULL};
    static const char *const stops[] = {"*__done", "*__return", "*__end", NULL};
    return glob_matches_any(starts, bytes_of_string(name))  ? PK_CALL_START
           : glob_matches_any(stops, bytes_of_string(name)) ? PK_CALL_STOP
                                                            : 0;
}

struct probe_note {
    uint64_t site, base, semaphore;
    const char *provider, *name, *arguments;
};

static pk_error *read_note(struct cursor *in, struct probe_note *out)
{
    TRY(CURSOR_READ(in, &out->site));
    TRY(CURSOR_READ(in, &out->base));
    TRY(CURSOR_READ(in, &out->semaphore));
    TRY(cursor_string(in, &out->provider));
    TRY(cursor_string(in, &out->name));
    return cursor_string(in, &out->arguments);
}

static bool is_writable(const struct elf_file *file, uint64_t address)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        if (section.header.sh_flags & SHF_WRITE &&
            address - section.header.sh_addr < section.header.sh_size)
            return true;
    }
    return false;
}

static pk_error *add_probe(struct point_search *search, struct probe_note note,
                           wish_list *providers, wish_list *probes)
{
    char provider[sizeof search->points.items->provider];
    snprintf(provider, sizeof provider, PK_USDT_PREFIX "%s", note.provider);
    const struct wish *wish = NULL;
    if (!find_wish(providers, search->module.name, provider) ||
        (probes->count && !(wish = find_wish(probes, search->module.name, note.name))))
        return NULL;
    /* A tool that has moved the code has moved this section with it, but not the notes. */
    struct elf_section base;
    uint64_t shift = elf_file_find_section(search->binary, ".stapsdt.base", &base)
                         ? base.header.sh_addr - note.base
                         : 0;
    const struct indexed_range *function;
    TRY(function_bounds_find(&search->bounds, note.site + shift, &function));
    if (!function || (note.semaphore && !is_writable(search->binary, note.semaphore + shift)))
        return point_search_fall_short(search, SHORTFALL_UNSAFE, note.name);
    struct pk_point *point;
    TRY(point_add(search, PK_POINT_PROBE, provider, note.name, note.site + shift, &point));
    if (!point)
        return NULL;
    point->function = function->start;
    point->size = function->end - function->start;
    point->semaphore = note.semaphore ? note.semaphore + shift : 0;
    point->opcode = opcode_of(note.name);
    return add_arguments(search, wish, note.arguments, point);
}

pk_error *usdt_search(struct point_search *search, wish_list *providers, wish_list *probes)
{
    struct elf_section section;
    size_t name_at, content_at;
    Elf_Data *notes =
        providers->count && elf_file_find_section(search->binary, ".note.stapsdt", &section)
            ? elf_getdata(section.handle, NULL)
            : NULL;
    GElf_Nhdr header;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &header, &name_at, &content_at));) {
        struct cursor in =
            cursor_over(bytes_of((const char *)notes->d_buf + content_at, header.n_descsz),
                        search->module.path, section.header.sh_offset + content_at);
        struct probe_note note;
        if (header.n_type != NOTE_TYPE)
            continue;
        TRY(read_note(&in, &note));
        TRY(add_probe(search, note, providers, probes));
    }
    return NULL;
}
