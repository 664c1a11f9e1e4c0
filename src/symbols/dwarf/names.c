/* Demangles a function's linkage name or, where gcc gives none, names the scopes around it. */
#include "symbols/dwarf/names.h"

#include "base/search.h"
#include "symbols/demangle.h"

#include <dwarf.h>

enum {
    REFERENCE_LIMIT = 16,
    SCOPE_LIMIT = 32
};

/* The children of an entry, in the order of the file. */
struct family {
    size_t count;
    Dwarf_Die children[];
};

void dwarf_names_deinit(struct dwarf_names *names)
{
    map_deinit(&names->functions);
    map_deinit(&names->files);
    map_deinit(&names->families);
    arena_deinit(&names->arena);
    buffer_deinit(&names->text);
    ARRAY_DEINIT(&names->children);
}

static const char *linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ||
        dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute))
        return dwarf_formstring(&attribute);
    return NULL;
}

const char *die_symbol(Dwarf_Die *die)
{
    const char *name = linkage_name(die);
    return name ? name : dwarf_diename(die);
}

static Dwarf_Die find_declaration(Dwarf_Die die)
{
    for (int i = 0; i < REFERENCE_LIMIT; i++) {
        Dwarf_Attribute attribute;
        Dwarf_Die target;
        if ((!dwarf_attr(&die, DW_AT_abstract_origin, &attribute) &&
             !dwarf_attr(&die, DW_AT_specification, &attribute)) ||
            !dwarf_formref_die(&attribute, &target))
            break;
        die = target;
    }
    return die;
}

static pk_error *find_family(struct dwarf_names *names, Dwarf_Die *parent, struct family **out)
{
    *out = map_get(&names->families, MAP_KEY(parent->addr));
    if (*out)
        return NULL;
    names->children.count = 0;
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
        TRY_ALLOC(ARRAY_PUSH(&names->children, child));
    size_t size = names->children.count * sizeof child;
    TRY_ALLOC(*out = arena_alloc(&names->arena, 1, sizeof **out + size));
    for (; (*out)->count < names->children.count; (*out)->count++)
        (*out)->children[(*out)->count] = names->children.items[(*out)->count];
    TRY_ALLOC(map_put(&names->families, MAP_KEY(parent->addr), *out));
    return NULL;
}

/* The child that is the entry or holds it, or NULL. */
static Dwarf_Die *find_branch(struct family *family, const Dwarf_Die *die)
{
    size_t low = COUNT_LEADING(i, family->count, family->children[i].addr <= die->addr);
    return low ? &family->children[low - 1] : NULL;
}

static pk_error *append_function(struct dwarf_names *names, Dwarf_Die *die, int depth);

static pk_error *append_scope(struct dwarf_names *names, Dwarf_Die *scope, int depth)
{
    int tag = dwarf_tag(scope);
    const char *name = dwarf_diename(scope);
    if (tag == DW_TAG_lexical_block)
        return NULL;
    if (tag == DW_TAG_subprogram) {
        buffer_clear(&names->text);
        TRY(append_function(names, scope, depth + 1));
    } else if (name) {
        buffer_append_string(&names->text, name);
    } else {
        buffer_append_string(&names->text,
                             tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}");
    }
    buffer_append_string(&names->text, "::");
    return NULL;
}

/* Entries do not point to their parents, so it goes down from the root. */
static pk_error *append_scopes(struct dwarf_names *names, Dwarf_Die *declaration, int depth)
{
    Dwarf_Die root, *scope = dwarf_diecu(declaration, &root, NULL, NULL);
    int language = scope ? dwarf_srclang(scope) : DW_LANG_C;
    if (language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
        language == DW_LANG_C11)
        return NULL;
    for (; depth < SCOPE_LIMIT; depth++) {
        struct family *family;
        TRY(find_family(names, scope, &family));
        scope = find_branch(family, declaration);
        if (!scope || scope->addr == declaration->addr)
            break;
        TRY(append_scope(names, scope, depth + SCOPE_LIMIT / 8));
    }
    return NULL;
}

static pk_error *append_function(struct dwarf_names *names, Dwarf_Die *die, int depth)
{
    /* In C, a linkage name is an alias for the linker alone, like "__GI_memcpy". */
    const char *symbol = linkage_name(die), *name = dwarf_diename(die);
    if (symbol && (!name || !strncmp(symbol, "_Z", 2) || !strncmp(symbol, "_R", 2))) {
        demangle_append(&names->text, symbol);
    } else if (name) {
        Dwarf_Die declaration = find_declaration(*die);
        TRY(append_scopes(names, &declaration, depth));
        buffer_append_string(&names->text, name);
    }
    return NULL;
}

static pk_error *keep_text(struct dwarf_names *names, struct map *map, struct bytes key,
                           const char **out)
{
    TRY(buffer_check(&names->text));
    if (!names->text.size)
        return NULL;
    size_t size = MIN(names->text.size, FUNCTION_NAME_LIMIT + sizeof "...");
    TRY_ALLOC(*out = arena_copy(&names->arena, names->text.data, size));
    TRY_ALLOC(map_put(map, key, *out));
    return NULL;
}

pk_error *dwarf_names_function(struct dwarf_names *names, Dwarf_Die *die, const char **out)
{
    *out = map_get(&names->functions, MAP_KEY(die->addr));
    if (*out)
        return NULL;
    buffer_clear(&names->text);
    TRY(append_function(names, die, 0));
    return keep_text(names, &names->functions, MAP_KEY(die->addr), out);
}

/* Leaves out "." and doubled slashes. ".." stays, since what precedes it may be a link. */
static void append_path(struct buffer *out, const char *path)
{
    if (path[0] == '/')
        buffer_append_byte(out, '/');
    for (size_t size; *path; path += size + (path[size] == '/')) {
        size = strcspn(path, "/");
        if (!size || (size == 1 && path[0] == '.'))
            continue;
        if (out->size && out->data[out->size - 1] != '/')
            buffer_append_byte(out, '/');
        buffer_append(out, path, size);
    }
}

/* libdw has already put the folder before a file that is directly in it. */
static bool starts_with_folder(const char *file, const char *folder)
{
    size_t size = strlen(folder);
    return !strncmp(file, folder, size) && file[size] == '/';
}

pk_error *dwarf_names_file(struct dwarf_names *names, const char *folder, const char *file,
                           const char **out)
{
    const char *key[] = {folder, file};
    *out = map_get(&names->files, MAP_KEY(key));
    if (*out || !file)
        return NULL;
    buffer_clear(&names->text);
    if (folder && file[0] != '/' && !starts_with_folder(file, folder))
        append_path(&names->text, folder);
    append_path(&names->text, file);
    return keep_text(names, &names->files, MAP_KEY(key), out);
}
