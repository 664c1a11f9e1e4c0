/* Reads --symbols, and picks the modules whose symbols would help most. */
#include "cli/core/symbols.h"

#include "base/escape.h"
#include "cli/core/console.h"

#include <errno.h>
#include <unistd.h>

enum {
    /* Without its debug file, libc alone leaves three frames unnamed below main and each thread. */
    LEAST_UNNAMED = 4,
    LEAST_PERCENT = 5,
    MOST_LISTED = 3
};

const struct option_spec symbol_options[] = {
    {"symbols", 0, "PATH",
     "also look here for binaries, debug files, PDB and .tmf files: a folder, a file or a symbol "
     "store; "
     "may be repeated"},
    {NULL},
};

static const char *const remedies[MODULE_KINDS + 1] = {
    [MODULE_ELF] = "install the debug package, give --symbols FOLDER or set DEBUGINFOD_URLS",
    [MODULE_PE] = "give the PDB files with --symbols FOLDER or _NT_SYMBOL_PATH",
    [MODULE_KERNEL] = "record as a user who can see the addresses in /proc/kallsyms",
    [MODULE_JIT] = "have the runtime write /tmp/perf-PID.map or a jitdump file",
};

pk_error *symbol_options_read(const struct arguments *arguments, struct arena *arena,
                              struct symbolizer_options *out)
{
    const char **paths = ARENA_NEW(arena, const char *, arguments->options.count);
    TRY_ALLOC(paths);
    *out = (struct symbolizer_options){paths, .warnings = console_warnings};
    size_t position = 0;
    for (const char *path; (path = arguments_next(arguments, "symbols", &position));) {
        bool is_windows_list = strpbrk(path, "*;");
        if (!is_windows_list && access(path, F_OK) != 0)
            return error_errno(errno, "--symbols %s", path);
        paths[out->path_count++] = path;
    }
    return NULL;
}

static bool matters(const struct module_coverage *coverage, uint64_t total)
{
    return remedies[coverage->module->kind] && coverage->unnamed >= LEAST_UNNAMED &&
           coverage->unnamed * 100 >= total * LEAST_PERCENT;
}

static int compare_unnamed(const void *first, const void *second)
{
    const struct module_coverage *a = first, *b = second;
    return a->unnamed != b->unnamed ? COMPARE(b->unnamed, a->unnamed)
                                    : strcmp(a->module->path, b->module->path);
}

/* A trace may have several builds of one module, as for 32 and 64 bits. Returns how many remain. */
static size_t drop_repeated_names(struct module_coverage *list, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        while (same < kept && strcmp(list[same].module->name, list[i].module->name) != 0)
            same++;
        if (same == kept)
            list[kept++] = list[i];
    }
    return kept;
}

void warn_of_missing_symbols(const struct late_names *names)
{
    uint64_t total = 0;
    for (size_t i = 0; i < names->coverage.count; i++)
        total += names->coverage.items[i]->locations;
    struct module_coverage worst[100 / LEAST_PERCENT];
    size_t count = 0;
    for (size_t i = 0; i < names->coverage.count && count < COUNT_OF(worst); i++) {
        if (matters(names->coverage.items[i], total))
            worst[count++] = *names->coverage.items[i];
    }
    if (!count)
        return;
    qsort(worst, count, sizeof *worst, compare_unnamed);
    count = drop_repeated_names(worst, count);
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < MIN(count, (size_t)MOST_LISTED); i++) {
        terminal_printf(&list, "%s%s", i ? ", " : "", worst[i].module->name);
    }
    if (count > MOST_LISTED)
        buffer_printf(&list, " and %zu more", count - MOST_LISTED);
    console_warning("no symbols for %s; %s", buffer_string(&list), remedies[worst->module->kind]);
}
