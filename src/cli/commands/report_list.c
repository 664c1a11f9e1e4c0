/* Lists the views and the tables. */
#include "cli/commands/report_print.h"

#include "base/columns.h"
#include "base/escape.h"
#include "query/table/columns.h"

enum {
    NAME_WIDTH = 30
};

static void append_entry(struct buffer *out, const char *name, const char *text)
{
    buffer_append_string(out, "  ");
    append_left(out, name, NAME_WIDTH - 2);
    terminal_printf(out, "  %s\n", text ? text : "");
}

/* With no table, the user's own. */
static void list_some(struct buffer *out, const struct presets *presets, const struct table *table)
{
    bool has_heading = false;
    for (size_t i = 0; i < presets->list.count; i++) {
        const struct preset *preset = &presets->list.items[i];
        if (preset->origin ? table != NULL : !table || preset->query.table != table->name)
            continue;
        if (!has_heading)
            buffer_printf(out, "%s%s:\n", out->size ? "\n" : "",
                          table ? table->summary : "Your own");
        has_heading = true;
        append_entry(out, preset->query.name, preset->query.title);
    }
}

void report_list_views(struct buffer *out, const struct presets *presets)
{
    for (const struct table *const *table = all_tables; *table; table++)
        list_some(out, presets, *table);
    list_some(out, presets, NULL);
}

void report_list_tables(struct buffer *out)
{
    for (const struct table *const *at = all_tables; *at; at++) {
        const struct table *table = *at;
        buffer_printf(out, "%s: %s\n", table->name, table->summary);
        for (const struct table_column *column = table->columns; column && column->name; column++)
            append_entry(out, column->name, column->help);
        if (table->span != SPAN_INSTANT)
            append_entry(out, "duration", "how long it lasted");
        buffer_append_string(out, "  Aggregates: count");
        for (const struct table_aggregate *aggregate = table->aggregates;
             aggregate && aggregate->name; aggregate++)
            buffer_printf(out, "%s%s", strcmp(aggregate->name, "count") ? ", " : "",
                          strcmp(aggregate->name, "count") ? aggregate->name : "");
        buffer_append_string(out, ", percent\n\n");
    }
    AUTO_ARENA struct arena arena = {0};
    const struct table_column *column = table_all_columns(&(struct table){0}, &arena);
    out->failed |= !column;
    buffer_append_string(out, "Every table also has:\n");
    for (; column && column->name; column++)
        append_entry(out, column->name, column->help);
    append_entry(out, "provider, event, fields.NAME", "and the other columns of --where");
}
