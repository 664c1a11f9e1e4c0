/* Builds points, with the metadata of their events. */
#include "sources/calls/probe/search.h"

#include "base/macros.h"
#include "sources/calls/events.h"
#include "wire/optional_tag.h"

#include <stdio.h>

enum {
    KEPT_POINTS = 96, /* for the agent's own hooks */
    /* TraceLogging's */
    TYPE_FLOAT = 11,
    TYPE_DOUBLE = 12,
    MORE_FOLLOWS = 0x80,
};

void point_search_deinit(struct point_search *search)
{
    for (size_t i = 0; i < SHORTFALLS; i++) {
        buffer_deinit(&search->shortfalls[i].first);
        map_deinit(&search->shortfalls[i].seen);
    }
    ARRAY_DEINIT(&search->points);
    function_bounds_deinit(&search->bounds);
    elf_file_destroy(&search->binary);
}

pk_error *point_search_fall_short(struct point_search *search, enum shortfall why, const char *name)
{
    struct name_list *list = &search->shortfalls[why];
    if (map_get(&list->seen, bytes_of_string(name)))
        return NULL;
    TRY_ALLOC(map_put(&list->seen, bytes_of_string(name), list));
    if (list->count++ < MOST_LISTED_NAMES)
        buffer_printf(&list->first, "%s%.100s", list->first.size ? ", " : "", name);
    return buffer_check(&list->first);
}

struct bytes point_search_code(const struct point_search *search, uint64_t address)
{
    for (struct elf_section section = {0}; elf_file_next_section(search->binary, &section);) {
        uint64_t offset = address - section.header.sh_addr;
        if (!(section.header.sh_flags & SHF_EXECINSTR) || offset >= section.header.sh_size)
            continue;
        struct bytes all = elf_section_bytes(&section);
        return offset < all.size ? bytes_of(all.data + offset, all.size - offset) : bytes_of("", 0);
    }
    return bytes_of("", 0);
}

static void put(char *metadata, uint16_t *size, const void *bytes, size_t count)
{
    memcpy(metadata + *size, bytes, count);
    *size += count;
}

static void put_field(char *metadata, uint16_t *size, const char *name,
                      const struct pk_value *value)
{
    static const char types[] = {[PK_VALUE_SIGNED] = 9,
                                 [PK_VALUE_UNSIGNED] = 10,
                                 [PK_VALUE_ADDRESS] = 21,
                                 [PK_VALUE_FLOAT] = TYPE_DOUBLE,
                                 [PK_VALUE_TEXT] = 2};
    bool is_float = value->kind == PK_VALUE_FLOAT && value->size == sizeof(float);
    put(metadata, size, name, strlen(name) + 1);
    put(metadata, size, &(char){is_float ? (char)TYPE_FLOAT : types[value->kind]}, 1);
}

pk_error *point_add(struct point_search *search, enum pk_point_kind kind, const char *provider,
                    const char *name, uint64_t site, struct pk_point **out)
{
    *out = NULL;
    if (search->points.count + (kind <= PK_POINT_PROBE ? KEPT_POINTS : 0) >= search->room)
        return point_search_fall_short(search, SHORTFALL_TOO_MANY, name);
    TRY_ALLOC(ARRAY_RESERVE(&search->points, search->points.count + 1));
    struct pk_point *point = *out = &search->points.items[search->points.count++];
    memset(point, 0, sizeof *point);
    point->kind = (uint8_t)kind;
    point->function = point->site = site;
    struct bytes code = point_search_code(search, site);
    memcpy(point->code, code.data, MIN(code.size, sizeof point->code));
    snprintf(point->provider, sizeof point->provider, "%s", provider);
    point->start_size = 1;
    put(point->start, &point->start_size, name, MIN(strlen(name), PK_LONGEST_POINT_NAME));
    point->start_size++;
    if (kind == PK_POINT_FUNCTION) {
        point->opcode = PK_CALL_START;
        put_field(point->start, &point->start_size, "stack_pointer",
                  &(struct pk_value){.kind = PK_VALUE_ADDRESS});
        put(point->stop, &point->stop_size, point->start, point->start_size);
    }
    return NULL;
}

void point_add_value(struct pk_point *point, const char *name, struct pk_value value)
{
    memcpy(&point->values[point->value_count++], &value, sizeof value);
    put_field(point->start, &point->start_size, name, &value);
}

void point_add_result(struct pk_point *point, struct pk_value value)
{
    point->has_result = true;
    memcpy(&point->result, &value, sizeof value);
    put_field(point->stop, &point->stop_size, "return", &value);
    put_field(point->start, &point->start_size, "return", &value);
    point->start[point->start_size - 1] |= (char)MORE_FOLLOWS;
    put(point->start, &point->start_size, "\x80" PK_OPTIONAL_TAG, sizeof PK_OPTIONAL_TAG);
}

void value_apply_wish(struct pk_value *value, const struct wished_value *wished)
{
    if (wished->kind < 0 || value->kind == PK_VALUE_FLOAT)
        return;
    value->kind = (uint8_t)wished->kind;
    value->size = MIN(value->size, wished->size);
}

static int compare_sites(const void *first, const void *second)
{
    return COMPARE(((const struct pk_point *)first)->site, ((const struct pk_point *)second)->site);
}

static void mark_entry(struct point_search *search, uint64_t target)
{
    size_t low = 0, high = search->points.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (search->points.items[middle].site + 64 - PK_ENTRIES_BEFORE_SITE <= target)
            low = middle + 1;
        else
            high = middle;
    }
    for (struct pk_point *point = search->points.items + low;
         point < search->points.items + search->points.count &&
         point->site <= target + PK_ENTRIES_BEFORE_SITE;
         point++)
        point->entries |= UINT64_C(1) << (target + PK_ENTRIES_BEFORE_SITE - point->site);
}

/* The cold part of a function lies far from it, and may jump back anywhere. Bytes that only look
 * like such a jump make a point harder to patch, but do no harm. */
static void mark_far_jumps(struct point_search *search)
{
    for (struct elf_section section = {0}; elf_file_next_section(search->binary, &section);) {
        struct bytes code = section.header.sh_flags & SHF_EXECINSTR ? elf_section_bytes(&section)
                                                                    : (struct bytes){0};
        for (size_t at = 1; at + 5 <= code.size; at++) {
            if (code.data[at] == 0xe9 || (code.data[at - 1] == 0x0f && code.data[at] >> 4 == 8))
                mark_entry(search, section.header.sh_addr + at + 5 +
                                       (uint64_t)(int32_t)load_u32(code.data + at + 1));
        }
    }
}

void point_search_finish(struct point_search *search)
{
    ARRAY_SORT(&search->points, compare_sites);
    if (search->points.count)
        mark_far_jumps(search);
}
