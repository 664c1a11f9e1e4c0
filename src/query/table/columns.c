/* The common columns, the list of all sources' tables, and finding either by name. */
#include "query/table/columns.h"

#include "base/text.h"
#include "query/table/commands.h"
#include "sources/source.h"

#include <assert.h>
#include <strings.h>

static const struct stack_frame *innermost(union cell stack)
{
    static const struct stack_frame none;
    return stack.stack ? stack.stack->frame : &none;
}

static union cell module_of(union cell stack)
{
    const struct code_module *module = innermost(stack)->module;
    return (union cell){.text = module ? module->name : NULL};
}

static union cell section_of(union cell stack)
{
    return (union cell){.text = innermost(stack)->section};
}

static union cell function_of(union cell stack)
{
    return (union cell){.text = innermost(stack)->function};
}

static union cell file_of(union cell stack)
{
    return (union cell){.text = innermost(stack)->file};
}

static union cell line_of(union cell stack)
{
    uint32_t line = innermost(stack)->line;
    return (union cell){.number = line ? (int64_t)line : NO_NUMBER};
}

static union cell address_of(union cell stack)
{
    return (union cell){.number = stack.stack ? (int64_t)innermost(stack)->address : NO_NUMBER};
}

static const struct table_column common[] = {
    {"time", CELL_TIME, ROW_TIME, "when it began"},
    {"duration", CELL_DURATION, ROW_DURATION, "how long it lasted"},
    {"process", CELL_TEXT, ROW_PROCESS, "the process's name"},
    {"pid", CELL_INTEGER, ROW_PID, "its id"},
    {"thread", CELL_TEXT, ROW_THREAD, "the thread's name"},
    {"tid", CELL_INTEGER, ROW_TID, "its id"},
    {"cpu", CELL_INTEGER, ROW_CPU, "the processor"},
    {"stack", CELL_STACK, ROW_STACK, "the calls, as a tree"},
    {"frame", CELL_STACK, ROW_STACK, "each function on the stack", .is_each_frame = true},
    {"module", CELL_TEXT, ROW_STACK, "of the innermost frame", module_of},
    {"section", CELL_TEXT, ROW_STACK, "of the innermost frame", section_of},
    {"function", CELL_TEXT, ROW_STACK, "of the innermost frame", function_of},
    {"file", CELL_TEXT, ROW_STACK, "of the innermost frame", file_of},
    {"line", CELL_INTEGER, ROW_STACK, "of the innermost frame", line_of},
    {"address", CELL_ADDRESS, ROW_STACK, "of the innermost frame", address_of},
    COMMAND_COLUMN,
};

const struct table_column *columns_find(const struct table_column *columns, const char *name)
{
    for (; columns && columns->name; columns++) {
        if (strcmp(columns->name, name) == 0)
            return columns;
    }
    return NULL;
}

const struct table_column *table_all_columns(const struct table *table, struct arena *arena)
{
    size_t count = 0;
    while (table->columns && table->columns[count].name)
        count++;
    struct table_column *all = ARENA_NEW(arena, struct table_column, count + COUNT_OF(common) + 1);
    if (!all)
        return NULL;
    for (size_t i = 0; i < count; i++)
        all[i] = table->columns[i];
    for (size_t i = 0; i < COUNT_OF(common); i++) {
        bool applies = common[i].cell != ROW_DURATION || table->span != SPAN_INSTANT;
        if (applies && !columns_find(table->columns, common[i].name))
            all[count++] = common[i];
    }
    return all;
}

const struct table *all_tables[MOST_TABLES + 1];

static size_t add_tables(size_t count, const struct table *const *tables)
{
    for (; tables && *tables; tables++) {
        assert(count < MOST_TABLES);
        all_tables[count++] = *tables;
    }
    return count;
}

__attribute__((constructor)) static void gather_tables(void)
{
    size_t count = 0;
    for (const struct source *const *source = all_sources; *source; source++)
        count = add_tables(count, (*source)->tables);
    for (const struct source *const *source = all_sources; *source; source++)
        count = add_tables(count, (*source)->last_tables);
}

const struct table *table_with_role(enum table_role role)
{
    const struct table *const *table = all_tables;
    while ((*table)->role != role)
        table++;
    return *table;
}

pk_error *table_find(const char *name, const struct table **out)
{
    struct suggestion nearest = {.typed = name};
    AUTO_BUFFER struct buffer names = {0};
    for (const struct table *const *table = all_tables; *table; table++) {
        if (strcasecmp((*table)->name, name) == 0) {
            *out = *table;
            return NULL;
        }
        suggestion_offer(&nearest, (*table)->name);
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*table)->name);
    }
    if (nearest.best)
        return error_usage("unknown table \"%s\" (did you mean \"%s\"?)", name, nearest.best);
    return error_usage("unknown table \"%s\" (there are %s)", name, buffer_string(&names));
}
