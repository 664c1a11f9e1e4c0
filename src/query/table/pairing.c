/* A name that only the base has is paired with one that only the new trace has, by its functions.
 */
#include "query/table/pairing.h"

#include "base/escape.h"
#include "query/frame_match.h"

enum {
    COMM_SIZE = 15 /* the kernel cuts a process's name to this */
};

/* What became of one function's lines. */
struct line_move {
    const struct code_module *module; /* in the new trace */
    int64_t shift;
    uint32_t first_line; /* in the new trace */
    bool is_rebuilt;     /* the base has it too, from another build */
    bool has_shift;
    bool is_changed; /* no one shift fits */
};

/* One frame, with its names in the result's pool. */
struct named_frame {
    const char *names[NAME_FILE + 1];
    const char *function;
    const char *holder; /* the function that it is inlined in; or NULL */
    const struct stack_frame *frame;
};

/* A name that only one side has. */
struct lone_name {
    const char *name;
    size_t function_count; /* without the entry points */
    bool has_entry;
};

struct match {
    struct lone_name *names[2];
    size_t shared;
};

/* By side. */
struct evidence {
    ARRAY(struct named_frame) frames[2];
    struct pair_map names[2]; /* the set of (kind, name) */
    struct buffer words;
};

static void evidence_deinit(struct evidence *evidence)
{
    for (size_t side = 0; side < 2; side++) {
        ARRAY_DEINIT(&evidence->frames[side]);
        pair_map_deinit(&evidence->names[side]);
    }
    buffer_deinit(&evidence->words);
}

void pairing_deinit(struct pairing *pairing)
{
    pair_map_deinit(&pairing->names);
    pair_map_deinit(&pairing->functions);
    ARRAY_DEINIT(&pairing->moves);
}

enum name_kind name_kind_of(const struct table_column *column)
{
    static const char *const names[NAME_OTHER] = {"module", "file", "process",
                                                  "thread", "line", "function"};
    enum name_kind kind = 0;
    while (kind < NAME_OTHER && strcmp(names[kind], column->name) != 0)
        kind++;
    return kind;
}

static bool has_key(const struct plan *plan, enum name_kind first, enum name_kind last)
{
    for (size_t i = 0; i < plan->key_count; i++) {
        enum name_kind kind = name_kind_of(&plan->keys[i]);
        if (kind >= first && kind <= last)
            return true;
    }
    return false;
}

bool pairing_needs_stacks(const struct plan *plan)
{
    return has_key(plan, NAME_MODULE, NAME_LINE);
}

/* Without what a compiler adds to the name of its copy of a function, which varies by build. */
static size_t size_without_clone(const char *function)
{
    static const char *const marks[] = {".constprop.", ".isra.",     ".part.",
                                        ".llvm.",      ".lto_priv.", ".__uniq."};
    for (const char *at = function; (at = strchr(at, '.')); at++) {
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            size_t size = strlen(marks[i]);
            if (strncmp(at, marks[i], size) != 0 || at[size] < '0' || at[size] > '9')
                continue;
            const char *bracket = strstr(function, " [clone .");
            return (size_t)((bracket && bracket < at ? bracket : at) - function);
        }
    }
    return strlen(function);
}

const char *pairing_name(const struct pairing *pairing, enum side side, enum name_kind kind,
                         const char *name)
{
    name = name ? name : "";
    size_t size = kind == NAME_FUNCTION ? size_without_clone(name) : strlen(name);
    name = text_pool_add(&pairing->result->texts, bytes_of(name, size));
    uint64_t paired = side == SIDE_BASE ? pair_map_get(&pairing->names, kind, (uintptr_t)name) : 0;
    return paired ? (const char *)paired : name;
}

static bool has_name(const struct evidence *evidence, enum side side, enum name_kind kind,
                     const char *name)
{
    return pair_map_get(&evidence->names[side], kind, (uintptr_t)name);
}

/* NULL only if memory ran out. */
static const char *stem_of(struct pairing *pairing, const char *function)
{
    return text_pool_add(
        &pairing->result->texts,
        bytes_of(function, MIN(function_stem_size(function), size_without_clone(function))));
}

static pk_error *see_name(struct pairing *pairing, struct evidence *evidence, enum side side,
                          enum name_kind kind, const char *name, const char **out)
{
    TRY_ALLOC(*out = pairing_name(pairing, side, kind, name));
    TRY_ALLOC(!**out || pair_map_put(&evidence->names[side], kind, (uintptr_t)*out, true));
    return NULL;
}

static pk_error *see_frame(struct pairing *pairing, struct evidence *evidence, enum side side,
                           const struct stack *node)
{
    const struct stack_frame *frame = node->frame;
    struct named_frame named = {.frame = frame};
    TRY(see_name(pairing, evidence, side, NAME_FUNCTION, frame->function, &named.function));
    TRY(see_name(pairing, evidence, side, NAME_MODULE, frame->module ? frame->module->name : NULL,
                 &named.names[NAME_MODULE]));
    TRY(see_name(pairing, evidence, side, NAME_FILE, frame->file, &named.names[NAME_FILE]));
    while ((node->frame->flags & FRAME_INLINED) && node->caller)
        node = node->caller;
    const char *holder = node->frame->function ? node->frame->function : "";
    if (node->frame != frame)
        TRY_ALLOC(named.holder = stem_of(pairing, holder));
    TRY_ALLOC(ARRAY_PUSH(&evidence->frames[side], named));
    return NULL;
}

/* By the ids of stacks and of frames. */
struct visited {
    ARRAY(bool) stacks, frames;
};

static void visited_deinit(struct visited *visited)
{
    ARRAY_DEINIT(&visited->stacks);
    ARRAY_DEINIT(&visited->frames);
}

static pk_error *see_view(struct pairing *pairing, struct evidence *evidence, enum side side,
                          const struct view *view)
{
    CLEANUP(visited_deinit) struct visited visited = {0};
    size_t stack = view_word_of(view, ROW_STACK), process = view_word_of(view, ROW_PROCESS),
           thread = view_word_of(view, ROW_THREAD);
    for (size_t i = 0; i < view->groups.capacity; i++) {
        const union cell *entry = tuples_at(&view->groups, i);
        if (!entry->bits)
            continue;
        if (process)
            TRY(see_name(pairing, evidence, side, NAME_PROCESS, entry[process].text,
                         &(const char *){0}));
        if (thread)
            TRY(see_name(pairing, evidence, side, NAME_THREAD, entry[thread].text,
                         &(const char *){0}));
        for (const struct stack *node = stack ? entry[stack].stack : NULL; node;
             node = node->caller) {
            TRY_ALLOC(ARRAY_RESERVE(&visited.stacks, (size_t)node->id + 1) &&
                      ARRAY_RESERVE(&visited.frames, (size_t)node->frame->id + 1));
            if (visited.stacks.items[node->id])
                break;
            if (!visited.frames.items[node->frame->id])
                TRY(see_frame(pairing, evidence, side, node));
            visited.stacks.items[node->id] = visited.frames.items[node->frame->id] = true;
        }
    }
    return NULL;
}

/* The names of one kind that only one side has, by side. */
struct candidates {
    ARRAY(struct lone_name) names[2];
    struct pair_map numbers[2]; /* (name, 0) gives its index from 1; (name, function) is a set */
    ARRAY(struct match) matches;
};

static void candidates_deinit(struct candidates *candidates)
{
    for (size_t side = 0; side < 2; side++) {
        ARRAY_DEINIT(&candidates->names[side]);
        pair_map_deinit(&candidates->numbers[side]);
    }
    ARRAY_DEINIT(&candidates->matches);
}

static pk_error *find_lone_names(struct pairing *pairing, struct candidates *candidates,
                                 const struct evidence *evidence, enum side side,
                                 enum name_kind kind)
{
    struct pair_map *numbers = &candidates->numbers[side];
    for (size_t i = 0; i < evidence->frames[side].count; i++) {
        const struct named_frame *named = &evidence->frames[side].items[i];
        const char *name = named->names[kind];
        if (!name || !*name || has_name(evidence, !side, kind, name))
            continue;
        const char *function = stem_of(pairing, named->function);
        TRY_ALLOC(function);
        uint64_t number = pair_map_get(numbers, (uintptr_t)name, 0);
        if (!number) {
            TRY_ALLOC(ARRAY_PUSH(&candidates->names[side], (struct lone_name){.name = name}));
            TRY_ALLOC(
                pair_map_put(numbers, (uintptr_t)name, 0, number = candidates->names[side].count));
        }
        struct lone_name *lone = &candidates->names[side].items[number - 1];
        /* Every program has these, so they tell none from another. */
        if (strcmp(function, "main") == 0 || strcmp(function, "_start") == 0) {
            lone->has_entry = true;
        } else if (*function && !pair_map_get(numbers, (uintptr_t)name, (uintptr_t)function)) {
            lone->function_count++;
            TRY_ALLOC(pair_map_put(numbers, (uintptr_t)name, (uintptr_t)function, number));
        }
    }
    return NULL;
}

/* Two are the same if they share half the functions of the smaller. */
static pk_error *find_matches(struct candidates *candidates, struct lone_name *new, size_t *shared)
{
    const struct pair_map *base = &candidates->numbers[SIDE_BASE];
    memset(shared, 0, candidates->names[SIDE_BASE].count * sizeof *shared);
    for (const struct pair_entry *at = base->entries; at < base->entries + base->capacity; at++) {
        if (at->value && at->second &&
            pair_map_get(&candidates->numbers[SIDE_NEW], (uintptr_t) new->name, at->second))
            shared[at->value - 1]++;
    }
    bool is_only =
        candidates->names[SIDE_NEW].count == 1 && candidates->names[SIDE_BASE].count == 1;
    for (size_t i = 0; i < candidates->names[SIDE_BASE].count; i++) {
        struct lone_name *old = &candidates->names[SIDE_BASE].items[i];
        bool are_alike =
            (old->has_entry && new->has_entry) ||
            (!old->function_count && !new->function_count && old->has_entry == new->has_entry);
        if ((is_only && are_alike) ||
            (shared[i] && 2 * shared[i] >= MIN(old->function_count, new->function_count)))
            TRY_ALLOC(ARRAY_PUSH(&candidates->matches,
                                 (struct match){.names = {new, old}, .shared = shared[i]}));
    }
    return NULL;
}

static int compare_matches(const void *left, const void *right)
{
    const struct match *a = left, *b = right;
    int order = COMPARE(b->shared, a->shared);
    for (size_t side = 0; side < 2 && !order; side++)
        order = strcmp(a->names[side]->name, b->names[side]->name);
    return order;
}

/* A program's process and its first thread are named after its file. */
static pk_error *pair_program(struct pairing *pairing, const struct evidence *evidence,
                              const char *old, const char *new)
{
    const char *spellings[2][2] = {[SIDE_NEW] = {new}, [SIDE_BASE] = {old}};
    for (size_t side = 0; side < 2; side++)
        TRY_ALLOC(spellings[side][1] = text_pool_add(
                      &pairing->result->texts,
                      bytes_of(spellings[side][0], strnlen(spellings[side][0], COMM_SIZE))));
    for (enum name_kind kind = NAME_PROCESS; kind <= NAME_THREAD; kind++) {
        const char *from = spellings[SIDE_BASE][!has_name(evidence, SIDE_BASE, kind, old)];
        const char *to = spellings[SIDE_NEW][!has_name(evidence, SIDE_NEW, kind, new)];
        if (has_name(evidence, SIDE_NEW, kind, to) && !has_name(evidence, SIDE_NEW, kind, from))
            TRY_ALLOC(pair_map_put(&pairing->names, kind, (uintptr_t)from, (uintptr_t)to));
    }
    return NULL;
}

static void tell_of_pair(struct buffer *words, const char *old, const char *new)
{
    size_t start = words->size;
    buffer_printf(words, "; %s is compared as %s", old, new);
    escape_in_place(words, start, ESCAPE_TERMINAL);
}

static pk_error *pair_names(struct pairing *pairing, struct evidence *evidence, enum name_kind kind)
{
    CLEANUP(candidates_deinit) struct candidates candidates = {0};
    TRY(find_lone_names(pairing, &candidates, evidence, SIDE_NEW, kind));
    TRY(find_lone_names(pairing, &candidates, evidence, SIDE_BASE, kind));
    size_t count = candidates.names[SIDE_BASE].count;
    if (!count)
        return NULL;
    size_t *shared = ARENA_NEW(&pairing->result->arena, size_t, count);
    TRY_ALLOC(shared);
    for (size_t i = 0; i < candidates.names[SIDE_NEW].count; i++)
        TRY(find_matches(&candidates, &candidates.names[SIDE_NEW].items[i], shared));
    ARRAY_SORT(&candidates.matches, compare_matches);
    for (size_t i = 0; i < candidates.matches.count; i++) {
        struct lone_name **pair = candidates.matches.items[i].names;
        const char *old = pair[SIDE_BASE]->name, *new = pair[SIDE_NEW]->name;
        if (!old || !new)
            continue;
        pair[SIDE_BASE]->name = pair[SIDE_NEW]->name = NULL;
        TRY_ALLOC(pair_map_put(&pairing->names, kind, (uintptr_t)old, (uintptr_t) new));
        if (kind == NAME_MODULE) {
            TRY(pair_program(pairing, evidence, old, new));
            tell_of_pair(&evidence->words, old, new);
        }
    }
    return NULL;
}

/*
 * A function is named with its parameters or its file only where another has its name, which may be
 * so in one build alone. The two are paired if each is the only one left of that name in its file.
 */
static pk_error *pair_functions(struct pairing *pairing, struct evidence *evidence)
{
    static const char several[] = "";
    CLEANUP(pair_map_deinit) struct pair_map old = {0};
    CLEANUP(pair_map_deinit) struct pair_map new = {0};
    for (enum side side = SIDE_NEW; side <= SIDE_BASE; side++) {
        struct pair_map *lone = side == SIDE_NEW ? &new : &old;
        for (size_t i = 0; i < evidence->frames[side].count; i++) {
            const struct named_frame *named = &evidence->frames[side].items[i];
            if (!*named->function || has_name(evidence, !side, NAME_FUNCTION, named->function))
                continue;
            const char *stem = stem_of(pairing, named->function);
            const char *file = pairing_name(pairing, side, NAME_FILE, named->names[NAME_FILE]);
            TRY_ALLOC(stem && file);
            uint64_t known = pair_map_get(lone, (uintptr_t)stem, (uintptr_t)file);
            const char *name =
                !known || known == (uintptr_t)named->function ? named->function : several;
            TRY_ALLOC(pair_map_put(lone, (uintptr_t)stem, (uintptr_t)file, (uintptr_t)name));
        }
    }
    for (size_t i = 0; i < old.capacity; i++) {
        const struct pair_entry *entry = &old.entries[i];
        const char *from = (const char *)entry->value;
        const char *to =
            from ? (const char *)pair_map_get(&new, entry->first, entry->second) : NULL;
        if (!to || !*to || !*from)
            continue;
        size_t stem = strlen((const char *)entry->first);
        bool has_file = *(const char *)entry->second;
        if (!from[stem] || !to[stem] || (from[stem] == '@' && to[stem] == '@' && has_file))
            TRY_ALLOC(pair_map_put(&pairing->names, NAME_FUNCTION, (uintptr_t)from, (uintptr_t)to));
    }
    return NULL;
}

/* NULL unless the side has just one. */
static const char *only_process(const struct pair_map *names)
{
    const char *found = NULL;
    for (size_t i = 0; i < names->capacity; i++) {
        if (!names->entries[i].value || names->entries[i].first != NAME_PROCESS)
            continue;
        if (found)
            return NULL;
        found = (const char *)names->entries[i].second;
    }
    return found;
}

static struct line_move *find_move(const struct pairing *pairing, const char *function,
                                   const char *file)
{
    uint64_t number = pair_map_get(&pairing->functions, (uintptr_t)function, (uintptr_t)file);
    return number ? &pairing->moves.items[number - 1] : NULL;
}

/* The same in two builds for an instruction of a function whose code is the same. */
static uint64_t position_of(const struct named_frame *named)
{
    const struct stack_frame *frame = named->frame;
    return tuples_mix((uintptr_t)named->holder, frame->into ? frame->into : ~(uint64_t)frame->line);
}

static bool is_same_build(const struct code_module *a, const struct code_module *b)
{
    return a && b &&
           (a->build_id.size ? bytes_equal(a->build_id, b->build_id)
                             : a->stamp && a->stamp == b->stamp);
}

static pk_error *pair_lines(struct pairing *pairing, struct evidence *evidence)
{
    CLEANUP(pair_map_deinit) struct pair_map lines = {0}; /* by function and position */
    for (size_t i = 0; i < evidence->frames[SIDE_NEW].count; i++) {
        const struct named_frame *named = &evidence->frames[SIDE_NEW].items[i];
        const char *function = named->function, *file = named->names[NAME_FILE];
        if (!named->frame->line || !*function)
            continue;
        if (!find_move(pairing, function, file)) {
            TRY_ALLOC(ARRAY_PUSH(&pairing->moves, (struct line_move){.module = named->frame->module,
                                                                     .first_line = UINT32_MAX}));
            TRY_ALLOC(pair_map_put(&pairing->functions, (uintptr_t)function, (uintptr_t)file,
                                   pairing->moves.count));
        }
        struct line_move *move = find_move(pairing, function, file);
        move->first_line = MIN(move->first_line, named->frame->line);
        TRY_ALLOC(
            pair_map_put(&lines, (uintptr_t)function, position_of(named), named->frame->line));
    }
    for (size_t i = 0; i < evidence->frames[SIDE_BASE].count; i++) {
        const struct named_frame *named = &evidence->frames[SIDE_BASE].items[i];
        const char *file = pairing_name(pairing, SIDE_BASE, NAME_FILE, named->names[NAME_FILE]);
        const char *function = pairing_name(pairing, SIDE_BASE, NAME_FUNCTION, named->function);
        TRY_ALLOC(file && function);
        struct line_move *move = find_move(pairing, function, file);
        if (!move || !named->frame->line || is_same_build(move->module, named->frame->module))
            continue;
        int64_t line = (int64_t)pair_map_get(&lines, (uintptr_t)function, position_of(named));
        int64_t shift = line - named->frame->line;
        move->is_rebuilt = true;
        move->is_changed |= line ? move->has_shift && move->shift != shift : !named->frame->into;
        move->shift = line ? shift : move->shift;
        move->has_shift |= line != 0;
    }
    bool has_changed = false;
    for (struct line_move *move = pairing->moves.items;
         move < pairing->moves.items + pairing->moves.count; move++)
        has_changed |= move->is_changed |= move->is_rebuilt && !move->has_shift;
    if (has_changed)
        buffer_append_string(&evidence->words,
                             "; a function whose lines cannot be matched is all at its first");
    return NULL;
}

pk_error *pairing_line(const struct pairing *pairing, enum side side, const struct stack *stack,
                       int64_t *line)
{
    while (stack && stack->frame->line != *line)
        stack = stack->caller;
    if (!stack)
        return NULL;
    const char *function = pairing_name(pairing, side, NAME_FUNCTION, stack->frame->function);
    const char *file = pairing_name(pairing, side, NAME_FILE, stack->frame->file);
    TRY_ALLOC(function && file);
    const struct line_move *move = find_move(pairing, function, file);
    if (move && move->is_changed)
        *line = move->first_line;
    else if (move && side == SIDE_BASE)
        *line += move->shift;
    return NULL;
}

pk_error *pairing_learn(struct pairing *pairing, const struct view *const *views)
{
    CLEANUP(evidence_deinit) struct evidence evidence = {0};
    TRY(see_view(pairing, &evidence, SIDE_NEW, views[SIDE_NEW]));
    TRY(see_view(pairing, &evidence, SIDE_BASE, views[SIDE_BASE]));
    const char *old = only_process(&evidence.names[SIDE_BASE]),
               *new = only_process(&evidence.names[SIDE_NEW]);
    if (old && new &&old != new && !evidence.frames[SIDE_NEW].count) {
        TRY(pair_program(pairing, &evidence, old, new));
        tell_of_pair(&evidence.words, old, new);
    }
    TRY(pair_names(pairing, &evidence, NAME_MODULE));
    TRY(pair_names(pairing, &evidence, NAME_FILE));
    TRY(pair_functions(pairing, &evidence));
    if (has_key(pairing->result->plan, NAME_LINE, NAME_LINE))
        TRY(pair_lines(pairing, &evidence));
    TRY(buffer_check(&evidence.words));
    TRY_ALLOC(pairing->result->pairing =
                  arena_strdup(&pairing->result->arena, buffer_string(&evidence.words)));
    return NULL;
}
