/* Allocations, and the leaks among them. */
#include "sources/source.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/core/command.h"
#include "record/abilities.h"
#include "sources/heap/probe/pages.h"
#include "sources/heap/probe/probe.h"
#include "sources/heap/wire/scan_queue.h"
#include "viewer/server/routes.h"

#include <errno.h>
#include <fcntl.h>

extern const struct table table_heap, table_leaks;
extern const struct check leak_check;
extern const struct check_output leak_output;
extern const struct command command_leaks;

static const struct option_spec options[] = {
    {"heap", 0, "[=SIZE]",
     "record every allocation with its stack, or one in each SIZE bytes, and look for leaks at "
     "exit"},
    {NULL},
};

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    const char *text = arguments_value(arguments, "heap", NULL);
    uint64_t window = 0;
    if (text && *text && (!parse_size(text, &window) || !window || window > PK_HEAP_LARGEST_WINDOW))
        return error_usage("--heap takes a size of up to 1G, as in --heap=512K, not \"%s\"", text);
    return arguments_has(arguments, "heap") ? heap_probe_create((uint32_t)window, out) : NULL;
}

static pk_error *try_page_lists(const char **remedy)
{
    AUTO_CLOSE int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    *remedy = "use Linux 6.7 or later";
    return pages_are_found_quickly(pagemap) ? NULL : error_errno(errno, "PAGEMAP_SCAN");
}

static const struct ability abilities[] = {
    {"page_lists", "Lists of the pages in use",
     "the leak check is slower in a program that reserves many gigabytes", try_page_lists},
    {NULL},
};

const struct source source_heap = {
    .name = "heap",
    .summary = "Every allocation with its stack, and the blocks that leaked.",
    .options = options,
    .create_probe = create,
    .abilities = abilities,
    .tables = LIST_OF(table, &table_heap),
    .last_tables = LIST_OF(table, &table_leaks),
    .check = &leak_check,
    .check_output = &leak_output,
    .commands = LIST_OF(command, &command_leaks),
    .routes = (const struct route[]){{"leaks", ROUTE_TRACE, .source = "heap"}, {NULL}},
    .tab = "sources/heap/page/leaks_tab.js",
};
