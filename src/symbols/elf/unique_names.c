/*
 * Demangling every symbol would take long. So symbols are grouped by a key that those of one name
 * share, and a group is demangled when one of it is first asked for.
 */
#include "symbols/elf/unique_names.h"

#include "base/text.h"
#include "symbols/demangle.h"

#include <ctype.h>

enum {
    MOST_DEFINITIONS = 256 /* of one signature; those beyond share a name */
};

struct overloads {
    unsigned count;
};

/* One function, which may have several symbols: "f", "f.cold" and "f.part.0". */
struct definition {
    struct definition *next;
    uint64_t unit;
    const char *file; /* or NULL */
    bool has_whole;   /* it has a symbol that is not for a part or a copy */
};

struct signature {
    struct definition *definitions;
    unsigned count;
};

void unique_names_deinit(struct unique_names *names)
{
    ARRAY_DEINIT(&names->by_key);
    map_deinit(&names->read_keys);
    map_deinit(&names->names);
    map_deinit(&names->signatures);
    map_deinit(&names->results);
    arena_deinit(&names->arena);
    buffer_deinit(&names->plain);
    buffer_deinit(&names->signature);
}

static uint32_t hash_more(uint32_t hash, const char *text, size_t size)
{
    while (size--)
        hash = (hash ^ (uint8_t)*text++) * 16777619;
    return hash;
}

/*
 * A hash of the identifiers that a symbol starts with. It is 0 for what keeps its plain name: the
 * C++ standard library, operators new and delete, thunks, and Rust's newer symbols.
 */
static uint32_t key_of(const char *symbol)
{
    uint32_t hash = 1;
    if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return hash_more(hash, symbol, strcspn(symbol, ".@")) | 1;
    const char *at = symbol + 2 + strspn(symbol + 2, "ZNVKROL");
    if (symbol[1] == 'R' || strchr("STG", *at) || starts_with(at, "nw") || starts_with(at, "na") ||
        starts_with(at, "dl") || starts_with(at, "da") || starts_with(at, "9__gnu_cxx"))
        return 0;
    while (isdigit((unsigned char)*at)) {
        char *identifier;
        size_t size = strtoul(at, &identifier, 10);
        size = strnlen(identifier, size);
        hash = hash_more(hash, identifier, size);
        at = identifier + size + (identifier[size] == 'L');
    }
    return hash | 1;
}

static pk_error *build_index(struct unique_names *names, const struct symbol_table *table)
{
    names->is_indexed = true;
    for (size_t i = 0; i < table->sized.count; i++) {
        uint64_t key = key_of(symbol_table_describe(table, &table->sized.items[i]).name);
        TRY_ALLOC(!key || range_index_add(&names->by_key, key, key + 1, i));
    }
    TRY_ALLOC(range_index_seal(&names->by_key));
    return NULL;
}

static pk_error *demangle(struct unique_names *names, const char *symbol)
{
    buffer_clear(&names->plain);
    buffer_clear(&names->signature);
    demangle_append(&names->plain, symbol);
    demangle_append_with_parameters(&names->signature, symbol);
    TRY(buffer_check(&names->plain));
    return buffer_check(&names->signature);
}

/* Link-time optimization joins the sources, and numbers the static functions that clash. */
static struct definition definition_of(struct function_symbol symbol)
{
    static const char mark[] = ".lto_priv.";
    const char *number = strstr(symbol.name, mark);
    if (number)
        return (struct definition){.unit = (strtoull(number + strlen(mark), NULL, 10) + 1) << 32,
                                   .has_whole = true};
    return (struct definition){
        .unit = symbol.unit, .file = symbol.file, .has_whole = !strchr(symbol.name, '.')};
}

static pk_error *find_signature(struct unique_names *names, struct signature **out)
{
    if ((*out = map_get(&names->signatures, buffer_bytes(&names->signature))))
        return NULL;
    struct overloads *overloads = map_get(&names->names, buffer_bytes(&names->plain));
    TRY_ALLOC(overloads || ((overloads = ARENA_NEW(&names->arena, struct overloads, 1)) &&
                            map_put(&names->names, buffer_bytes(&names->plain), overloads)));
    overloads->count++;
    TRY_ALLOC((*out = ARENA_NEW(&names->arena, struct signature, 1)) &&
              map_put(&names->signatures, buffer_bytes(&names->signature), *out));
    return NULL;
}

static pk_error *add_symbol(struct unique_names *names, struct function_symbol symbol)
{
    struct signature *signature;
    TRY(demangle(names, symbol.name));
    TRY(find_signature(names, &signature));
    struct definition wanted = definition_of(symbol), **link = &signature->definitions;
    while (*link && (*link)->unit != wanted.unit)
        link = &(*link)->next;
    if (*link)
        (*link)->has_whole |= wanted.has_whole;
    else if (signature->count++ < MOST_DEFINITIONS)
        TRY_ALLOC(*link = arena_copy(&names->arena, &wanted, sizeof wanted));
    return NULL;
}

/* *has_several: more than one symbol has the key. */
static pk_error *read_group(struct unique_names *names, const struct symbol_table *table,
                            uint64_t key, bool *has_several)
{
    if (!names->is_indexed)
        TRY(build_index(names, table));
    const struct indexed_range *range = range_index_find(&names->by_key, key);
    *has_several = range && range_index_next(&names->by_key, range, key);
    if (!*has_several || map_get(&names->read_keys, MAP_KEY(key)))
        return NULL;
    TRY_ALLOC(map_put(&names->read_keys, MAP_KEY(key), names));
    for (; range; range = range_index_next(&names->by_key, range, key))
        TRY(add_symbol(names, symbol_table_describe(table, &table->sized.items[range->value])));
    return NULL;
}

/* The parts of a global function are local symbols, which look like a static function. */
static bool is_static(const struct signature *signature, const struct definition *definition)
{
    bool has_global = false;
    for (const struct definition *other = signature->definitions; other; other = other->next)
        has_global |= !other->unit;
    return definition->unit && (definition->has_whole || !has_global);
}

static bool has_namesakes(const struct signature *signature)
{
    unsigned count = 0;
    for (const struct definition *each = signature->definitions; each && count < 2;
         each = each->next)
        count += !each->unit || is_static(signature, each);
    return count > 1;
}

/* A function in a header is one function, however many sources have a copy of it. */
static bool is_header(const char *path)
{
    const char *ending = strrchr(basename(path), '.');
    return !ending || ending[1] == 'h' || ending[1] == 'H' || ending[1] == 'i';
}

static void append_source(struct buffer *out, const struct symbol_table *table,
                          const struct signature *signature,
                          const struct function_identity *function)
{
    if (function->is_external || (function->file && is_header(function->file)) ||
        !has_namesakes(signature))
        return;
    const struct indexed_range *range =
        function->address ? range_index_find(&table->sized, function->address) : NULL;
    struct definition wanted =
        range ? definition_of(symbol_table_describe(table, range)) : (struct definition){0};
    const char *file = wanted.file ? wanted.file : function->file;
    const struct definition *own = NULL;
    /* Sources in different folders may have one name, or none may be known. */
    unsigned earlier = 0;
    for (const struct definition *each = signature->definitions; range && each; each = each->next) {
        if (each->unit == wanted.unit)
            own = each;
        else if (each->unit && each->unit < wanted.unit)
            earlier += !file || (each->file && !strcmp(basename(each->file), basename(file)));
    }
    if (range ? !own || !(function->file || is_static(signature, own)) : !file)
        return;
    buffer_printf(out, "@%s", file ? basename(file) : "");
    if (earlier || !file)
        buffer_printf(out, "#%u", earlier + 1);
}

pk_error *unique_names_find(struct unique_names *names, const struct symbol_table *table,
                            const struct function_identity *function, const char **out)
{
    uint32_t key = key_of(function->symbol);
    bool has_several = false;
    TRY(key ? read_group(names, table, key, &has_several) : NULL);
    if (!has_several)
        return NULL;
    TRY(demangle(names, function->symbol));
    const struct overloads *overloads = map_get(&names->names, buffer_bytes(&names->plain));
    const struct signature *signature =
        map_get(&names->signatures, buffer_bytes(&names->signature));
    size_t plain_size = names->plain.size;
    struct buffer *text = overloads && overloads->count > 1 ? &names->signature : &names->plain;
    if (signature)
        append_source(text, table, signature, function);
    TRY(buffer_check(text));
    if (text->size == plain_size)
        return NULL;
    if (!(*out = map_get(&names->results, buffer_bytes(text))))
        TRY_ALLOC((*out = arena_copy(&names->arena, text->data, text->size)) &&
                  map_put(&names->results, buffer_bytes(text), *out));
    return NULL;
}
