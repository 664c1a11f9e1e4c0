/* Lists of facts, which own their commands. */
#include "sources/processes/probe/facts.h"

void fact_list_deinit(fact_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].command);
    ARRAY_DEINIT(list);
}

pk_error *fact_add(fact_list *list, struct fact fact)
{
    if (ARRAY_PUSH(list, fact))
        return NULL;
    free(fact.command);
    return error_no_memory();
}

pk_error *facts_move(fact_list *to, fact_list *from)
{
    TRY_ALLOC(ARRAY_RESERVE(to, to->count + from->count));
    for (size_t i = 0; i < from->count; i++)
        to->items[to->count++] = from->items[i];
    from->count = 0;
    return NULL;
}
