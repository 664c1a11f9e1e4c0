/* The functions in the symbol tables of a module's files. */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/range_index.h"

/* A zeroed table is ready to use. The files must outlive it. */
struct symbol_table {
    ARRAY(struct symbol_source) sources;
    range_index sized;
    range_index labels; /* symbols without a size, which hand-written code has */
    range_index units;  /* by position in .symtab: where the symbols of each source start */
    bool is_complete;   /* it has a .symtab, and so local functions too */
};

void symbol_table_deinit(struct symbol_table *table);

/* The file may be NULL. */
pk_error *symbol_table_add(struct symbol_table *table, const struct elf_file *file);
pk_error *symbol_table_seal(struct symbol_table *table);

/*
 * The symbol that covers the address, or NULL. Of several aliases it gives the one that callers
 * would write, and between equals `preferred`, which may be NULL.
 */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address,
                              const char *preferred);

struct function_symbol {
    const char *name;
    const char *file;       /* the source of a static function, or NULL */
    uint32_t unit;          /* tells the sources of static functions apart; 0 for any other */
    bool is_chosen_at_load; /* an IFUNC, whose code only picks the real function */
};

/* Describes an item of `sized`. */
struct function_symbol symbol_table_describe(const struct symbol_table *table,
                                             const struct indexed_range *range);
/* How far the address is into the symbol that covers it. */
uint64_t symbol_table_offset(const struct symbol_table *table, uint64_t address);
/* The last label from `lowest` up to the address with no sized symbol after it, or NULL. */
const char *symbol_table_find_label(const struct symbol_table *table, uint64_t lowest,
                                    uint64_t address);
