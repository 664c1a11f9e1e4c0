/* The DBI stream is a header and then a run of parts, whose sizes the header gives. */
#include "symbols/windows/pdb_index.h"

#include "symbols/windows/codeview.h"

enum {
    INFO_STREAM = 1,
    DBI_STREAM = 3,
    NO_STREAM = 0xffff,
    SECTION_ABSOLUTE = 0x200,
    LEAST_ALIGNMENT = 0x1000,
    MOST_ALIGNMENT = 0x10000,
};

#define LONG_CONTRIBUTIONS (0xeffe0000U + 20140516)

/* Places in the list of optional streams. */
enum {
    EXTRA_OMAP = 3,
    EXTRA_SECTIONS = 5,
    EXTRA_LINKED_SECTIONS = 10,
};

struct dbi_header {
    int32_t signature;
    uint32_t version;
    uint32_t age;
    uint16_t unused[4];
    uint16_t symbol_stream;
    uint16_t rebuild;
    uint32_t compilands_size;
    uint32_t contributions_size;
    uint32_t section_map_size;
    uint32_t other_sizes[2];
    uint32_t type_server;
    uint32_t extras_size;
    uint32_t edits_size;
    uint16_t flags;
    uint16_t machine;
    uint32_t padding;
};

struct stored_contribution {
    uint16_t section;
    uint16_t padding;
    uint32_t offset;
    uint32_t size;
    uint32_t flags;
    uint16_t compiland;
    uint16_t unused[5];
};

struct stored_compiland {
    uint32_t opened;
    struct stored_contribution first;
    uint16_t flags;
    uint16_t stream;
    uint32_t symbols_size;
    uint32_t old_lines_size;
    uint32_t lines_size;
    uint32_t unused[4];
};

void pdb_index_deinit(struct pdb_index *index)
{
    ARRAY_DEINIT(&index->compilands);
    ARRAY_DEINIT(&index->contributions);
    ARRAY_DEINIT(&index->sections);
    arena_deinit(&index->arena);
}

static pk_error *take_counted(struct cursor *in, uint64_t item_size, struct bytes *out)
{
    uint32_t count;
    TRY(CURSOR_READ(in, &count));
    return cursor_take(in, count * item_size, out);
}

/* Streams with names are in a hash table: the names, two sets of bits, and then the pairs. */
static pk_error *read_strings(struct pdb_index *index, struct msf *msf, struct cursor *in)
{
    static const char wanted[] = "/names";
    struct bytes names = {0}, bits;
    uint32_t count_and_capacity[2] = {0}, pair[2] = {0};
    TRY(take_counted(in, 1, &names));
    TRY(CURSOR_READ(in, &count_and_capacity));
    TRY(take_counted(in, 4, &bits));
    TRY(take_counted(in, 4, &bits));
    for (uint32_t i = 0; i < count_and_capacity[0]; i++) {
        TRY(CURSOR_READ(in, &pair));
        if (pair[0] + sizeof wanted > names.size ||
            memcmp(names.data + pair[0], wanted, sizeof wanted) != 0)
            continue;
        struct cursor strings;
        TRY(msf_read(msf, pair[1], &strings));
        if (!cursor_left(&strings))
            break;
        TRY(cursor_skip(&strings, 8));
        return take_counted(&strings, 1, &index->strings);
    }
    return NULL;
}

static pk_error *read_info(struct pdb_index *index, struct msf *msf)
{
    struct cursor in;
    TRY(msf_read(msf, INFO_STREAM, &in));
    TRY(cursor_skip(&in, 8));
    TRY(CURSOR_READ(&in, &index->identity.age));
    TRY(CURSOR_READ(&in, &index->identity.guid));
    return cursor_left(&in) ? read_strings(index, msf, &in) : NULL;
}

static pk_error *read_compilands(struct pdb_index *index, struct cursor *in)
{
    for (; cursor_left(in); codeview_align(in)) {
        struct stored_compiland stored;
        const char *name, *library;
        TRY(CURSOR_READ(in, &stored));
        TRY(cursor_string(in, &name));
        TRY(cursor_string(in, &library));
        struct compiland_entry entry = {stored.stream, stored.symbols_size, stored.old_lines_size,
                                        stored.lines_size, strcmp(name, "* Linker *") == 0};
        TRY_ALLOC(ARRAY_PUSH(&index->compilands, entry));
    }
    return NULL;
}

static pk_error *read_contributions(struct pdb_index *index, struct cursor *in)
{
    uint32_t version = 0;
    if (cursor_left(in))
        TRY(CURSOR_READ(in, &version));
    while (cursor_left(in)) {
        struct stored_contribution stored;
        TRY(CURSOR_READ(in, &stored));
        TRY(cursor_skip(in, version == LONG_CONTRIBUTIONS ? 4 : 0));
        struct contribution contribution = {
            {coff_address(&index->sections, stored.section, stored.offset), stored.size},
            stored.compiland};
        if (contribution.span.start && stored.size && stored.compiland < index->compilands.count)
            TRY_ALLOC(ARRAY_PUSH(&index->contributions, contribution));
    }
    ARRAY_SORT(&index->contributions, span_compare);
    return NULL;
}

static pk_error *read_extra(struct msf *msf, struct bytes extras, size_t place, struct cursor *out)
{
    bool is_listed = 2 * place + 2 <= extras.size;
    return msf_read(msf, is_listed ? load_u16(extras.data + 2 * place) : NO_STREAM, out);
}

static pk_error *read_extras(struct pdb_index *index, struct msf *msf, struct bytes extras)
{
    struct cursor in;
    TRY(read_extra(msf, extras, EXTRA_OMAP, &in));
    TRY(cursor_take(&in, cursor_left(&in), &index->omap));
    if (index->omap.size)
        TRY(read_extra(msf, extras, EXTRA_LINKED_SECTIONS, &in));
    if (!cursor_left(&in))
        TRY(read_extra(msf, extras, EXTRA_SECTIONS, &in));
    return coff_read_sections(&in, &index->arena, &index->sections);
}

/* Returns the end of the image. Its headers take the first unit. */
static uint64_t lay_out_sections(coff_sections *sections, uint32_t alignment)
{
    uint64_t end = alignment;
    for (size_t i = 0; i < sections->count; i++) {
        struct span *span = &sections->items[i].span;
        span->start = (uint32_t)end;
        end += ((uint64_t)span->size + alignment - 1) / alignment * alignment;
    }
    return end;
}

/*
 * NGEN writes no section headers, only each section's size. An image has no gaps, so their places
 * follow from its alignment, and the right alignment is the one that gives the image's size.
 */
static pk_error *read_section_map(struct pdb_index *index, struct cursor in, const char *path,
                                  uint32_t image_size)
{
    TRY(cursor_skip(&in, MIN(cursor_left(&in), (size_t)4)));
    while (cursor_left(&in)) {
        struct {
            uint16_t flags, unused[5];
            uint32_t offset, size;
        } entry;
        TRY(CURSOR_READ(&in, &entry));
        struct coff_section section = {.span.size = entry.size};
        TRY_ALLOC(entry.flags & SECTION_ABSOLUTE || ARRAY_PUSH(&index->sections, section));
    }
    if (!index->sections.count)
        return error_new("%s: it has no section headers", path);
    index->is_managed = true;
    for (uint32_t alignment = LEAST_ALIGNMENT; alignment <= MOST_ALIGNMENT; alignment *= 2) {
        uint64_t end = lay_out_sections(&index->sections, alignment);
        if (image_size ? end == image_size : end <= UINT32_MAX)
            return NULL;
    }
    return error_new("%s: it has no section headers, and its sections do not add up to the image",
                     path);
}

pk_error *pdb_index_read(struct pdb_index *index, struct msf *msf, uint32_t image_size)
{
    TRY(read_info(index, msf));
    struct cursor in, compilands, contributions, section_map;
    struct dbi_header header;
    struct bytes extras;
    TRY(msf_read(msf, DBI_STREAM, &in));
    if (!cursor_left(&in))
        return error_new("%s: it has only types, like a compiler's PDB and not a linker's",
                         msf->path);
    TRY(CURSOR_READ(&in, &header));
    if (header.signature != -1)
        return cursor_error(&in, "its DBI header is damaged, or older than Visual C++ 5");
    /* Tools that add to a PDB, as source indexing does, raise only the age in the info stream. */
    index->identity.age = header.age ? header.age : index->identity.age;
    index->machine = header.machine;
    index->symbol_stream = header.symbol_stream;
    TRY(cursor_split(&in, header.compilands_size, &compilands));
    TRY(cursor_split(&in, header.contributions_size, &contributions));
    TRY(cursor_split(&in, header.section_map_size, &section_map));
    for (size_t i = 0; i < COUNT_OF(header.other_sizes); i++)
        TRY(cursor_skip(&in, header.other_sizes[i]));
    TRY(cursor_skip(&in, header.edits_size));
    TRY(cursor_take(&in, header.extras_size, &extras));
    TRY(read_extras(index, msf, extras));
    if (!index->sections.count)
        TRY(read_section_map(index, section_map, msf->path, image_size));
    TRY(read_compilands(index, &compilands));
    return read_contributions(index, &contributions);
}

/* The map is pairs of addresses, in the order of the first. */
uint32_t pdb_index_linked_address(const struct pdb_index *index, uint32_t address)
{
    size_t low = 0, high = index->omap.size / 8;
    if (!high)
        return address;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (load_u32(index->omap.data + 8 * middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const uint8_t *end = index->omap.data + 8 * low;
    uint32_t linked = low ? load_u32(end - 4) : 0;
    return linked ? linked + (address - load_u32(end - 8)) : 0;
}

const char *pdb_index_string(const struct pdb_index *index, uint32_t offset)
{
    struct bytes strings = index->strings;
    if (offset >= strings.size || !memchr(strings.data + offset, 0, strings.size - offset))
        return NULL;
    return (const char *)strings.data + offset;
}
