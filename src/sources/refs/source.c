/* Changes of reference counts, from hooks or from hardware watchpoints. */
#include "sources/source.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/core/command.h"
#include "record/abilities.h"
#include "sources/refs/probe/probe.h"
#include "sources/refs/viewer/routes.h"
#include "sources/refs/wire/refs_choice.h"
#include "sources/refs/wire/watchpoint.h"

#include <errno.h>

extern const struct table table_refs, table_blame;
extern const struct check blame_check;
extern const struct check_output blame_output;
extern const struct command command_refs;

static const struct option_spec options[] = {
    {"refs", 0, "CLASSES",
     "record the reference counts of these classes or GObject types: a list, with * and ?"},
    {"watch", 0, "SITE",
     "record, through hardware watchpoints, the counters of what is allocated at FILE:LINE or in "
     "a function"},
    {NULL},
};

static const struct option_spec detailed_options[] = {
    {"watch-offset", 0, "BYTES",
     "where the counter is in the block (default: that of a std::shared_ptr or a GObject)"},
    {"objects", 0, "SERIALS", "with --refs or --watch, only these objects, such as 1,37-42"},
    {NULL},
};

static pk_error *refuse_repeats(const struct arguments *arguments, const struct option_spec *spec)
{
    for (; spec->name; spec++) {
        size_t position = 0;
        const char *first = arguments_next(arguments, spec->name, &position);
        if (first && arguments_next(arguments, spec->name, &position))
            return error_usage("give --%s once; a list has commas", spec->name);
    }
    return NULL;
}

static pk_error *read_watch(const struct arguments *arguments, struct refs_options *chosen)
{
    const char *offset = arguments_value(arguments, "watch-offset", NULL);
    uint64_t bytes;
    if (!chosen->site)
        return offset ? error_usage("--watch-offset needs --watch SITE") : NULL;
    if (!*chosen->site)
        return error_usage("--watch takes FILE:LINE or a function");
    if (*chosen->classes)
        return error_usage("give either --refs or --watch, not both");
    if (offset && (!parse_unsigned(offset, &bytes) || bytes % 4 || bytes > INT32_MAX))
        return error_usage("--watch-offset takes a multiple of 4, not \"%s\"", offset);
    chosen->offset = offset ? (int64_t)bytes : -1;
    return NULL;
}

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    struct refs_options chosen = {arguments_value(arguments, "refs", ""),
                                  arguments_value(arguments, "objects", ""),
                                  arguments_value(arguments, "watch", NULL)};
    bool has_serials = arguments_has(arguments, "objects");
    TRY(refuse_repeats(arguments, options));
    TRY(refuse_repeats(arguments, detailed_options));
    TRY(read_watch(arguments, &chosen));
    if (!chosen.site && !arguments_has(arguments, "refs"))
        return has_serials ? error_usage("--objects needs --refs CLASSES or --watch SITE") : NULL;
    if (has_serials && !pk_serials_are_valid(chosen.serials))
        return error_usage("--objects takes serials from 1, such as 1,37-42, not \"%s\"",
                           chosen.serials);
    return refs_probe_create(&chosen, out);
}

static pk_error *try_watchpoints(const char **remedy)
{
    static uint32_t watched;
    TRY(ability_try_perf((struct perf_event_attr){PERF_TYPE_BREAKPOINT, .exclude_kernel = 1,
                                                  .bp_type = HW_BREAKPOINT_W,
                                                  .bp_addr = (uintptr_t)&watched,
                                                  .bp_len = sizeof watched},
                         0, 2, remedy));
    AUTO_CLOSE int fd = pk_watchpoint_open();
    *remedy = "use Linux 5.17 or later";
    return fd < 0 ? error_errno(errno, "a watchpoint that sends a signal") : NULL;
}

static const struct ability abilities[] = {
    {"watchpoints", "Hardware watchpoints", "a plain counter cannot be watched", try_watchpoints},
    {NULL},
};

const struct source source_refs = {
    .name = "refs",
    .summary = "Every change of an object's reference count, with its stack.",
    .options = options,
    .detailed_options = detailed_options,
    .create_probe = create,
    .abilities = abilities,
    .tables = LIST_OF(table, &table_refs),
    .last_tables = LIST_OF(table, &table_blame),
    .check = &blame_check,
    .check_output = &blame_output,
    .commands = LIST_OF(command, &command_refs),
    .routes = refs_routes,
    .tab = "sources/refs/page/refs_tab.js",
    .save_answers = save_objects,
};
