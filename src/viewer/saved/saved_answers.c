/* Asks the routes what the saved page will want to know, for page/saved/transport.js. */
#include "viewer/saved/saved.h"

#include "output/verdict.h"
#include "query/table/presets.h"
#include "viewer/routes/result_cache.h"
#include "viewer/server/routes.h"

#include <stdio.h>

enum {
    CARD_LINES = 7,
    LIST_ROWS = 200,
    GRAPH_WIDTH = 300,
    FLAME_WIDTH = 1200
};

const char *saving_text(struct saving *saving, const char *format, ...)
{
    char text[128];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *kept = arena_strdup(saving->arena, text);
    saving->out->buffer->failed |= !kept;
    return kept;
}

static pk_error *put_answer(struct saving *saving, const char *key, const char *route,
                            const struct request *request)
{
    return route_run(route_find(route), saving->viewer, request, put_raw(saving->out, key));
}

/* The page does not give the parameters in `more`. */
static pk_error *put_entry(struct saving *saving, const char *route, const struct request *request,
                           const struct request *more, const char *title)
{
    struct request whole = *more;
    put_object(saving->out, NULL);
    put_text(saving->out, "route", route);
    put_text(saving->out, "title", title);
    put_object(saving->out, "params");
    for (size_t i = 0; i < request->parameter_count; i++) {
        whole.parameters[whole.parameter_count++] = request->parameters[i];
        put_text(saving->out, request->parameters[i].name, request->parameters[i].value);
    }
    end_object(saving->out);
    TRY(put_answer(saving, "answer", route, &whole));
    end_object(saving->out);
    return NULL;
}

pk_error *saving_put(struct saving *saving, const char *route, const struct request *request,
                     int rows, const char *title)
{
    const char *count = rows ? saving_text(saving, "%d", MAX(rows / saving->thinning, 1)) : NULL;
    return put_entry(saving, route, request,
                     REQUEST({"count", count}, {"from", saving->from}, {"to", saving->to}), title);
}

static pk_error *put_cards(struct saving *saving, const struct table *table)
{
    const struct request *more = REQUEST({"count", saving_text(saving, "%d", CARD_LINES)},
                                         {"from", saving->from}, {"to", saving->to});
    if (table->tracks)
        TRY(put_entry(
            saving, "tree",
            REQUEST({"table", table->name}, {"no_preset", "1"}, {"by", "pid"}, {"show", "count"}),
            more, NULL));
    for (const struct query *section = table->overview; section && section->title; section++) {
        const char *index = saving_text(saving, "%td", section - table->overview);
        if (section_is_card(section))
            TRY(put_entry(saving, "tree", REQUEST({"table", table->name}, {"section", index}), more,
                          NULL));
    }
    return NULL;
}

/* A view with stacks is saved both ways up. */
static pk_error *put_view(struct saving *saving, const struct query *preset, const char *diff,
                          const char *invert)
{
    const struct request *request = REQUEST(
        {"view", preset->name}, {"diff", diff}, {"invert", invert}, {"from", saving->from},
        {"to", saving->to}, {"width", saving_text(saving, "%d", FLAME_WIDTH / saving->thinning)});
    const struct cached_result *answer;
    TRY(cached_result_of_request(saving->viewer, request, &answer));
    if (!answer->result.row_count[SIDE_NEW] && !answer->result.row_count[SIDE_BASE])
        return NULL;
    bool has_stack = answer->plan.has_tree, is_inverted = answer->plan.query.invert;
    put_object(saving->out, NULL);
    put_bool(saving->out, "diff", diff);
    TRY(saved_tree_put(&(struct json){put_raw(saving->out, "tree")}, answer,
                       (size_t)(SAVED_TREE_LINES / saving->thinning)));
    if (has_stack)
        TRY(put_answer(saving, "flame", "flame", request));
    if (preset->drawing == DRAW_TIMELINE)
        TRY(put_answer(saving, "graph", "graph",
                       REQUEST({"view", preset->name}, {"from", saving->from}, {"to", saving->to},
                               {"width", saving_text(saving, "%d", GRAPH_WIDTH)})));
    end_object(saving->out);
    return has_stack && !invert ? put_view(saving, preset, diff, is_inverted ? "no" : "yes") : NULL;
}

/* In the order of the tables, so that the page opens the view that the server would. */
static pk_error *put_views(struct saving *saving)
{
    const struct presets *presets = saving->viewer->presets;
    const struct store *store = &saving->viewer->stores[SIDE_NEW];
    put_array(saving->out, "views");
    for (size_t table = 0; table < store->table_count; table++) {
        for (size_t i = 0; store->tables[table].row_count && i < presets->list.count; i++) {
            const struct query *query = &presets->list.items[i].query;
            if (!query->table || strcmp(query->table, store->tables[table].table->name) != 0)
                continue;
            TRY(error_prefix(put_view(saving, query, NULL, NULL), "view %s", query->name));
            if (viewer_has_trace(saving->viewer, SIDE_BASE))
                TRY(error_prefix(put_view(saving, query, "1", NULL), "view %s", query->name));
        }
    }
    end_array(saving->out);
    return NULL;
}

static pk_error *put_source(struct saving *saving, const struct source *source)
{
    const struct check_output *output = source->check_output;
    const struct store *store = &saving->viewer->stores[SIDE_NEW];
    if (source->check && !store_has_provider(store, source->check->provider))
        return NULL;
    for (const struct route *route = source->routes; route && route->name; route++) {
        for (const char *const *list = route->source ? output->lists : NULL; list && *list; list++)
            TRY(saving_put(saving, route->name, REQUEST({"list", *list}),
                           output->saved_rows ?: LIST_ROWS,
                           saving_text(saving, "%s: %s", output->heading, *list)));
    }
    return source->save_answers ? source->save_answers(saving) : NULL;
}

pk_error *saving_put_all(struct saving *saving)
{
    const struct store *store = &saving->viewer->stores[SIDE_NEW];
    put_object(saving->out, NULL);
    put_text(saving->out, "from", saving->from);
    put_text(saving->out, "to", saving->to);
    put_integer(saving->out, "flame_width", FLAME_WIDTH / saving->thinning);
    TRY(put_answer(saving, "summary", "summary", &(struct request){0}));
    TRY(put_views(saving));
    put_array(saving->out, "answers");
    TRY(saving_put(saving, "status", &(struct request){0}, 0, NULL));
    TRY(saving_put(saving, "sentences", &(struct request){0}, 0, NULL));
    TRY(saving_put(saving, "verdict", &(struct request){0}, 0, NULL));
    for (size_t i = 0; i < store->table_count; i++) {
        if (store->tables[i].row_count)
            TRY(put_cards(saving, store->tables[i].table));
    }
    for (const struct source *const *source = all_sources; *source; source++)
        TRY(put_source(saving, *source));
    end_array(saving->out);
    end_object(saving->out);
    return buffer_check(saving->out->buffer);
}
