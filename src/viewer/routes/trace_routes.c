/* The routes that say what is open: status, summary and sentences. */
#include "base/timestamp.h"
#include "output/summary.h"
#include "query/table/columns.h"
#include "query/table/presets.h"
#include "sources/source.h"
#include "trace/advice.h"
#include "viewer/routes/result_cache.h"
#include "viewer/routes/selection.h"
#include "viewer/server/routes.h"
#include "wire/atomic.h"

pk_error *answer_status(struct viewer *viewer, const struct request *request, struct json *out)
{
    (void)request;
    put_object(out, NULL);
    put_text(out, "title", viewer->title);
    put_text(out, "where", viewer->where);
    /* Readers tell their progress only when asked, so this is for the next answer. */
    STORE(&viewer->watch.is_due, true);
    put_bool(out, "has_trace", viewer_has_trace(viewer, SIDE_NEW));
    put_array(out, "tabs");
    for (const struct source *const *source = all_sources; *source; source++) {
        if ((*source)->tab)
            put_text(out, NULL, (*source)->tab);
    }
    end_array(out);
    put_real(out, "progress", (double)viewer->progress / PROGRESS_WHOLE);
    end_object(out);
    return NULL;
}

static void put_cards(struct json *out, const struct query *overview)
{
    put_array(out, "cards");
    for (const struct query *section = overview; section && section->title; section++) {
        if (!section_is_card(section))
            continue;
        put_object(out, NULL);
        put_integer(out, "section", section - overview);
        put_text(out, "title", section->title);
        put_bool(out, "is_bad", section->is_bad);
        put_text(out, "details", section->details);
        end_object(out);
    }
    end_array(out);
}

static pk_error *put_table(struct json *out, const struct reader *reader,
                           const struct stored_table *stored)
{
    static const char *const roles[] = {
        [ROLE_EVENTS] = "every_event", [ROLE_REGIONS] = "inside", [ROLE_PROFILE] = "profile"};
    const struct table *table = stored->table;
    AUTO_ARENA struct arena arena = {0};
    const struct table_column *column = table_all_columns(table, &arena);
    TRY_ALLOC(column);
    AUTO_BUFFER struct buffer notes = {0};
    if (table->describe && stored->row_count)
        table->describe(stored->state, &notes);
    put_object(out, table->name);
    put_text(out, "summary", table->summary);
    put_text(out, "role", roles[table->role]);
    put_bool(out, "has_tracks", table->tracks);
    put_bool(out, "is_held", table->span == SPAN_HELD);
    put_text(out, "row_name", table->row_name);
    put_text(out, "hint", advice_for_table(reader, table->name, table->hint));
    put_integer(out, "rows", (int64_t)stored->row_count);
    put_text(out, "notes", buffer_string(&notes));
    put_cards(out, table->overview);
    put_text(out, "stack_view", table_stack_preset(table) ? table_stack_preset(table)->name : NULL);
    put_array(out, "columns");
    for (; column->name; column++) {
        put_object(out, NULL);
        put_text(out, "name", column->name);
        put_text(out, "help", column->help);
        put_bool(out, "is_text", column->type == CELL_TEXT);
        put_bool(out, "is_amount",
                 column->type == CELL_BYTES || column->type == CELL_DURATION ||
                     column->type == CELL_REAL);
        end_object(out);
    }
    end_array(out);
    put_array(out, "aggregates");
    for (const struct table_aggregate *one = table->aggregates; one && one->name; one++)
        put_text(out, NULL, one->name);
    end_array(out);
    end_object(out);
    return NULL;
}

static void put_presets(struct json *out, const struct presets *presets)
{
    put_array(out, "presets");
    for (size_t i = 0; presets && i < presets->list.count; i++) {
        const struct query *query = &presets->list.items[i].query;
        put_object(out, NULL);
        put_text(out, "name", query->name);
        put_text(out, "title", query->title ? query->title : query->name);
        put_text(out, "table", query->table);
        end_object(out);
    }
    end_array(out);
}

static void put_providers(struct json *out, const struct store *store)
{
    AUTO_MAP struct map seen = {0};
    put_array(out, "providers");
    for (size_t i = 0; i < store->scan.types.count; i++) {
        const struct event_type *type = store->scan.types.items[i].type;
        const char *name = type ? type->provider_name : NULL;
        if (!name || map_get(&seen, bytes_of_string(name)))
            continue;
        out->buffer->failed |= !map_put(&seen, bytes_of_string(name), name);
        put_text(out, NULL, name);
    }
    end_array(out);
}

static void put_tracks(struct json *out, const struct store_timeline *timeline)
{
    static const char *const kinds[] = {[TRACK_RUNNING] = "running",
                                        [TRACK_WAITING] = "waiting",
                                        [TRACK_LEVEL] = "level",
                                        [TRACK_SLICES] = "slices",
                                        [TRACK_MARKS] = "marks"};
    put_array(out, "tracks");
    for (size_t i = 0; i < timeline->track_count; i++) {
        const struct track *track = timeline->tracks[i].track;
        const struct table_column *amount = timeline->tracks[i].amount;
        put_object(out, NULL);
        put_text(out, "name", track->name);
        put_text(out, "label", track->label);
        put_text(out, "kind", kinds[track->kind]);
        put_text(out, "unit", unit_of(amount ? amount->type : CELL_INTEGER));
        put_text(out, "colour", track->colours[0]);
        put_text(out, "dark_colour", track->colours[1]);
        put_bool(out, "is_alert", track->is_alert);
        end_object(out);
    }
    end_array(out);
}

pk_error *answer_summary(struct viewer *viewer, const struct request *request, struct json *out)
{
    (void)request;
    const struct store *store = &viewer->stores[SIDE_NEW];
    struct reader_totals totals = reader_totals(store->reader);
    char start[TIMESTAMP_TEXT_SIZE];
    put_object(out, NULL);
    put_text(out, "title", viewer->title);
    put_text(out, "where", viewer->where);
    put_text(out, "start", timestamp_format(store->start, start));
    put_integer(out, "duration", store->length);
    put_integer(out, "lost", (int64_t)totals.lost);
    put_bool(out, "damaged", totals.damaged);
    put_bool(out, "has_base", viewer_has_trace(viewer, SIDE_BASE));
    put_providers(out, store);
    put_tracks(out, &viewer->timeline);
    put_presets(out, viewer->presets);
    put_object(out, "tables");
    for (size_t i = 0; i < store->table_count; i++)
        TRY(put_table(out, store->reader, &store->tables[i]));
    end_object(out);
    end_object(out);
    return NULL;
}

/* Those that open the overview, for a range of time. They are those of "pikes report". */
pk_error *answer_sentences(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct selection selection;
    TRY(selection_read(request, viewer_origin(viewer), &selection));
    const struct store *store = &viewer->stores[SIDE_NEW];
    CLEANUP(summary_deinit) struct summary summary = {0};
    /* Shares of what a filter has left, or of several runs together, would be false. */
    if (!viewer->where && reader_trace_count(store->reader) == 1)
        TRY(summary_of_store(&summary, store,
                             (struct time_range){.from = selection.from, .to = selection.to}));
    put_object(out, NULL);
    put_text(out, "all_clear", summary_all_clear(&summary));
    summary_put(out, "rows", &summary, NULL);
    end_object(out);
    return NULL;
}
