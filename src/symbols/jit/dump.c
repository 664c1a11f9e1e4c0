/* Parses jit-PID.dump, perf's "jitdump" format: functions with their times, moves and lines. */
#include "base/cursor.h"
#include "symbols/demangle.h"
#include "symbols/jit/formats.h"

/* V8 counts in the header of the ELF file that "perf inject" would make of each function. */
#define MARK_OF_V8 0xdeadbeef

enum {
    ELF_HEADER_SIZE = 64,
    MAGIC = 0x4a695444,
    HAS_PROCESSOR_TIMES = 1,
    LONGEST_KEPT_CODE = 32,
    SHORTEST_LINE = 17,
};

enum record_type {
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    RECORD_LINES = 2,
};

struct file_header {
    uint32_t magic, version, size, machine, unused, pid;
    uint64_t time, flags;
};

struct record_header {
    uint32_t type, size;
    uint64_t time;
};

static pk_error *add_function(struct jit_listing *listing, struct jit_function function,
                              uint64_t number)
{
    TRY(jit_functions_add(&listing->functions, function));
    TRY_ALLOC(map_put(&listing->by_number, MAP_KEY(number),
                      (void *)(uintptr_t)listing->functions.list.count));
    return NULL;
}

static pk_error *read_load(struct jit_listing *listing, struct cursor *in, uint64_t time)
{
    struct {
        uint32_t pid, tid;
        uint64_t mapped_at, start, size, number;
    } load;
    struct arena *arena = &listing->functions.arena;
    const char *name;
    TRY(CURSOR_READ(in, &load));
    TRY(cursor_string(in, &name));
    struct jit_function function = {.start = load.start, .size = load.size, .time = time};
    if (listing->next.start == load.start) {
        function.lines = listing->next.lines;
        function.line_count = listing->next.line_count;
    }
    listing->next = (struct jit_function){0};
    TRY_ALLOC(function.name = arena_copy(arena, name, strnlen(name, FUNCTION_NAME_LIMIT)));
    /* The code ends the record. */
    if (load.size <= MIN(cursor_left(in), (size_t)LONGEST_KEPT_CODE)) {
        function.code = bytes_of(arena_copy(arena, in->end - load.size, load.size), load.size);
        TRY_ALLOC(function.code.data);
    }
    return add_function(listing, function, load.number);
}

static pk_error *read_move(struct jit_listing *listing, struct cursor *in, uint64_t time)
{
    struct {
        uint32_t pid, tid;
        uint64_t mapped_at, old_start, start, size, number;
    } move;
    TRY(CURSOR_READ(in, &move));
    uintptr_t position = (uintptr_t)map_get(&listing->by_number, MAP_KEY(move.number));
    if (!position)
        return NULL;
    struct jit_function function = listing->functions.list.items[position - 1];
    function.start = move.start;
    function.time = time;
    return add_function(listing, function, move.number);
}

static pk_error *read_file_name(struct jit_listing *listing, struct cursor *in, const char **out)
{
    const char *name;
    TRY(cursor_string(in, &name));
    /* This stands for the file of the line before. */
    if (strcmp(name, "\xff") == 0 || (*out = map_get(&listing->files, bytes_of_string(name))))
        return NULL;
    TRY_ALLOC((*out = arena_strdup(&listing->functions.arena, name)) &&
              map_put(&listing->files, bytes_of_string(name), *out));
    return NULL;
}

static pk_error *read_lines(struct jit_listing *listing, struct cursor *in)
{
    uint64_t start, count;
    TRY(CURSOR_READ(in, &start));
    TRY(CURSOR_READ(in, &count));
    if (count > cursor_left(in) / SHORTEST_LINE)
        return cursor_error(in, "there is no room for so many lines");
    struct jit_line *lines = ARENA_NEW(&listing->functions.arena, struct jit_line, count + 1);
    TRY_ALLOC(lines);
    const char *file = NULL;
    for (size_t i = 0; i < count; i++) {
        struct {
            uint64_t address;
            uint32_t line, column;
        } entry;
        TRY(CURSOR_READ(in, &entry));
        TRY(read_file_name(listing, in, &file));
        lines[i] = (struct jit_line){.offset = entry.address - start - listing->line_shift,
                                     .file = file,
                                     .line = entry.line};
    }
    listing->next = (struct jit_function){.start = start, .lines = lines, .line_count = count};
    return NULL;
}

/* A record that is damaged inside is passed over. */
static pk_error *read_record(struct jit_listing *listing, struct bytes record)
{
    struct cursor in = cursor_over(record, "jitdump", 0);
    struct record_header header;
    TRY(CURSOR_READ(&in, &header));
    uint64_t time = listing->has_times ? header.time : 0;
    pk_error *error = header.type == RECORD_LOAD    ? read_load(listing, &in, time)
                      : header.type == RECORD_MOVE  ? read_move(listing, &in, time)
                      : header.type == RECORD_LINES ? read_lines(listing, &in)
                                                    : NULL;
    if (error && error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    error_destroy(error);
    return NULL;
}

static void read_header(struct jit_listing *listing, struct bytes *text)
{
    struct file_header header;
    if (text->size < sizeof header)
        return;
    memcpy(&header, text->data, sizeof header);
    listing->is_over = header.magic != MAGIC || header.size < sizeof header;
    if (listing->is_over || header.size > text->size)
        return;
    listing->has_header = true;
    listing->line_shift = header.unused == MARK_OF_V8 ? ELF_HEADER_SIZE : 0;
    listing->has_times = !(header.flags & HAS_PROCESSOR_TIMES);
    *text = bytes_of(text->data + header.size, text->size - header.size);
}

pk_error *jit_parse_dump(struct jit_listing *listing, struct bytes *text)
{
    if (!listing->has_header)
        read_header(listing, text);
    while (listing->has_header && text->size >= sizeof(struct record_header)) {
        struct bytes record = {text->data,
                               load_u32(text->data + offsetof(struct record_header, size))};
        listing->is_over = record.size < sizeof(struct record_header);
        if (listing->is_over || record.size > text->size)
            break;
        *text = bytes_of(text->data + record.size, text->size - record.size);
        TRY(read_record(listing, record));
    }
    return NULL;
}
