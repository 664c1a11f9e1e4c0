/* The routes of reference-counted objects: their list, one's blame and history, and its tree. */
#include "sources/refs/output/refs.h"
#include "sources/refs/viewer/routes.h"
#include "viewer/routes/verdict.h"
#include "viewer/saved/saved.h"

enum {
    HISTORY_POINTS = 600,
    MOST_SUSPECTS = 12,
    MOST_NODES = 20000
};

static pk_error *find_run(struct viewer *viewer, const struct request *request,
                          struct blame_run **out)
{
    return viewer_check(viewer, request, &blame_check, (void **)out);
}

static pk_error *find_entry(struct viewer *viewer, const struct request *request,
                            struct blame_run **run, size_t *out)
{
    int64_t number = INT64_MAX;
    TRY(find_run(viewer, request, run));
    TRY(request_integer(request, "object", 0, INT64_MAX, &number));
    *out = (size_t)number;
    return *out < (*run)->objects.count ? NULL : error_usage("there is no such object");
}

/* Points of [time, last count, least, most]. In a long history each stands for several calls. */
static pk_error *put_history(struct json *out, struct blame_run *run,
                             const struct ref_object *object, int64_t origin)
{
    TRY(blame_read_history(run, object));
    const struct count_change *steps = run->history.items;
    size_t count = run->history.count, stride = (count + HISTORY_POINTS - 1) / HISTORY_POINTS;
    put_integer(out, "calls", (int64_t)count);
    put_array(out, "history");
    for (size_t i = 0; i < count; i += stride) {
        size_t last = MIN(i + stride, count) - 1;
        int32_t least = INT32_MAX, most = INT32_MIN;
        for (size_t k = i; k <= last; k++) {
            least = MIN(least, steps[k].count);
            most = MAX(most, steps[k].count);
        }
        put_array(out, NULL);
        put_integer(out, NULL, (int64_t)((uint64_t)steps[last].time - (uint64_t)origin));
        put_integer(out, NULL, steps[last].count);
        put_integer(out, NULL, least);
        put_integer(out, NULL, most);
        end_array(out);
    }
    end_array(out);
    return NULL;
}

static pk_error *answer_object(struct viewer *viewer, const struct request *request,
                               struct json *out)
{
    struct blame_run *run;
    size_t number;
    TRY(find_entry(viewer, request, &run, &number));
    const struct listed_object *entry = &run->objects.items[number];
    const struct fault *fault = entry->fault;
    refs_open_listed(out, run, number);
    put_bool(out, "adds_up", ref_object_adds_up(entry->object));
    put_bool(out, "certain", !fault || fault->is_certain);
    struct listing suspects = {.count = MOST_SUSPECTS};
    put_array(out, "suspects");
    for (size_t i = 0; fault && i < fault->suspect_count; i++) {
        if ((fault->is_certain && fault->suspects[i].reason == REASON_ALTERNATIVE) ||
            !listing_takes(&suspects))
            continue;
        refs_open_suspect(out, fault, &fault->suspects[i]);
        put_stack(out, "stack", fault->suspects[i].site);
        end_object(out);
    }
    end_array(out);
    put_integer(out, "more_suspects", MAX(suspects.total - suspects.count, 0));
    put_stack(out, "created", entry->object->created);
    TRY(put_history(out, run, entry->object, viewer_origin(viewer)));
    end_object(out);
    return NULL;
}

static void put_nodes(struct json *out, const struct balance_node *node, int depth,
                      struct listing *listing)
{
    if (listing_takes(listing)) {
        refs_open_node(out, NULL, node);
        put_integer(out, "depth", depth);
        put_text(out, "function", node->frame ? node->frame->function : NULL);
        end_object(out);
    }
    for (const struct balance_node *child = node->child; child; child = child->next)
        put_nodes(out, child, depth + 1, listing);
}

static pk_error *answer_balance(struct viewer *viewer, const struct request *request,
                                struct json *out)
{
    struct blame_run *run;
    size_t number;
    TRY(find_entry(viewer, request, &run, &number));
    CLEANUP(function_list_deinit) struct function_list excluded = {0};
    for (const char *at = request_text(request, "exclude", ""); *at; at += *at == '\n') {
        size_t length = strcspn(at, "\n");
        /* A name that was clicked is no pattern. */
        if (length)
            TRY_ALLOC(map_put(&excluded.names, bytes_of(at, length), &excluded));
        at += length;
    }
    CLEANUP(balance_tree_deinit)
    struct balance_tree tree = {{
        .excluded = &excluded,
        .detail = request_flag(request, "by_function") ? DETAIL_METHOD : DETAIL_CALL,
        .subtracts_holders = request_flag(request, "ignore_holders"),
        .ignores_balanced = request_flag(request, "ignore_balanced"),
        .is_reversed = request_flag(request, "reverse"),
    }};
    TRY(balance_tree_build(&tree, run->objects.items[number].object));
    struct listing listing = {.count = MOST_NODES};
    TRY(request_integer(request, "count", 1, MOST_NODES, &listing.count));
    put_object(out, NULL);
    put_array(out, "rows");
    put_nodes(out, &tree.root, 0, &listing);
    listing_end(&listing, out);
    end_object(out);
    return NULL;
}

pk_error *save_objects(struct saving *saving)
{
    struct blame_run *run;
    TRY(find_run(saving->viewer, REQUEST({"from", saving->from}, {"to", saving->to}), &run));
    size_t count = run->objects.count;
    for (size_t i = 0; i < MIN(count, (size_t)MAX(SAVED_OBJECTS / saving->thinning, 1)); i++) {
        const char *number = saving_text(saving, "%zu", i);
        TRY(saving_put(saving, "object", REQUEST({"object", number}), 0, NULL));
        TRY(saving_put(saving, "balance", REQUEST({"object", number}), SAVED_TREE_LINES, NULL));
        TRY(saving_put(saving, "balance", REQUEST({"object", number}, {"ignore_balanced", "1"}),
                       SAVED_TREE_LINES, NULL));
    }
    return NULL;
}

const struct route refs_routes[] = {
    {"objects", ROUTE_TRACE, .source = "refs"},
    {"object", ROUTE_TRACE, answer_object},
    {"balance", ROUTE_TRACE, answer_balance},
    {NULL},
};
