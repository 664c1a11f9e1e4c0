/* Computes results, and keeps the latest. */
#include "viewer/routes/answers.h"

#include "base/cleanup.h"

#include <xxhash.h>

enum {
    KEPT_GROUPS = 2000000 /* over all but the latest */
};

static void answer_destroy(struct answer **address)
{
    struct answer *answer = *address;
    if (!answer)
        return;
    result_deinit(&answer->result);
    plan_deinit(&answer->plan);
    question_deinit(&answer->question);
    buffer_deinit(&answer->key);
    free(answer);
    *address = NULL;
}

void answers_deinit(void *state)
{
    for (size_t i = 0; i < KEPT_ANSWERS; i++)
        answer_destroy(&((struct answers *)state)->latest[i]);
}

static const struct viewer_part answers_part = {sizeof(struct answers), answers_deinit};

static void append_key(struct buffer *key, const struct question *question)
{
    const struct query *query = &question->query;
    const char *texts[] = {question->table->name, question->grouped,  question->listed,
                           question->where,       question->selected, query->name,
                           query->where,          query->inside,      query->show,
                           query->sort,           query->focus};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append_sized(key, bytes_of_string(texts[i] ? texts[i] : ""));
    bool flags[] = {query->invert, query->flat, query->without_idle, question->has_base};
    buffer_append(key, flags, sizeof flags);
}

static void number_groups(struct result *result)
{
    const struct plan *plan = result->plan;
    result->root->mark = 0;
    for (size_t i = 1; i < result->groups.count; i++) {
        struct group *group = result->groups.items[i];
        uint64_t hash = group->parent->mark;
        for (size_t at = 0; at < (group->is_frame ? 2 : plan_level_size(plan, group->key)); at++) {
            union cell cell = group->cells[at];
            bool is_text =
                cell.text && (group->is_frame || plan->keys[group->key + at].type >= CELL_TEXT);
            hash = is_text ? XXH3_64bits_withSeed(cell.text, strlen(cell.text), hash)
                           : XXH3_64bits_withSeed(&cell, sizeof cell, hash);
        }
        group->mark = MAX((uint32_t)hash, 1);
    }
}

static pk_error *compute(struct answer *answer, struct viewer *viewer)
{
    const struct question *question = &answer->question;
    struct pass *passes = answer->passes;
    TRY(plan_init(&answer->plan, question->table, &question->query));
    TRY(pass_run(&passes[SIDE_NEW], viewer, question, &answer->plan, SIDE_NEW));
    if (question->has_base)
        TRY(pass_run(&passes[SIDE_BASE], viewer, question, &answer->plan, SIDE_BASE));
    answer->idle_count = passes[SIDE_NEW].tap.idle_count;
    struct result_options options = {question->has_base ? &passes[SIDE_BASE].tap.view : NULL,
                                     question->query.invert, question->query.flat};
    TRY(result_init(&answer->result, &passes[SIDE_NEW].tap.view, &options));
    number_groups(&answer->result);
    return NULL;
}

/* Puts it first. The place `at` is free. */
static void remember(struct answers *answers, struct answer *answer, size_t at)
{
    for (; at; at--)
        answers->latest[at] = answers->latest[at - 1];
    answers->latest[0] = answer;
    size_t groups = 0;
    for (size_t i = 1; i < KEPT_ANSWERS; i++) {
        groups += answers->latest[i] ? answers->latest[i]->result.groups.count : 0;
        if (groups > KEPT_GROUPS)
            answer_destroy(&answers->latest[i]);
    }
}

pk_error *answers_get(struct answers *answers, struct viewer *viewer, struct question *question,
                      const struct answer **out)
{
    CLEANUP(answer_destroy) struct answer *answer = calloc(1, sizeof *answer);
    TRY_ALLOC(answer);
    answer->question = *question;
    *question = (struct question){0};
    append_key(&answer->key, &answer->question);
    TRY(buffer_check(&answer->key));
    for (size_t i = 0; i < KEPT_ANSWERS; i++) {
        struct answer *old = answers->latest[i];
        if (old && bytes_equal(buffer_bytes(&old->key), buffer_bytes(&answer->key))) {
            remember(answers, old, i);
            *out = old;
            return NULL;
        }
    }
    pk_error *error = compute(answer, viewer);
    pass_deinit(&answer->passes[SIDE_NEW]);
    pass_deinit(&answer->passes[SIDE_BASE]);
    TRY(error);
    answer_destroy(&answers->latest[KEPT_ANSWERS - 1]);
    *out = answer;
    remember(answers, TAKE_POINTER(answer), KEPT_ANSWERS - 1);
    return NULL;
}

pk_error *answer_question(struct viewer *viewer, struct question *question,
                          const struct answer **out)
{
    struct answers *answers = viewer_part(viewer, &answers_part);
    TRY_ALLOC(answers);
    return answers_get(answers, viewer, question, out);
}

pk_error *answer_request(struct viewer *viewer, const struct request *request,
                         const struct answer **out)
{
    CLEANUP(question_deinit) struct question question = {0};
    TRY(question_init(&question, viewer, request));
    return answer_question(viewer, &question, out);
}

const struct group *answer_find(const struct answer *answer, uint32_t id)
{
    for (size_t i = 0; i < answer->result.groups.count; i++) {
        if (answer->result.groups.items[i]->mark == id)
            return answer->result.groups.items[i];
    }
    return NULL;
}

const char *aggregate_unit(const struct aggregate *aggregate)
{
    if (aggregate->function == AGGREGATE_PERCENT)
        return "percent";
    return aggregate->type == CELL_DURATION ? "duration"
           : aggregate->type == CELL_BYTES  ? "bytes"
                                            : "number";
}

void group_function(const struct result *result, const struct group *group, const char **function,
                    const char **module)
{
    *function = group->is_frame ? group->cells[0].text : NULL;
    *module = group->is_frame ? group->cells[1].text : NULL;
    for (size_t key = 0; !group->is_frame && key < result->plan->key_count; key++) {
        const char *name = result->plan->keys[key].name;
        const char **wanted = strcmp(name, "function") == 0 ? function
                              : strcmp(name, "module") == 0 ? module
                                                            : NULL;
        const struct group *holder = wanted ? group_at_key(result, group, key) : NULL;
        if (holder && result->plan->keys[key].type == CELL_TEXT)
            *wanted = holder->cells[key - holder->key].text;
    }
}
