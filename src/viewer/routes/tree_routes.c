/* The routes of the pivot table: tree, reveal, longest and csv. */
#include "output/report/words.h"
#include "query/frame_match.h"
#include "viewer/routes/outline.h"
#include "viewer/server/routes.h"

#include <math.h>

enum {
    MOST_CSV_ROWS = 200000
};

void put_headings(struct json *out, const struct cached_result *answer)
{
    const struct plan *plan = &answer->plan;
    const struct result *result = &answer->result;
    put_text(out, "table", plan->table->name);
    put_text(out, "view", plan->query.name);
    put_text(out, "by", answer->asked.grouped);
    put_text(out, "list", answer->asked.listed);
    put_text(out, "where", plan->query.where);
    put_bool(out, "invert", plan->query.invert);
    put_bool(out, "has_stack", plan->has_tree);
    put_text(out, "sort",
             plan->sort_key < 0 ? plan->aggregates[plan->sort_aggregate].name
                                : plan->keys[plan->sort_key].name);
    put_bool(out, "ascends", (plan->sort_key < 0) == plan->is_reversed);
    put_text(out, "unit", aggregate_unit(&plan->aggregates[plan->measure]));
    put_real(out, "whole", result->whole[SIDE_NEW]);
    put_real(out, "base_whole", result->whole[SIDE_BASE]);
    put_real(out, "count", result->row_count[SIDE_NEW]);
    put_integer(out, "idle", (int64_t)answer->idle_count);
    put_array(out, "show");
    for (size_t i = 0; i < plan->shown_count; i++) {
        put_object(out, NULL);
        put_text(out, "name", plan->aggregates[i].name);
        put_text(out, "heading", plan->aggregates[i].heading);
        put_text(out, "unit", aggregate_unit(&plan->aggregates[i]));
        end_object(out);
    }
    end_array(out);
}

/* Replaces `text` with what the line shows in the column of this key. */
static void spell_cell(struct buffer *text, const struct result *result, const struct group *group,
                       size_t key)
{
    const struct group *holder = group_at_key(result, group, key);
    buffer_clear(text);
    if (holder)
        append_cell(text, &result->plan->keys[key], group_cell(holder, key));
}

static void spell_label(struct buffer *text, const struct outline *outline,
                        const struct group *group)
{
    buffer_clear(text);
    if (group->parent && group->key < outline->grouped_count)
        append_label(text, &outline->answer->plan, group);
}

/* How many of the groups above it have others beside them. */
static int64_t forks_above(const struct group *group)
{
    int64_t count = 0;
    for (; group->parent && group->parent->parent; group = group->parent)
        count += group->parent->children->next != NULL;
    return count;
}

void put_line_keys(struct json *out, const struct outline *outline, struct line line,
                   struct buffer *text)
{
    const struct result *result = &outline->answer->result;
    const struct plan *plan = result->plan;
    const struct group *group = line.group;
    const char *function, *module;
    group_function(result, group, &function, &module);
    put_integer(out, "id", group->mark);
    put_integer(out, "depth", (int64_t)line.depth);
    put_integer(out, "forks", MIN(forks_above(group), (int64_t)line.depth));
    if (group->children)
        put_bool(out, "open", outline_is_open(outline, group));
    spell_label(text, outline, group);
    put_bytes(out, "label", buffer_bytes(text));
    put_text(out, "function", function);
    put_text(out, "module", module);
    put_bool(out, "is_frame", group->is_frame);
    put_real(out, "measure", result_value(result, group, plan->measure, SIDE_CHANGE));
    put_real(out, "self", group->self[SIDE_NEW] - group->self[SIDE_BASE]);
    put_array(out, "cells");
    for (size_t key = outline->grouped_count; key < plan->key_count; key++) {
        spell_cell(text, result, group, key);
        put_bytes(out, NULL, buffer_bytes(text));
    }
    end_array(out);
    put_array(out, "values");
    for (size_t i = 0; i < plan->shown_count; i++)
        put_real(out, NULL, amount_value(result_amount(result, group, i, SIDE_CHANGE)));
    end_array(out);
    if (result->options.base) {
        put_real(out, "base", result_value(result, group, plan->measure, SIDE_BASE));
        put_real(out, "new", result_value(result, group, plan->measure, SIDE_NEW));
    }
}

static pk_error *open_outline(struct viewer *viewer, const struct request *request,
                              struct outline *out)
{
    const struct cached_result *answer;
    TRY(cached_result_of_request(viewer, request, &answer));
    return outline_init(out, answer, request_text(request, "toggled", ""));
}

pk_error *answer_tree(struct viewer *viewer, const struct request *request, struct json *out)
{
    CLEANUP(outline_deinit) struct outline outline = {0};
    TRY(open_outline(viewer, request, &outline));
    AUTO_BUFFER struct buffer text = {0};
    put_object(out, NULL);
    put_headings(out, outline.answer);
    struct listing listing;
    TRY(listing_begin(&listing, request, out));
    for (struct line line = outline_first(&outline); line.group;
         line = outline_next(&outline, line, false)) {
        if (listing_takes(&listing)) {
            put_object(out, NULL);
            put_line_keys(out, &outline, line, &text);
            end_object(out);
        }
    }
    listing_end(&listing, out);
    end_object(out);
    return buffer_check(&text);
}

const struct group *hot_path_next(const struct result *result, const struct group *group)
{
    if (result->options.flat)
        return !group->parent && result->rows.count ? result->rows.items[0] : NULL;
    const struct group *largest = group->children;
    for (const struct group *child = largest; child; child = child->next)
        largest = child->size > largest->size ? child : largest;
    double own = result->options.invert ? 0 : fabs(group->self[SIDE_NEW] - group->self[SIDE_BASE]);
    return largest && largest->size < own ? NULL : largest;
}

static const struct group *end_of_hot_path(const struct result *result, const struct group *group)
{
    group = result->options.flat ? result->root : group;
    for (const struct group *next; (next = hot_path_next(result, group));)
        group = next;
    return group;
}

static bool mentions(const struct outline *outline, const struct group *group, const char *wanted,
                     struct buffer *text)
{
    spell_label(text, outline, group);
    if (group->is_frame && group->cells[0].text && *group->cells[0].text)
        buffer_printf(text, "  %s", group->cells[1].text);
    bool is_found = strcasestr(buffer_string(text), wanted);
    const struct result *result = &outline->answer->result;
    for (size_t key = outline->grouped_count; !is_found && key < result->plan->key_count; key++) {
        spell_cell(text, result, group, key);
        is_found = strcasestr(buffer_string(text), wanted);
    }
    return is_found;
}

/* The first match after the line with that id, going round. */
static const struct group *next_match(const struct outline *outline, const char *wanted,
                                      uint32_t after, int64_t *count)
{
    AUTO_BUFFER struct buffer text = {0};
    const struct group *first = NULL, *next = NULL;
    bool is_past = false;
    for (struct line line = outline_first(outline); line.group;
         line = outline_next(outline, line, true)) {
        if (mentions(outline, line.group, wanted, &text)) {
            ++*count;
            first = first ? first : line.group;
            next = is_past && !next ? line.group : next;
        }
        is_past |= line.group->mark == after;
    }
    return next ? next : first;
}

static const struct group *largest_of_function(const struct outline *outline, const char *wanted)
{
    const struct group *best = NULL;
    for (struct line line = outline_first(outline); line.group;
         line = outline_next(outline, line, true)) {
        const char *function, *module;
        group_function(&outline->answer->result, line.group, &function, &module);
        if (function && function_is_called(function, module, wanted) &&
            (!best || line.group->size > best->size))
            best = line.group;
    }
    return best;
}

pk_error *answer_reveal(struct viewer *viewer, const struct request *request, struct json *out)
{
    int64_t at = 0, matches = 0;
    TRY(request_integer(request, "at", 0, UINT32_MAX, &at));
    CLEANUP(outline_deinit) struct outline outline = {0};
    TRY(open_outline(viewer, request, &outline));
    const char *search = request_text(request, "search", NULL);
    const char *function = request_text(request, "function", NULL);
    const struct group *group = search     ? next_match(&outline, search, (uint32_t)at, &matches)
                                : function ? largest_of_function(&outline, function)
                                           : cached_result_find(outline.answer, (uint32_t)at);
    if (group && request_flag(request, "hot"))
        group = end_of_hot_path(&outline.answer->result, group);
    else if (group && request_flag(request, "up"))
        for (group = group->parent; group && group->parent && group->key >= outline.grouped_count;)
            group = group->parent;
    if (group)
        TRY(outline_reveal(&outline, group));
    struct line line = outline_first(&outline);
    while (line.group && line.group != group)
        line = outline_next(&outline, line, false);
    AUTO_BUFFER struct buffer toggled = {0};
    outline_append_toggled(&outline, &toggled);
    put_object(out, NULL);
    put_integer(out, "index", line.group ? (int64_t)line.index : -1);
    put_integer(out, "matches", matches);
    put_bytes(out, "toggled", buffer_bytes(&toggled));
    end_object(out);
    return buffer_check(&toggled);
}

/* Finds the longest of a group's rows, or the first of those that are equally long. */
struct longest_row {
    struct row_consumer consumer;
    const struct result *result;
    const struct group *group;
    bool is_found;
    union cell cells[ROW_TID + 1];
};

static pk_error *offer_row(struct row_consumer *consumer, const union cell *row,
                           const struct event *event)
{
    (void)event;
    struct longest_row *longest = CONTAINER_OF(consumer, struct longest_row, consumer);
    bool is_longer =
        !longest->is_found || row[ROW_DURATION].number > longest->cells[ROW_DURATION].number;
    if (is_longer && group_holds_row(longest->result, longest->group, row)) {
        memcpy(longest->cells, row, sizeof longest->cells);
        longest->is_found = true;
    }
    return NULL;
}

pk_error *answer_longest(struct viewer *viewer, const struct request *request, struct json *out)
{
    int64_t at = 0;
    const struct cached_result *answer;
    TRY(request_integer(request, "at", 0, UINT32_MAX, &at));
    TRY(cached_result_of_request(viewer, request, &answer));
    struct longest_row longest = {
        .consumer = {.take = offer_row, .cells = (1 << COUNT_OF(longest.cells)) - 1},
        .result = &answer->result,
        .group = cached_result_find(answer, (uint32_t)at)};
    CLEANUP(table_run_deinit) struct table_run run = {.consumer = &longest.consumer};
    if (longest.group)
        TRY(table_request_run(&answer->asked, viewer, &answer->plan, SIDE_NEW, &run));
    if (!longest.is_found)
        return error_usage("that row has no one moment in this trace");
    put_object(out, NULL);
    put_integer(out, "time",
                (int64_t)(longest.cells[ROW_TIME].bits - (uint64_t)viewer_origin(viewer)));
    put_integer(out, "duration", longest.cells[ROW_DURATION].number);
    put_integer(out, "pid", (int32_t)longest.cells[ROW_PID].number);
    put_integer(out, "tid", (int32_t)longest.cells[ROW_TID].number);
    end_object(out);
    return NULL;
}

pk_error *answer_csv(struct viewer *viewer, const struct request *request, struct json *out)
{
    CLEANUP(table_request_deinit) struct table_request asked = {0};
    TRY(table_request_init(&asked, viewer, request));
    asked.query.flat = true;
    const struct cached_result *answer;
    TRY(cached_result_for(viewer, &asked, &answer));
    if (answer->result.rows.count > MOST_CSV_ROWS)
        return error_usage("that is over %d rows; use pikes report --format csv", MOST_CSV_ROWS);
    AUTO_BUFFER struct buffer text = {0};
    report_append_csv(&text, &(struct report){&answer->result});
    put_object(out, NULL);
    put_bytes(out, "text", buffer_bytes(&text));
    put_integer(out, "rows", (int64_t)answer->result.rows.count);
    end_object(out);
    return buffer_check(&text);
}
