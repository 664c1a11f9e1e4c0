/* pikes refs: each subcommand tracks the objects in its input, and prints one thing about them. */
#include "sources/refs/output/refs.h"
#include "base/spill.h"
#include "base/text.h"
#include "cli/core/console.h"
#include "cli/core/live.h"
#include "cli/core/recording.h"
#include "sources/refs/commands/refs_input.h"
#include "sources/refs/tables/ownership.h"

#include <inttypes.h>

enum {
    OUTPUT_BATCH = 64 << 10
};

struct job {
    struct ref_sink sink;
    const struct refs_format *format;
    bool is_prose; /* its text is not in the form of a Firefox script, and may have more lines */
    struct object_choice choice;
    struct function_list excluded;
    struct report_file report;
    bool has_written;
    struct refs_input input;
    struct ref_tracker tracker;
    struct spill kept; /* for `filter`: a struct kept_record and its text, for each record */
    struct buffer out;
    struct arena arena;
};

struct kept_record {
    const struct ref_object *object;
    size_t size;
};

#define AUTO_JOB CLEANUP(job_deinit)

static void job_deinit(struct job *job)
{
    ref_tracker_deinit(&job->tracker);
    refs_input_deinit(&job->input);
    function_list_deinit(&job->excluded);
    report_file_deinit(&job->report);
    spill_deinit(&job->kept);
    buffer_deinit(&job->out);
    arena_deinit(&job->arena);
}

static pk_error *add_record(struct ref_sink *sink, const struct ref_record *record)
{
    struct ref_object *object;
    return ref_tracker_add(&CONTAINER_OF(sink, struct job, sink)->tracker, record, &object);
}

static pk_error *add_bloat(struct ref_sink *sink, const struct bloat_row *row)
{
    return ref_tracker_add_bloat(&CONTAINER_OF(sink, struct job, sink)->tracker, row);
}

/* Which object at an address is meant is known only at the end. */
static pk_error *keep_record(struct ref_sink *sink, const struct ref_record *record)
{
    struct job *job = CONTAINER_OF(sink, struct job, sink);
    struct ref_object *object;
    TRY(ref_tracker_add(&job->tracker, record, &object));
    if (!object_choice_takes(&job->choice, object))
        return NULL;
    job->format->record(&job->out, record, object);
    TRY(buffer_check(&job->out));
    struct kept_record kept = {object, job->out.size};
    TRY(spill_append(&job->kept, bytes_of(&kept, sizeof kept)));
    TRY(spill_append(&job->kept, buffer_bytes(&job->out)));
    buffer_clear(&job->out);
    return NULL;
}

static pk_error *job_read(struct job *job, const struct arguments *arguments)
{
    bool is_json = strcmp(arguments_value(arguments, "format", "text"), "json") == 0;
    job->format = is_json ? &refs_json : &refs_text;
    const char *object = arguments_value(arguments, "object", NULL);
    if (object)
        TRY(object_choice_parse(object, &job->choice));
    size_t position = 0;
    for (const char *path; (path = arguments_next(arguments, "exclude", &position));)
        TRY(function_list_load(&job->excluded, path));
    TRY(report_file_init(&job->report, arguments));
    TRY(refs_input_read(&job->input, arguments, &job->sink));
    TRY(ref_tracker_finish(&job->tracker));
    const struct ref_object *found;
    if (object)
        TRY(object_choice_resolve(&job->choice, &job->tracker, &found, &position));
    return NULL;
}

static pk_error *job_write(struct job *job)
{
    if (!job->has_written)
        TRY(report_file_begin(&job->report));
    job->has_written = true;
    TRY(report_file_write(&job->report, &job->out));
    buffer_clear(&job->out);
    return NULL;
}

static pk_error *job_finish(struct job *job, uint64_t defects, int *status)
{
    struct judging *judging = &job->input.judging;
    if (defects)
        judging->verdict.subject->defects = defects;
    *status = judging_status(judging);
    if (job->is_prose || job->format == &refs_json)
        judging_complete_report(judging, &job->out);
    TRY(job_write(job));
    judging_tell(judging);
    return NULL;
}

static pk_error *choose_one(const struct job *job, const struct ref_object **out)
{
    size_t matches;
    TRY(object_choice_resolve(&job->choice, &job->tracker, out, &matches));
    const struct ref_object *object = *out;
    if (matches > 1 && !job->choice.text)
        console_note("this is %s:%" PRIu64 "; --object chooses another", object->class->name,
                     object->serial);
    else if (matches > 1)
        console_note("%zu objects match; this is %s:%" PRIu64 ". %s chooses another", matches,
                     object->class->name, object->serial,
                     job->choice.class_name.size ? "Its address, or --where 'pid == N',"
                                                 : "--object CLASS:SERIAL");
    if (!ref_object_adds_up(object))
        console_warning("the recorded calls on %s:%" PRIu64 " do not add up to its real count",
                        object->class->name, object->serial);
    return NULL;
}

static int compare_serials(const void *left, const void *right)
{
    const struct ref_object *a = *(const struct ref_object *const *)left;
    const struct ref_object *b = *(const struct ref_object *const *)right;
    if (a->serial != b->serial)
        return COMPARE(a->serial, b->serial);
    return a->class != b->class ? strcmp(a->class->name, b->class->name) : COMPARE(a->pid, b->pid);
}

static pk_error *run_leakers(const struct arguments *arguments, int *status)
{
    AUTO_JOB struct job job = {{add_record}, .tracker.without_tallies = true};
    TRY(job_read(&job, arguments));
    const struct ref_object **alive =
        ARENA_NEW(&job.arena, const struct ref_object *, job.tracker.objects.count);
    TRY_ALLOC(alive);
    size_t count = 0, overdrawn = 0, gaps = 0;
    for (size_t i = 0; i < job.tracker.objects.count; i++) {
        const struct ref_object *object = job.tracker.objects.items[i];
        if (!object_choice_takes(&job.choice, object))
            continue;
        if (ref_object_is_alive(object))
            alive[count++] = object;
        overdrawn += ref_object_count(object) < 0;
        gaps += !ref_object_adds_up(object);
    }
    if (overdrawn)
        console_warning(
            "objects that were released too often: %zu; \"pikes refs blame\" says where",
            overdrawn);
    if (gaps)
        console_warning("objects whose recorded calls do not add up to the real count: %zu", gaps);
    qsort(alive, count, sizeof(struct ref_object *), compare_serials);
    job.format->leakers(&job.out, alive, count);
    return job_finish(&job, count + overdrawn, status);
}

static pk_error *run_filter(const struct arguments *arguments, int *status)
{
    if (!arguments_has(arguments, "object"))
        return error_usage("name an object with --object ADDRESS or --object CLASS:SERIAL");
    AUTO_JOB struct job job = {
        {keep_record}, .input.is_query = true, .tracker.without_tallies = true};
    const struct ref_object *object;
    TRY(job_read(&job, arguments));
    TRY(choose_one(&job, &object));
    *status = judging_status(&job.input.judging);
    buffer_append_string(&job.out, job.format->record_marks[0]);
    struct kept_record kept;
    for (uint64_t at = 0, count = 0; at < spill_size(&job.kept); at += sizeof kept + kept.size) {
        TRY(spill_read(&job.kept, at, &kept, sizeof kept));
        if (kept.object != object)
            continue;
        buffer_append_string(&job.out, count++ ? job.format->record_marks[1] : "");
        uint8_t *room = buffer_reserve(&job.out, kept.size);
        TRY_ALLOC(room);
        TRY(spill_read(&job.kept, at + sizeof kept, room, kept.size));
        buffer_commit(&job.out, room + kept.size);
        if (job.out.size > OUTPUT_BATCH)
            TRY(job_write(&job));
    }
    buffer_append_string(&job.out, job.format->record_marks[2]);
    return job_finish(&job, 0, status);
}

static pk_error *read_number(const struct arguments *arguments, const char *name, uint64_t *out)
{
    const char *text = arguments_value(arguments, name, "0");
    return parse_unsigned(text, out)
               ? NULL
               : error_usage("--%s takes a whole number, not \"%s\"", name, text);
}

static pk_error *run_tree(const struct arguments *arguments, int *status)
{
    AUTO_JOB struct job job = {{add_record}, .input.is_query = true};
    CLEANUP(balance_tree_deinit)
    struct balance_tree tree = {{
        .excluded = &job.excluded,
        .detail = arguments_has(arguments, "collapse-to-class")    ? DETAIL_CLASS
                  : arguments_has(arguments, "collapse-to-method") ? DETAIL_METHOD
                                                                   : DETAIL_CALL,
        .subtracts_holders =
            arguments_has(arguments, "comptrs") || arguments_has(arguments, "ignore-holders"),
        .ignores_balanced = arguments_has(arguments, "ignore-balanced"),
        .is_reversed = arguments_has(arguments, "reverse"),
    }};
    TRY(read_number(arguments, "prune-depth", &tree.options.depth));
    TRY(read_number(arguments, "subtree-size", &tree.options.subtree_size));
    const struct ref_object *object;
    TRY(job_read(&job, arguments));
    TRY(choose_one(&job, &object));
    TRY(balance_tree_build(&tree, object));
    job.format->tree(&job.out, object, &tree.root);
    return job_finish(&job, 0, status);
}

static pk_error *run_comptrs(const struct arguments *arguments, int *status)
{
    AUTO_JOB struct job job = {{add_record}, .tracker.without_tallies = true};
    TRY(job_read(&job, arguments));
    if (!job.tracker.holders.count)
        console_warning("no holder took a reference; XPCOM_MEM_COMPTR_LOG logs those that do");
    const struct ref_holder **holders;
    size_t total, count = 0;
    TRY(ref_tracker_open_holders(&job.tracker, &job.arena, &holders, &total));
    for (size_t i = 0; i < total; i++) {
        if (object_choice_takes(&job.choice, holders[i]->object))
            holders[count++] = holders[i];
    }
    job.format->holders(&job.out, holders, count);
    return job_finish(&job, count, status);
}

static pk_error *run_bloat(const struct arguments *arguments, int *status)
{
    AUTO_JOB struct job job = {
        {add_record, add_bloat}, .is_prose = true, .tracker.without_tallies = true};
    struct class_totals *rows;
    size_t count;
    TRY(job_read(&job, arguments));
    TRY(ref_tracker_totals(&job.tracker, &job.arena, &rows, &count));
    job.format->bloat(&job.out, rows, count);
    uint64_t alive = 0;
    for (size_t i = 0; i < count; i++)
        alive += rows[i].alive;
    return job_finish(&job, alive, status);
}

static pk_error *run_blame(const struct arguments *arguments, int *status)
{
    AUTO_JOB struct job job = {{add_record}};
    TRY(job_read(&job, arguments));
    struct judging *judging = &job.input.judging;
    struct blame *blame = &((struct blame_run *)judging->verdict.subject->state)->blame;
    TRY(blame_init(blame, &job.tracker,
                   &(struct blame_options){.choice = job.choice,
                                           .excluded = &job.excluded,
                                           .suppressions = &judging->suppressions}));
    judging->verdict.subject->defects = blame->faults.count;
    TRY(judging_report(judging, &job.report, status));
    judging_tell(judging);
    return NULL;
}

static const struct option_spec format_options[] = {
    {"format", 0, "text|json", "text (the default) or JSON"},
    {NULL},
};

static const struct option_spec object_options[] = {
    {"object", 0, "OBJECT", "an address, or a class and a serial: Widget:3"},
    {NULL},
};

static const struct option_spec tree_options[] = {
    {"ignore-balanced", 0, NULL, "leave out subtrees whose balance is 0"},
    {"exclude", 0, "FILE", "leave out every stack with a function that the file lists"},
    {"comptrs", 0, "FILE", "subtract what the smart pointers in this log did"},
    {"ignore-holders", 0, NULL, "the same, for the smart pointers in the input itself"},
    {"collapse-to-method", 0, NULL, "one node for a function, whatever the line"},
    {"collapse-to-class", 0, NULL, "one node for a class, whatever the method"},
    {"prune-depth", 0, "N", "show N levels, the root included"},
    {"subtree-size", 0, "N", "print branches of more than N nodes apart"},
    {"reverse", 0, NULL, "start from the innermost frames"},
    {"old-style", 0, NULL, "has no effect: this is the only style"},
    {NULL},
};

static const struct option_spec blame_options[] = {
    {"exclude", 0, "FILE",
     "references taken under a function that the file lists are meant to stay"},
    {"comptrs", 0, "FILE", "a log of what smart pointers did"},
    {NULL},
};

#define REFS_COMMAND(word, ...)                                              \
    .name = #word, .operands = "[FILE...] | --session NAME | -- COMMAND",    \
    .options = {__VA_ARGS__,        judging_options,     input_options,      \
                live_input_options, report_file_options, recording_options}, \
    .program = PROGRAM_AFTER_DASHES, .implied = "refs", .run = run_##word

static const struct command blame = {
    REFS_COMMAND(blame, object_options, blame_options, defect_report_options),
    .summary = "Name the AddRef that was never released, or the Release too many.",
    .details =
        "It pairs calls by holder, by scope, and by what balanced objects of the same class show,\n"
        "so give it all the objects of a class. An object at fault is a defect.\n" STATUS_HELP "\n"
        "Examples:\n"
        "  pikes refs blame --refs Widget -- ./app\n"
        "  pikes refs blame refcounts.log comptrs.log\n",
};

static const struct command leakers = {
    REFS_COMMAND(leakers, object_options, format_options),
    .summary = "List the objects that were never destroyed.",
};

static const struct command filter = {
    REFS_COMMAND(filter, object_options, format_options),
    .summary = "Write one object's records as a Firefox log.",
};

static const struct command tree = {
    REFS_COMMAND(tree, object_options, tree_options, format_options),
    .summary = "Show one object's call tree, with AddRefs less Releases at each node.",
    .details = "Without --object it shows the last object that leaked.\n",
};

static const struct command comptrs = {
    REFS_COMMAND(comptrs, object_options, format_options),
    .summary = "List the smart pointers that took a reference and never let go.",
};

static const struct command bloat = {
    REFS_COMMAND(bloat, format_options),
    .summary = "Count the objects of each class that were created and are still alive.",
};

static const struct command *const subcommands[] = {&blame,   &leakers, &filter, &tree,
                                                    &comptrs, &bloat,   NULL};

const struct command command_refs = {
    .name = "refs",
    .summary = "Find out why a reference-counted object leaked.",
    .subcommands = subcommands,
    .details = "Each reads traces or Firefox's text logs. \"-\" is standard input.\n",
};
