/* Finds functions in the symbol tables, and their arguments and inlined copies in DWARF. */
#include "sources/calls/probe/functions.h"

#include "base/cleanup.h"
#include "base/glob.h"
#include "base/text.h"
#include "sources/calls/events.h"
#include "sources/calls/probe/arguments.h"
#include "symbols/demangle.h"
#include "symbols/elf/go.h"
#include "symbols/elf/search.h"
#include "symbols/elf/symbol_table.h"
#include "unwind/step.h"

#include <dwarf.h>

enum {
    DEEPEST_NAMESPACE = 16
};

/* These return twice, change stacks, or act on who called them. */
static const char *const delicate[] = {
    "*setjmp",       "*vfork",         "*clone",         "*clone3", "[gs]etcontext",
    "swapcontext",   "_Unwind_*",      "__morestack*",   "*mcount", "__fentry__",
    "__x86.get_pc*", "__x86_*_thunk*", "__tls_get_addr", NULL};

/* The functions that the agent hooks for its own ends. Any other is PK_POINT_FUNCTION. */
static enum pk_point_kind kind_of(const char *name, bool is_libc)
{
    static const char *const jumps[] = {"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", NULL};
    static const char *const loader[] = {"dlopen", "dlmopen", "dlsym", "dlvsym", NULL};
    if (strcmp(name, "__cxa_begin_catch") == 0)
        return PK_POINT_CATCH;
    if (strcmp(name, "__call_tls_dtors") == 0)
        return PK_POINT_THREAD_END;
    if (strcmp(name, "_Unwind_RaiseException") == 0)
        return PK_POINT_THROW;
    if (strcmp(name, "_Unwind_ForcedUnwind") == 0)
        return PK_POINT_CANCEL;
    if (is_libc && glob_matches_any(jumps, bytes_of_string(name)))
        return PK_POINT_LONGJMP;
    return glob_matches_any(loader, bytes_of_string(name)) ? PK_POINT_LOADER : PK_POINT_FUNCTION;
}

struct function_search {
    Elf *whole; /* holds the bytes that `tables` points into */
    struct point_search *points;
    wish_list *wishes;
    bool is_libc; /* or the loader. Only exact names, or patterns with a module, are meant there. */
    bool is_system; /* a library that the user has not written */
    struct elf_file *debug, *shared;
    struct symbol_table table;
    struct pk_tables tables;
    struct debug_info *info;
    bool has_tried_dwarf;
    struct map patched; /* by name */
    struct buffer name;
};

static void function_search_deinit(struct function_search *search)
{
    debug_info_destroy(search->info);
    symbol_table_deinit(&search->table);
    elf_file_destroy(&search->shared);
    elf_file_destroy(&search->debug);
    elf_end(search->whole);
    map_deinit(&search->patched);
    buffer_deinit(&search->name);
}

static pk_error *open_dwarf(struct function_search *search)
{
    struct elf_file *file = search->debug ?: search->points->binary;
    if (search->has_tried_dwarf || !elf_file_has_dwarf(file))
        return NULL;
    search->has_tried_dwarf = true;
    search->shared = search_shared_debug_file(search->points->symbols, file);
    return debug_info_create(file, search->shared, true, &search->info);
}

static pk_error *note_nearest(struct function_search *search, struct wish *wish, const char *name)
{
    struct suggestion suggestion = {.typed = wish->pattern};
    suggestion_offer(&suggestion, name);
    if (!suggestion.best)
        return NULL;
    suggestion = (struct suggestion){.typed = wish->pattern};
    suggestion_offer(&suggestion, wish->nearest ?: name);
    suggestion_offer(&suggestion, name);
    if (suggestion.best == name)
        TRY_ALLOC(wish->nearest = arena_strdup(search->points->arena, name));
    return NULL;
}

static pk_error *find_wish(struct function_search *search, const char *name, struct wish **out)
{
    *out = NULL;
    for (size_t i = 0; i < search->wishes->count; i++) {
        struct wish *wish = &search->wishes->items[i];
        if (search->is_libc && !wish->is_exact && !wish->module)
            continue;
        if (wish_matches(wish, search->points->module.name, name, !search->is_system)) {
            wish->is_found = true;
            *out = wish_prefer(*out, wish);
        } else if (wish->is_exact && !wish->is_found) {
            TRY(note_nearest(search, wish, name));
        }
    }
    return NULL;
}

/* Code that is jumped to with something else on the stack has no return address to replace. */
static bool starts_like_function(const struct function_search *search, uint64_t address)
{
    struct pk_step step = pk_step_find(NULL, 0, &search->tables, address);
    if (address == search->tables.entry_point)
        return false;
    return step.kind == PK_STEP_UNKNOWN ||
           (step.kind == PK_STEP_FROM_SP && step.cfa_offset == sizeof(uint64_t) &&
            step.return_offset == -(int)sizeof(uint64_t));
}

static pk_error *add_function(struct function_search *search, const struct wish *wish,
                              const struct indexed_range *range, struct function_symbol symbol)
{
    struct point_search *points = search->points;
    const char *name = buffer_string(&search->name);
    /* The rest of a function whose start was split off, so that it could be inlined. */
    if (strstr(symbol.name, ".part."))
        return point_search_fall_short(points, SHORTFALL_PARTLY_INLINED, name);
    TRY_ALLOC(map_put(&search->patched, bytes_of_string(name), wish));
    if (symbol.is_chosen_at_load)
        return point_search_fall_short(points, SHORTFALL_CHOSEN_AT_LOAD, name);
    if (glob_matches_any(delicate, bytes_of_string(name)) ||
        !starts_like_function(search, range->start))
        return point_search_fall_short(points, SHORTFALL_UNSAFE, name);
    struct pk_point *point;
    TRY(point_add(points, PK_POINT_FUNCTION, PK_CALLS_PROVIDER, name, range->start, &point));
    if (!point)
        return NULL;
    point->size = range->end - range->start;
    Dwarf_Die *die = NULL;
    if (wish->has_list || wish->is_exact)
        TRY(open_dwarf(search));
    if (search->info && (wish->has_list || wish->is_exact))
        TRY(debug_info_function(search->info, range->start, &die));
    bool is_copy = strstr(symbol.name, ".isra.") || strstr(symbol.name, ".constprop.");
    return arguments_add(points, wish, die, is_copy, point);
}

static pk_error *add_own_hook(struct point_search *points, enum pk_point_kind kind,
                              const struct indexed_range *range, const char *name)
{
    struct pk_point *point;
    TRY(point_add(points, kind, PK_CALLS_PROVIDER, name, range->start, &point));
    if (point)
        point->size = range->end - range->start;
    return NULL;
}

static pk_error *search_symbol(struct function_search *search, const struct indexed_range *range)
{
    struct point_search *points = search->points;
    struct function_symbol symbol = symbol_table_describe(&search->table, range);
    bool is_alias =
        points->points.count && points->points.items[points->points.count - 1].site == range->start;
    if (strstr(symbol.name, ".cold"))
        return NULL;
    buffer_clear(&search->name);
    demangle_append(&search->name, symbol.name);
    TRY(buffer_check(&search->name));
    const char *name = buffer_string(&search->name);
    struct wish *wish;
    TRY(find_wish(search, name, &wish));
    if (is_alias) {
        TRY_ALLOC(!wish || map_put(&search->patched, bytes_of_string(name), wish));
        return NULL;
    }
    enum pk_point_kind kind = kind_of(name, search->is_libc);
    if (kind == PK_POINT_FUNCTION)
        return wish ? add_function(search, wish, range, symbol) : NULL;
    TRY(wish ? point_search_fall_short(points, SHORTFALL_UNSAFE, name) : NULL);
    return add_own_hook(points, kind, range, name);
}

static int stop_at_first(Dwarf_Die *instance, void *context)
{
    (void)instance, (void)context;
    return DWARF_CB_ABORT;
}

static pk_error *search_inlined(struct function_search *search, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    for (int status = dwarf_child(parent, &die); status == 0;
         status = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_namespace && depth < DEEPEST_NAMESPACE)
            TRY(search_inlined(search, &die, depth + 1));
        Dwarf_Attribute attribute;
        Dwarf_Word how;
        if (dwarf_tag(&die) != DW_TAG_subprogram ||
            dwarf_formudata(dwarf_attr(&die, DW_AT_inline, &attribute), &how) != 0 ||
            (how != DW_INL_inlined && how != DW_INL_declared_inlined))
            continue;
        const char *name;
        struct wish *wish = NULL;
        TRY(debug_info_name(search->info, &die, &name));
        TRY(name ? find_wish(search, name, &wish) : NULL);
        if (wish && !map_get(&search->patched, bytes_of_string(name)))
            TRY(point_search_fall_short(search->points, SHORTFALL_INLINED, name));
        /* gcc also calls a function inlined if it has only made a changed copy of it. */
        else if (wish && dwarf_func_inline_instances(&die, stop_at_first, NULL) != 0)
            TRY(point_search_fall_short(search->points, SHORTFALL_PARTLY_INLINED, name));
    }
    return NULL;
}

static pk_error *search_all_inlined(struct function_search *search)
{
    /* A library's own inlining of its functions matters only if one of them was asked for. */
    if (search->is_libc || (search->is_system && !search->patched.count))
        return NULL;
    TRY(open_dwarf(search));
    Dwarf_Die root, content;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         search->info && dwarf_get_units(debug_info_dwarf(search->info), unit, &unit, NULL, &type,
                                         &root, &content) == 0;)
        TRY(search_inlined(search, type == DW_UT_skeleton && content.addr ? &content : &root, 0));
    return NULL;
}

pk_error *functions_search(struct point_search *points, wish_list *wishes)
{
    static const char *const libc[] = {"libc.so*", "libc-2.*", "ld-*.so*", "libpthread*", NULL};
    static const char *const system[] = {"/lib*", "/usr/lib*/*.so*", NULL};
    struct pk_go_table go;
    /* Go's runtime follows its own return addresses, and ends a program that has one of ours. */
    if (!wishes->count || elf_file_find_go_table(points->binary, &go))
        return NULL;
    CLEANUP(function_search_deinit)
    struct function_search search = {
        .points = points,
        .wishes = wishes,
        .is_libc = glob_matches_any(libc, bytes_of_string(points->module.name)),
        .is_system = glob_matches_any(system, bytes_of_string(points->module.path))};
    /* libelf never frees the sections that a handle has read before it reads the whole file. */
    search.whole = elf_begin(points->binary->fd,
                             points->binary->is_mapped ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
    struct bytes file;
    if ((file.data = (const uint8_t *)elf_rawfile(search.whole, &file.size)))
        pk_tables_from_file(&search.tables, file);
    search.tables.entry_point = points->binary->header.e_entry;
    if (!elf_file_has_dwarf(points->binary))
        search.debug = search_debug_file(points->symbols, &points->module, points->binary);
    TRY(symbol_table_add(&search.table, points->binary));
    if (!search.table.is_complete && !search.is_libc)
        TRY(symbol_table_add(&search.table, search.debug));
    TRY(symbol_table_seal(&search.table));
    for (size_t i = 0; i < search.table.sized.count; i++)
        TRY(search_symbol(&search, &search.table.sized.items[i]));
    return search_all_inlined(&search);
}
