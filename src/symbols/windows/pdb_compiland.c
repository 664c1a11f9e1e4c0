/* Procedures and lines are indexed at once. Inline sites are walked for each address. */
#include "symbols/windows/pdb_compiland.h"

#include "symbols/windows/codeview.h"

enum {
    SYMBOLS_SIGNATURE = 4,
    SUBSECTION_LINES = 0xf2,
    SUBSECTION_FILES = 0xf4,
    SUBSECTION_INLINEES = 0xf6,
    LINE_MASK = 0xffffff,
    LINE_HIDDEN = 0xfeefee, /* these two mark code that has no line */
    LINE_NEVER_STEP = 0xf00f00,
};

struct line_row {
    struct span span; /* to the end of its block, or to the next row */
    struct source_position position;
    uint32_t order;
};

struct inlinee {
    struct span id;
    struct source_position position;
};

void compiland_deinit(struct compiland *compiland)
{
    ARRAY_DEINIT(&compiland->procedures);
    ARRAY_DEINIT(&compiland->groups);
    ARRAY_DEINIT(&compiland->lines);
    ARRAY_DEINIT(&compiland->inlinees);
}

static pk_error *read_procedure(struct cursor *in, const coff_sections *sections,
                                struct procedure *out)
{
    struct __attribute__((packed)) {
        uint32_t parent, end, next, size, body_start, body_end, type, offset;
        uint16_t section;
        uint8_t flags;
    } fixed;
    TRY(CURSOR_READ(in, &fixed));
    out->span = (struct span){coff_address(sections, fixed.section, fixed.offset), fixed.size};
    out->end = fixed.end;
    return cursor_string(in, &out->name);
}

static pk_error *read_thunk(struct cursor *in, const coff_sections *sections, struct procedure *out)
{
    struct __attribute__((packed)) {
        uint32_t parent, end, next, offset;
        uint16_t section, size;
        uint8_t kind;
    } fixed;
    TRY(CURSOR_READ(in, &fixed));
    out->span = (struct span){coff_address(sections, fixed.section, fixed.offset), fixed.size};
    return cursor_string(in, &out->name);
}

static pk_error *read_moved_code(struct cursor *in, const coff_sections *sections,
                                 struct procedure *out)
{
    struct {
        uint32_t parent, end, size, flags, offset, parent_offset;
        uint16_t section, parent_section;
    } fixed;
    TRY(CURSOR_READ(in, &fixed));
    out->span = (struct span){coff_address(sections, fixed.section, fixed.offset), fixed.size};
    out->parent = coff_address(sections, fixed.parent_section, fixed.parent_offset);
    return NULL;
}

static pk_error *read_group(struct compiland *compiland, struct cursor *in,
                            const coff_sections *sections)
{
    struct __attribute__((packed)) {
        uint32_t size, flags, offset;
        uint16_t section;
    } fixed;
    TRY(CURSOR_READ(in, &fixed));
    struct named_span group = {{coff_address(sections, fixed.section, fixed.offset), fixed.size}};
    TRY(cursor_string(in, &group.name));
    TRY_ALLOC(!group.span.start || ARRAY_PUSH(&compiland->groups, group));
    return NULL;
}

static pk_error *read_symbols(struct compiland *compiland, const coff_sections *sections)
{
    struct cursor in = compiland->symbols;
    uint32_t signature = SYMBOLS_SIGNATURE;
    if (cursor_left(&in))
        TRY(CURSOR_READ(&in, &signature));
    if (signature != SYMBOLS_SIGNATURE)
        return cursor_error(&in, "symbols of version %u are not supported", signature);
    while (cursor_left(&in)) {
        struct codeview_record record;
        TRY(codeview_next(&in, &record));
        struct procedure procedure = {.children = (uint32_t)(in.at - in.start)};
        if (codeview_is_procedure(record.kind))
            TRY(read_procedure(&record.body, sections, &procedure));
        else if (record.kind == S_THUNK32)
            TRY(read_thunk(&record.body, sections, &procedure));
        else if (record.kind == S_SEPCODE)
            TRY(read_moved_code(&record.body, sections, &procedure));
        else if (record.kind == S_COFFGROUP)
            TRY(read_group(compiland, &record.body, sections));
        TRY_ALLOC(!procedure.span.start || ARRAY_PUSH(&compiland->procedures, procedure));
    }
    return NULL;
}

static pk_error *read_line_block(struct compiland *compiland, struct cursor *in, struct span code)
{
    struct {
        uint32_t file, count, size;
    } header;
    struct cursor block;
    TRY(CURSOR_READ(in, &header));
    TRY(cursor_split(in, header.size - sizeof header, &block));
    for (uint32_t i = 0; i < header.count; i++) {
        struct {
            uint32_t offset, line;
        } entry;
        TRY(CURSOR_READ(&block, &entry));
        /* With no prologue, two lines start a function. Its own keeps the entry point. */
        entry.offset += i && !entry.offset;
        uint32_t line = entry.line & LINE_MASK;
        struct line_row row = {
            {code.start + entry.offset, code.size - entry.offset},
            {header.file, line == LINE_HIDDEN || line == LINE_NEVER_STEP ? 0 : line},
            (uint32_t)compiland->lines.count,
        };
        TRY_ALLOC(!code.start || entry.offset >= code.size || ARRAY_PUSH(&compiland->lines, row));
    }
    return NULL;
}

static pk_error *read_lines(struct compiland *compiland, struct cursor *in,
                            const coff_sections *sections)
{
    struct {
        uint32_t offset;
        uint16_t section, flags;
        uint32_t size;
    } header;
    TRY(CURSOR_READ(in, &header));
    struct span code = {coff_address(sections, header.section, header.offset), header.size};
    while (cursor_left(in))
        TRY(read_line_block(compiland, in, code));
    return NULL;
}

static pk_error *read_inlinees(struct compiland *compiland, struct cursor *in)
{
    uint32_t has_more_files;
    TRY(CURSOR_READ(in, &has_more_files));
    while (cursor_left(in)) {
        struct inlinee inlinee = {.id.size = 1};
        uint32_t more_files = 0;
        TRY(CURSOR_READ(in, &inlinee.id.start));
        TRY(CURSOR_READ(in, &inlinee.position));
        if (has_more_files)
            TRY(CURSOR_READ(in, &more_files));
        TRY(cursor_skip(in, more_files * UINT64_C(4)));
        TRY_ALLOC(ARRAY_PUSH(&compiland->inlinees, inlinee));
    }
    return NULL;
}

static pk_error *read_subsections(struct compiland *compiland, struct cursor *in,
                                  const coff_sections *sections)
{
    for (; cursor_left(in); codeview_align(in)) {
        struct {
            uint32_t kind, size;
        } header;
        struct cursor body;
        TRY(CURSOR_READ(in, &header));
        TRY(cursor_split(in, header.size, &body));
        if (header.kind == SUBSECTION_LINES)
            TRY(read_lines(compiland, &body, sections));
        else if (header.kind == SUBSECTION_INLINEES)
            TRY(read_inlinees(compiland, &body));
        else if (header.kind == SUBSECTION_FILES)
            compiland->files = body;
    }
    return NULL;
}

/* Of the rows for one address, the last has the code. */
static int compare_rows(const void *a, const void *b)
{
    const struct line_row *left = a, *right = b;
    return left->span.start != right->span.start ? COMPARE(left->span.start, right->span.start)
                                                 : COMPARE(left->order, right->order);
}

pk_error *compiland_read(struct compiland *compiland, struct cursor symbols, struct cursor lines,
                         const coff_sections *sections)
{
    compiland->symbols = symbols;
    pk_error *error = read_symbols(compiland, sections);
    if (!error)
        error = read_subsections(compiland, &lines, sections);
    ARRAY_SORT(&compiland->procedures, span_compare);
    ARRAY_SORT(&compiland->groups, span_compare);
    ARRAY_SORT(&compiland->lines, compare_rows);
    ARRAY_SORT(&compiland->inlinees, span_compare);
    return error;
}

static struct source_line find_file(const struct compiland *compiland,
                                    struct source_position position)
{
    if (position.file + UINT64_C(4) > cursor_left(&compiland->files))
        return (struct source_line){NO_FILE_NAME};
    return (struct source_line){load_u32(compiland->files.at + position.file), position.line};
}

struct source_line compiland_line(const struct compiland *compiland, uint32_t address)
{
    const struct line_row *row = SPAN_AT(&compiland->lines, address);
    return row ? find_file(compiland, row->position) : (struct source_line){NO_FILE_NAME};
}

pk_error *compiland_inlined(const struct compiland *compiland, const struct procedure *procedure,
                            uint32_t address, struct inlined_call *calls, size_t *count)
{
    size_t room = *count;
    struct cursor in = compiland->symbols;
    *count = 0;
    TRY(cursor_skip(&in, procedure->children));
    for (size_t end = procedure->end; (size_t)(in.at - in.start) < end && *count < room;) {
        struct codeview_record record;
        TRY(codeview_next(&in, &record));
        if (record.kind != S_INLINESITE && record.kind != S_INLINESITE2)
            continue;
        struct {
            uint32_t parent, end, function_id;
        } site;
        TRY(CURSOR_READ(&record.body, &site));
        TRY(cursor_skip(&record.body, record.kind == S_INLINESITE2 ? 4 : 0));
        const struct inlinee *inlinee = SPAN_AT(&compiland->inlinees, site.function_id);
        struct source_position position = inlinee ? inlinee->position : (struct source_position){0};
        if (inline_site_covers(record.body, address - procedure->span.start, &position)) {
            calls[(*count)++] = (struct inlined_call){site.function_id,
                                                      inlinee ? find_file(compiland, position)
                                                              : (struct source_line){NO_FILE_NAME}};
            end = site.end;
        } else if (site.end > (size_t)(in.at - in.start)) {
            TRY(cursor_skip(&in, site.end - (size_t)(in.at - in.start)));
        }
    }
    return NULL;
}
