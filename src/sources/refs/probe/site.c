/* Judges an allocation by its stack. The frames before the site say what was allocated. */
#include "sources/refs/probe/site.h"

#include "base/glob.h"
#include "base/text.h"
#include "query/own_frames.h"

enum {
    MOST_OTHERS = 12
};

enum purpose {
    PURPOSE_UNKNOWN, /* only allocators so far */
    PURPOSE_COUNTER,
    PURPOSE_BLOCK,
    PURPOSE_MEMBER /* a constructor's, and so not the object that its caller asked for */
};

struct frame_walk {
    enum purpose purpose;
    bool has_left_libraries;
    bool is_at_site;
};

void watch_site_deinit(struct watch_site *site)
{
    symbolizer_destroy(&site->symbolizer);
    buffer_deinit(&site->others);
}

static bool is_like(const char *pattern, const char *text)
{
    return glob_matches(bytes_of_string(pattern), bytes_of_string(text));
}

/* Whether the text ends in `tail`, and that starts the text or follows the separator. */
static bool ends_in(const char *text, struct bytes tail, char separator)
{
    size_t size = strlen(text);
    return size >= tail.size && memcmp(text + size - tail.size, tail.data, tail.size) == 0 &&
           (size == tail.size || text[size - tail.size - 1] == separator);
}

static bool is_site(const char *text, const struct code_place *place, const char *name)
{
    const char *colon = strrchr(text, ':');
    uint64_t line;
    if (colon && parse_unsigned(colon + 1, &line)) {
        text += strncmp(text, "./", 2) == 0 ? 2 : 0;
        return place->file && place->line == line &&
               ends_in(place->file, bytes_of(text, (size_t)(colon - text)), '/');
    }
    char room[BARE_NAME_SIZE];
    return *name && ends_in(name, bytes_of_string(function_bare_name(text, room)), ':');
}

static bool is_constructor(const char *name)
{
    const char *last = strrchr(name, ':');
    if (!last || last - name < 2)
        return false;
    size_t size = strlen(last + 1), scope = (size_t)(last - 1 - name);
    return scope >= size && memcmp(name + scope - size, last + 1, size) == 0;
}

static pk_error *note_other(struct watch_site *site, const struct code_place *place)
{
    AUTO_BUFFER struct buffer entry = {0};
    buffer_printf(&entry, " %s:%u,", basename(place->file), place->line);
    TRY(buffer_check(&entry));
    if (site->other_count < MOST_OTHERS &&
        !strstr(buffer_string(&site->others), buffer_string(&entry))) {
        site->other_count++;
        buffer_append(&site->others, entry.data, entry.size);
    }
    return buffer_check(&site->others);
}

static pk_error *visit(struct watch_site *site, struct frame_walk *walk,
                       const struct code_place *place)
{
    char room[BARE_NAME_SIZE];
    const char *name = function_bare_name(place->function, room);
    bool is_library = !place->file || source_is_standard(place->file);
    if ((walk->is_at_site = is_site(site->text, place, name)))
        return NULL;
    if (walk->purpose == PURPOSE_UNKNOWN && is_like("*__shared_count", name))
        walk->purpose = PURPOSE_COUNTER;
    if (walk->purpose == PURPOSE_UNKNOWN && !is_like("*[Aa]lloc*", name) &&
        !is_like("operator new*", name))
        walk->purpose = PURPOSE_BLOCK;
    if (walk->purpose == PURPOSE_BLOCK && !is_library && is_constructor(name))
        walk->purpose = PURPOSE_MEMBER;
    if (is_library || walk->has_left_libraries || walk->purpose != PURPOSE_COUNTER)
        return NULL;
    walk->has_left_libraries = true;
    return note_other(site, place);
}

pk_error *watch_site_judge(struct watch_site *site, enum pk_refs_request kind, struct bytes frames,
                           bool *out)
{
    struct frame_walk walk = {kind == PK_REFS_GOBJECT ? PURPOSE_COUNTER : PURPOSE_UNKNOWN};
    const uint8_t *at = frames.data, *end = at + frames.size, *nul;
    while (!walk.is_at_site && end - at > 8 && (nul = memchr(at + 8, 0, (size_t)(end - at - 8)))) {
        const char *path = (const char *)at + 8;
        struct code_module module = {basename(path), path, .kind = MODULE_ELF};
        struct code_names names;
        TRY(symbolizer_name(site->symbolizer, &module, load_u64(at), &names));
        for (size_t i = 0; i < names.count && !walk.is_at_site; i++)
            TRY(visit(site, &walk, &names.places[i]));
        at = nul + 1;
    }
    bool is_wanted = site->takes_any_block ? kind == PK_REFS_BLOCK && walk.purpose != PURPOSE_MEMBER
                                           : walk.purpose == PURPOSE_COUNTER;
    *out = walk.is_at_site && is_wanted;
    site->has_matched |= *out;
    site->has_plain_blocks |= walk.is_at_site && !is_wanted;
    return NULL;
}
