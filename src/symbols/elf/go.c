/* Where the table is, and the address that it counts from, depend on how the program was linked. */
#include "symbols/elf/go.h"

enum {
    WORD = sizeof(uint64_t),
    /* In the runtime's description of its module, which starts with the table's address. */
    MODULE_TEXT = 22 * WORD,
    MOST_PADDING = 64,
};

/* A C linker puts the table of a position-independent program among other data. */
static bool find_content(const struct elf_file *file, struct pk_go_table *out)
{
    if (pk_go_table_init(out, elf_file_section_bytes(file, ".gopclntab")) ||
        pk_go_table_init(out, elf_file_section_bytes(file, ".data.rel.ro.gopclntab")))
        return true;
    if (!elf_file_has_section(file, ".go.buildinfo"))
        return false;
    struct bytes data = elf_file_section_bytes(file, ".data.rel.ro");
    for (size_t at = 0; at < data.size; at += WORD)
        if (pk_go_table_init(out, bytes_of(data.data + at, data.size - at)))
            return true;
    return false;
}

/* 0 if it cannot be told. */
static uint64_t find_text(const struct elf_file *file, const struct pk_go_table *table)
{
    struct bytes module = elf_file_section_bytes(file, ".go.module");
    if (module.size >= MODULE_TEXT + WORD && load_u64(module.data + MODULE_TEXT))
        return load_u64(module.data + MODULE_TEXT);
    struct elf_section text;
    bool is_all_go = elf_file_find_section(file, ".text", &text) &&
                     text.header.sh_size - table->size < MOST_PADDING;
    return is_all_go ? text.header.sh_addr : 0;
}

bool elf_file_find_go_table(const struct elf_file *file, struct pk_go_table *out)
{
    if (!find_content(file, out))
        return false;
    if (!out->text)
        out->text = find_text(file, out);
    return out->text != 0;
}
