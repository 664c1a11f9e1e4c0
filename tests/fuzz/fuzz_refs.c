/* The input is a Firefox log. It is balanced, blamed and printed in both formats. */
#include "target.h"

#include "base/cleanup.h"
#include "output/verdict.h"
#include "sources/refs/output/refs.h"
#include "sources/refs/tables/check.h"
#include "trace/refs/log.h"

#include <fcntl.h>

extern const struct check_output blame_output;

struct run {
    struct ref_sink sink;
    struct ref_tracker tracker;
    struct buffer out;
};

static const struct refs_format *const formats[] = {&refs_text, &refs_json};

static pk_error *add_record(struct ref_sink *sink, const struct ref_record *record)
{
    struct run *run = CONTAINER_OF(sink, struct run, sink);
    struct ref_object *object;
    TRY(ref_tracker_add(&run->tracker, record, &object));
    formats[record->time % 2]->record(&run->out, record, object);
    return NULL;
}

static pk_error *add_bloat(struct ref_sink *sink, const struct bloat_row *row)
{
    return ref_tracker_add_bloat(&CONTAINER_OF(sink, struct run, sink)->tracker, row);
}

static void draw_tree(struct run *run, const struct ref_object *object, size_t choice)
{
    CLEANUP(balance_tree_deinit)
    struct balance_tree tree = {
        {.detail = choice % 3, .is_reversed = choice & 4, .subtree_size = choice & 2}};
    REQUIRE(!balance_tree_build(&tree, object));
    REQUIRE(tree.root.balance == object->balance);
    formats[choice % 2]->tree(&run->out, object, &tree.root);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    CLEANUP(log_stacks_deinit) struct log_stacks stacks = {0};
    struct run run = {{add_record, add_bloat}};
    struct ref_log log = {nothing, "input", bytes_of(data, size), &stacks};
    /* Only text in UTF-16 or UTF-32 can be past reading. */
    pk_error *error = ref_log_read(&log, &run.sink);
    REQUIRE(!error || data[0] >= 0xfe || memchr(data, 0, MIN(size, 4)));
    error_destroy(error);
    REQUIRE(!ref_tracker_finish(&run.tracker));
    for (size_t i = 0; i < MIN(run.tracker.objects.count, 4); i++)
        draw_tree(&run, run.tracker.objects.items[i], size + i);
    struct blame_run blamed = {0};
    struct class_totals *rows;
    size_t count;
    REQUIRE(!blame_init(&blamed.blame, &run.tracker, &(struct blame_options){0}));
    REQUIRE(!ref_tracker_totals(&run.tracker, &blamed.blame.arena, &rows, &count));
    blame_output.text(&run.out, &blamed, NULL);
    check_append_json(&run.out, &blame_output, &(struct check_run){.state = &blamed});
    formats[size % 2]->bloat(&run.out, rows, count);
    blame_deinit(&blamed.blame);
    ref_tracker_deinit(&run.tracker);
    buffer_deinit(&run.out);
    return 0;
}
