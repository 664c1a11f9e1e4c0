/*
 * A trace does not have a build's rules, but it has their effect: a step starts when the last one
 * that it needs has ended. So the path goes back from a program's end to the child that ended last,
 * from that child's start to the one that ended last before it, and so on. The gaps are its own.
 */
#include "sources/processes/tables/programs.h"

#include "base/macros.h"

static int64_t start_of(const struct program *program)
{
    return program->row[ROW_TIME].number;
}

static int compare_ends(const void *first, const void *second)
{
    const struct program *const *a = first, *const *b = second;
    return COMPARE((*b)->process_end, (*a)->process_end);
}

/* Returns how much of the time from `start` to `end` no child on the path covers. */
static int64_t choose_children(program_list *children, int64_t start, int64_t end)
{
    ARRAY_SORT(children, compare_ends);
    int64_t own = 0;
    for (size_t i = 0; i < children->count; i++) {
        struct program *child = children->items[i];
        if (child->process_end > end || start_of(child) < start)
            continue;
        own += end - child->process_end;
        child->needed_until = child->process_end;
        end = start_of(child);
    }
    return own + end - start;
}

bool programs_find_critical_path(const program_list *programs)
{
    AUTO_ARRAY program_list children = {0};
    if (!ARRAY_RESERVE(&children, programs->count))
        return false;
    for (size_t i = programs->count; i--;) {
        struct program *program = programs->items[i];
        program->process_end = MAX(program->process_end, program->end_time);
        if (!program->parent)
            program->needed_until = program->process_end;
        else if (program->start.flags & PK_PROGRAM_REPLACES)
            program->parent->process_end = program->process_end;
    }
    for (size_t i = 0; i < programs->count; i++) {
        struct program *program = programs->items[i];
        if (!program->needed_until)
            continue;
        children.count = 0;
        for (struct program *child = program->last_child; child; child = child->earlier_sibling)
            children.items[children.count++] = child;
        program->critical = choose_children(&children, start_of(program), program->needed_until);
    }
    return true;
}
