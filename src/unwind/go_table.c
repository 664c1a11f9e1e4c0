/* Searches Go's table of functions, and decodes its lists of values by address. */
#include "unwind/go_table.h"

#include "unwind/scan.h"

#define MAGIC_OF_1_18 0xfffffff0
#define MAGIC_OF_1_20 0xfffffff1 /* a function's entry has one more field before its flags */

enum {
    INDEX_ENTRY_SIZE = 8 /* a function's start, and the offset of its entry */
};

static struct pk_scan scan_from(const struct pk_go_table *table, uint64_t offset)
{
    struct pk_scan in = pk_scan_of(table->content, 0);
    pk_scan_take(&in, offset);
    return in;
}

static uint32_t start_of(const struct pk_go_table *table, uint64_t index)
{
    return load_u32(table->content.data + table->functions + index * INDEX_ENTRY_SIZE);
}

bool pk_go_table_init(struct pk_go_table *table, struct bytes content)
{
    *table = (struct pk_go_table){.content = content};
    struct pk_scan in = pk_scan_of(content, 0);
    uint64_t magic = pk_scan_unsigned(&in, 6);
    table->instruction_size = (uint8_t)pk_scan_unsigned(&in, 1);
    if ((magic != MAGIC_OF_1_18 && magic != MAGIC_OF_1_20) || !table->instruction_size ||
        pk_scan_unsigned(&in, 1) != sizeof(uint64_t))
        return false;
    table->flags_offset = magic == MAGIC_OF_1_18 ? 37 : 41;
    table->count = pk_scan_unsigned(&in, 8);
    pk_scan_take(&in, 8); /* the number of files */
    table->text = pk_scan_unsigned(&in, 8);
    table->names = pk_scan_unsigned(&in, 8);
    table->units = pk_scan_unsigned(&in, 8);
    table->files = pk_scan_unsigned(&in, 8);
    table->values = pk_scan_unsigned(&in, 8);
    table->functions = pk_scan_unsigned(&in, 8);
    /* One more start, after the last function's, is its end. */
    if (in.failed || !table->count || table->functions > content.size ||
        table->count >= (content.size - table->functions) / INDEX_ENTRY_SIZE)
        return false;
    table->size = start_of(table, table->count);
    return true;
}

bool pk_go_find(const struct pk_go_table *table, uint64_t address, struct pk_go_function *out)
{
    uint64_t offset = address - table->text, low = 0;
    for (uint64_t high = table->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (start_of(table, middle) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || offset >= start_of(table, low))
        return false;
    struct pk_scan in = scan_from(table, table->functions + low * INDEX_ENTRY_SIZE - 4);
    in = scan_from(table, table->functions + pk_scan_unsigned(&in, 4));
    struct pk_scan entry = pk_scan_take(&in, table->flags_offset + 1u);
    if (entry.failed)
        return false;
    *out = (struct pk_go_function){
        .bounds = {table->text + start_of(table, low - 1), table->text + start_of(table, low)},
        .name = load_u32(entry.at + 4),
        .frame_sizes = load_u32(entry.at + 16),
        .file_numbers = load_u32(entry.at + 20),
        .lines = load_u32(entry.at + 24),
        .unit = load_u32(entry.at + 32),
        .flags = entry.at[table->flags_offset],
    };
    return true;
}

/* A list has pairs: a change of the value, and the number of instructions that it holds for. */
int32_t pk_go_value(const struct pk_go_table *table, const struct pk_go_function *function,
                    uint32_t list, uint64_t address)
{
    struct pk_scan in = scan_from(table, table->values + list);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->bounds.start; list;) {
        uint64_t change = pk_scan_uleb(&in);
        if (in.failed || (!change && end != function->bounds.start))
            break;
        value += (uint32_t)zigzag_decode(change);
        end += pk_scan_uleb(&in) * table->instruction_size;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

static const char *text_at(const struct pk_go_table *table, uint64_t offset)
{
    struct pk_scan in = scan_from(table, offset);
    bool is_ended = pk_scan_has_more(&in) && memchr(in.at, 0, (size_t)(in.end - in.at));
    return is_ended && *in.at ? (const char *)in.at : NULL;
}

const char *pk_go_name(const struct pk_go_table *table, const struct pk_go_function *function)
{
    return text_at(table, table->names + function->name);
}

const char *pk_go_file(const struct pk_go_table *table, const struct pk_go_function *function,
                       uint64_t address)
{
    int32_t number = pk_go_value(table, function, function->file_numbers, address);
    struct pk_scan in =
        scan_from(table, table->units + 4 * ((uint64_t)function->unit + (uint32_t)number));
    uint64_t offset = pk_scan_unsigned(&in, 4);
    return number < 0 || in.failed ? NULL : text_at(table, table->files + offset);
}
