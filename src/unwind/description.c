/* Parses the entries of .eh_frame and .debug_frame, and searches and builds their index. */
#include "unwind/description.h"

#include "base/macros.h"

enum {
    LONGEST_AUGMENTATION = 8
};

/* The content of the entry at *position, which moves to the next. It has failed at the end. */
static struct pk_scan take_entry(const struct pk_tables *tables, size_t *position)
{
    struct pk_scan in = pk_scan_of(tables->frames, tables->frames_address);
    pk_scan_take(&in, *position);
    uint64_t size = pk_scan_unsigned(&in, 4);
    if (size == UINT32_MAX)
        size = pk_scan_unsigned(&in, 8);
    if (!size)
        pk_scan_fail(&in);
    struct pk_scan entry = pk_scan_take(&in, size);
    *position = (size_t)(in.at - tables->frames.data);
    return entry;
}

/* An entry's first field, which is wider in the 64-bit form of .debug_frame. */
static uint64_t read_id(const struct pk_tables *tables, size_t position, struct pk_scan *in)
{
    if (!tables->is_debug_frame)
        return pk_scan_unsigned(in, 4);
    bool is_wide = !in->failed && load_u32(tables->frames.data + position) == UINT32_MAX;
    return pk_scan_signed(in, is_wide ? 8 : 4);
}

static bool read_augmentation(struct pk_scan data, const char *letters, struct pk_description *out)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            out->pointer_encoding = (uint8_t)pk_scan_unsigned(&data, 1);
        else if (*letters == 'P')
            pk_scan_pointer(&data, pk_scan_unsigned(&data, 1) & PK_POINTER_FORMAT);
        else if (*letters == 'L')
            pk_scan_unsigned(&data, 1);
        else if (*letters == 'S')
            out->is_signal_frame = true;
    }
    return !data.failed;
}

static bool read_common(const struct pk_tables *tables, size_t position, struct pk_description *out)
{
    struct pk_scan in = take_entry(tables, &(size_t){position});
    uint64_t id = read_id(tables, position, &in), version = pk_scan_unsigned(&in, 1);
    char letters[LONGEST_AUGMENTATION];
    for (size_t i = 0; (letters[i] = (char)pk_scan_unsigned(&in, 1)); i++) {
        if (i + 1 == sizeof letters)
            return false;
    }
    *out = (struct pk_description){.tables = tables, .has_augmentation = letters[0] != 0};
    /* The sizes of an address and of a segment's number. */
    if (version == 4 && pk_scan_unsigned(&in, 2) != sizeof(uint64_t))
        return false;
    out->code_factor = pk_scan_uleb(&in);
    out->data_factor = pk_scan_sleb(&in);
    out->return_column = version == 1 ? pk_scan_unsigned(&in, 1) : pk_scan_uleb(&in);
    if (id != (tables->is_debug_frame ? UINT64_MAX : 0) ||
        (version != 1 && version != 3 && version != 4) || (letters[0] && letters[0] != 'z'))
        return false;
    if (letters[0] && !read_augmentation(pk_scan_take(&in, pk_scan_uleb(&in)), letters, out))
        return false;
    out->common_program = in;
    return !in.failed;
}

/* Of the entry at *position, which moves to the next. */
static bool read_description(const struct pk_tables *tables, size_t *position,
                             struct pk_description *out)
{
    size_t start = *position;
    struct pk_scan in = take_entry(tables, position);
    size_t here = (size_t)(in.at - tables->frames.data);
    uint64_t id = read_id(tables, start, &in);
    bool has_common = tables->is_debug_frame ? id < tables->frames.size : id && id <= here;
    if (!has_common || !read_common(tables, tables->is_debug_frame ? id : here - id, out))
        return false;
    out->bounds.start = pk_scan_pointer(&in, out->pointer_encoding);
    out->bounds.end =
        out->bounds.start + pk_scan_pointer(&in, out->pointer_encoding & PK_POINTER_FORMAT);
    if (out->has_augmentation)
        pk_scan_take(&in, pk_scan_uleb(&in));
    out->program = in;
    /* In .debug_frame, a function that the linker dropped is left at 0. */
    return !in.failed && (out->bounds.start || !tables->is_debug_frame) &&
           out->bounds.start < out->bounds.end;
}

static uint64_t index_field(const struct pk_tables *tables, size_t entry, size_t offset)
{
    const uint8_t *field = tables->index.data + entry * sizeof(struct pk_index_entry) + offset;
    return tables->index_address + (uint64_t)(int64_t)(int32_t)load_u32(field);
}

static bool search(const struct pk_tables *tables, uint64_t address, struct pk_description *out)
{
    size_t low = 0, high = tables->index.size / sizeof(struct pk_index_entry);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index_field(tables, middle, offsetof(struct pk_index_entry, function)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    size_t position = index_field(tables, low - 1, offsetof(struct pk_index_entry, description)) -
                      tables->frames_address;
    return read_description(tables, &position, out) && out->bounds.start <= address &&
           address < out->bounds.end;
}

bool pk_description_find(const struct pk_tables *tables, uint64_t address,
                         struct pk_description *out)
{
    return search(tables, address, out) || (tables->debug && search(tables->debug, address, out));
}

bool pk_tables_find_function(const struct pk_tables *tables, uint64_t address,
                             struct pk_bounds *out)
{
    struct pk_description description;
    if (!pk_description_find(tables, address, &description))
        return false;
    *out = description.bounds;
    return true;
}

/* *start is the position of the entry that was found. */
static bool next_function(const struct pk_tables *tables, size_t *position, size_t *start,
                          struct pk_bounds *out)
{
    while (*position < tables->frames.size) {
        struct pk_description description;
        *start = *position;
        if (read_description(tables, position, &description)) {
            *out = description.bounds;
            return true;
        }
    }
    return false;
}

bool pk_tables_next_function(const struct pk_tables *tables, size_t *position,
                             struct pk_bounds *out)
{
    size_t start;
    return next_function(tables, position, &start, out);
}

size_t pk_tables_index_needs(const struct pk_tables *tables)
{
    size_t count = 0;
    for (size_t position = 0; !tables->index.size && position < tables->frames.size;)
        count += !take_entry(tables, &position).failed;
    return count;
}

static void sift_down(struct pk_index_entry *heap, size_t count, size_t at,
                      struct pk_index_entry entry)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].function > heap[child].function;
        if (heap[child].function <= entry.function)
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

/* Not qsort, which may allocate. */
static void sort_entries(struct pk_index_entry *entries, size_t count)
{
    for (size_t i = count / 2; i--;)
        sift_down(entries, count, i, entries[i]);
    while (count-- > 1) {
        struct pk_index_entry last = entries[count];
        entries[count] = entries[0];
        sift_down(entries, count, 0, last);
    }
}

void pk_tables_build_index(struct pk_tables *tables, struct pk_index_entry *room, size_t count)
{
    size_t used = 0, position = 0, start;
    struct pk_bounds bounds;
    if (!count)
        return;
    while (used < count && next_function(tables, &position, &start, &bounds)) {
        int64_t function = (int64_t)(bounds.start - tables->frames_address);
        if (function == (int32_t)function && start <= INT32_MAX)
            room[used++] = (struct pk_index_entry){(int32_t)function, (int32_t)start};
    }
    sort_entries(room, used);
    tables->index = bytes_of(room, used * sizeof *room);
    tables->index_address = tables->frames_address;
}
