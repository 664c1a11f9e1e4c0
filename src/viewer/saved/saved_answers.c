/* Asks the routes what the saved page will want to know. page/saved_transport.js reads the result.
 */
#include "viewer/saved/saved.h"

#include "query/store/store.h"
#include "query/table/presets.h"
#include "sources/heap/tables/leaks.h"
#include "viewer/routes/result_cache.h"
#include "viewer/server/routes.h"

enum {
    TABLE_LINES = 600,
    CARD_LINES = 7,
    FLAME_WIDTH = 1200,
    LIST_ROWS = 200,
    OBJECTS = 24
};

struct saving {
    struct viewer *viewer;
    struct json *out;
    const char *from;
    const char *to;
    int thinning;
    struct arena arena;
};

static const struct card {
    const char *title;
    const char *table;
    const char *view; /* its heading leads here */
    const char *list;
    const char *show;
    const char *sort;
    const char *where;
} cards[] = {
    {"Busiest threads", "cpu", "functions", "process,pid,thread,tid", "weight_ms,percent"},
    {"Hottest functions", "cpu", "functions", "function,module", "weight_ms,percent"},
    {"Slowest regions", "regions", "regions", "name", "count,p50_ms,max_ms", "max_ms"},
    {"Errors", "events", "events", "event,provider", .where = "level >= 1 && level <= 2"},
    {"Leaks", "heap", "heap-leaks", "function,state", "count,bytes"},
    {"Longest waits", "waits", "waits", "thread,tid,reason", "count,weight_ms"},
    {"Events", "events", "events", "event,provider", .where = "provider !~ 'Pikes-*'"},
};

static const char *const verifier_lists[] = {"findings", "processes", "modules", "blocks",
                                             "pool",     "faults",    "levels",  "hangs",
                                             "pending",  "requests"};

#define REQUEST(...) \
    (&(struct request){{__VA_ARGS__}, COUNT_OF(((struct parameter[]){__VA_ARGS__}))})

/* A number as a parameter. */
static const char *spelled(struct saving *saving, int number)
{
    const char *text = arena_printf(&saving->arena, "%d", number);
    saving->out->buffer->failed |= !text;
    return text;
}

static pk_error *put_answer(struct saving *saving, const char *key, const char *route,
                            const struct request *request)
{
    return route_run(route_find(route), saving->viewer, request, put_raw(saving->out, key));
}

static bool has_rows(const struct saving *saving, const char *table)
{
    const struct store *store = saving->viewer->stores[SIDE_NEW];
    for (size_t i = 0; i < store->table_count; i++)
        if (!strcmp(store->tables[i].table->name, table))
            return store->tables[i].row_count;
    return false;
}

static pk_error *put_cards(struct saving *saving)
{
    put_array(saving->out, "cards");
    for (const struct card *card = cards; card < cards + COUNT_OF(cards); card++) {
        if (!has_rows(saving, card->table))
            continue;
        put_object(saving->out, NULL);
        put_text(saving->out, "title", card->title);
        TRY(put_answer(saving, "tree", "tree",
                       REQUEST({"view", card->view}, {"list", card->list}, {"show", card->show},
                               {"sort", card->sort}, {"where", card->where},
                               {"count", spelled(saving, CARD_LINES)}, {"from", saving->from},
                               {"to", saving->to})));
        end_object(saving->out);
    }
    end_array(saving->out);
    return NULL;
}

/* A view with stacks is saved both ways up. */
static pk_error *put_view(struct saving *saving, const char *name, const char *diff,
                          const char *invert)
{
    const struct request *request =
        REQUEST({"view", name}, {"diff", diff}, {"invert", invert}, {"from", saving->from},
                {"to", saving->to}, {"width", spelled(saving, FLAME_WIDTH / saving->thinning)});
    const struct cached_result *answer;
    TRY(cached_result_of_request(saving->viewer, request, &answer));
    if (!answer->result.row_count[SIDE_NEW] && !answer->result.row_count[SIDE_BASE])
        return NULL;
    bool has_stack = answer->plan.has_tree, is_inverted = answer->plan.query.invert;
    put_object(saving->out, NULL);
    put_bool(saving->out, "diff", diff);
    TRY(saved_tree_put(&(struct json){put_raw(saving->out, "tree")}, saving->viewer, request,
                       (size_t)(TABLE_LINES / saving->thinning)));
    if (has_stack)
        TRY(put_answer(saving, "flame", "flame", request));
    end_object(saving->out);
    return has_stack && !invert ? put_view(saving, name, diff, is_inverted ? "no" : "yes") : NULL;
}

/* In the order of the tables, so that the page opens the view that the server would. */
static pk_error *put_views(struct saving *saving)
{
    const struct presets *presets = saving->viewer->presets;
    const struct store *store = saving->viewer->stores[SIDE_NEW];
    put_array(saving->out, "views");
    for (size_t table = 0; table < store->table_count; table++) {
        for (size_t i = 0; store->tables[table].row_count && i < presets->list.count; i++) {
            const struct query *query = &presets->list.items[i].query;
            if (!query->table || strcmp(query->table, store->tables[table].table->name) != 0)
                continue;
            TRY(error_prefix(put_view(saving, query->name, NULL, NULL), "view %s", query->name));
            if (viewer_has_trace(saving->viewer, SIDE_BASE))
                TRY(error_prefix(put_view(saving, query->name, "1", NULL), "view %s", query->name));
        }
    }
    end_array(saving->out);
    return NULL;
}

static pk_error *put_lists(struct saving *saving, const char *route, const char *parameter,
                           const char *const *names, size_t count)
{
    const char *rows = spelled(saving, LIST_ROWS / saving->thinning);
    put_object(saving->out, route);
    TRY(put_answer(saving, "", route, REQUEST({"count", rows})));
    for (size_t i = 0; i < count; i++)
        TRY(put_answer(saving, names[i], route, REQUEST({parameter, names[i]}, {"count", rows})));
    end_object(saving->out);
    return NULL;
}

/* Those at fault are numbered from 0. */
static pk_error *put_objects(struct saving *saving)
{
    AUTO_BUFFER struct buffer list = {0};
    TRY(route_run(route_find("objects"), saving->viewer,
                  REQUEST({"count", spelled(saving, MAX(OBJECTS / saving->thinning, 1))}), &list));
    json_t *parsed = json_loadb((const char *)list.data, list.size, JSON_ALLOW_NUL, NULL);
    TRY_ALLOC(parsed);
    int count = (int)json_array_size(json_object_get(parsed, "rows"));
    json_decref(parsed);
    buffer_append(put_raw(saving->out, "objects"), list.data, list.size);
    put_array(saving->out, "faults");
    for (int i = 0; i < count; i++) {
        const char *number = spelled(saving, i);
        const char *nodes = spelled(saving, TABLE_LINES / saving->thinning);
        put_object(saving->out, NULL);
        TRY(put_answer(saving, "object", "object", REQUEST({"object", number})));
        TRY(put_answer(saving, "whole", "balance", REQUEST({"object", number}, {"count", nodes})));
        TRY(put_answer(saving, "unbalanced", "balance",
                       REQUEST({"object", number}, {"count", nodes}, {"ignore_balanced", "1"})));
        end_object(saving->out);
    }
    end_array(saving->out);
    return NULL;
}

static pk_error *put_all(struct saving *saving)
{
    const struct store *store = saving->viewer->stores[SIDE_NEW];
    put_object(saving->out, NULL);
    put_text(saving->out, "from", saving->from);
    put_text(saving->out, "to", saving->to);
    put_integer(saving->out, "flame_width", FLAME_WIDTH / saving->thinning);
    TRY(put_answer(saving, "summary", "summary", &(struct request){0}));
    TRY(put_answer(saving, "verdict", "verdict", &(struct request){0}));
    TRY(put_cards(saving));
    TRY(put_views(saving));
    if (store_has_provider(store, "Pikes-Heap"))
        TRY(put_lists(saving, "leaks", "kind", verdict_names, PK_VERDICTS));
    if (store_has_provider(store, "Pikes-Verifier"))
        TRY(put_lists(saving, "verifier", "list", verifier_lists, COUNT_OF(verifier_lists)));
    if (store_has_provider(store, "Pikes-Refs"))
        TRY(put_objects(saving));
    end_object(saving->out);
    return buffer_check(saving->out->buffer);
}

pk_error *saved_answers_put(struct json *out, struct viewer *viewer, const char *from,
                            const char *to, int thinning)
{
    struct saving saving = {viewer, out, from, to, thinning};
    pk_error *error = put_all(&saving);
    arena_deinit(&saving.arena);
    return error;
}
