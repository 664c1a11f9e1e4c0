/* What tables use to fill in their rows. */
#include "query/table/table.h"
#include "query/table/text_pool.h"

pk_error *row_learn_names(struct row_sink *sink, const struct event *event,
                          struct thread_names *out)
{
    const char *process = text_pool_add_hinted(sink->texts, event->process_name, 2 * event->pid);
    const char *thread = text_pool_add_hinted(sink->texts, event->thread_name, 2 * event->tid + 1);
    TRY_ALLOC(process && thread);
    *out = (struct thread_names){event->names_id, process, thread};
    return NULL;
}

const char *row_text(struct row_sink *sink, struct bytes text)
{
    return text_pool_add(sink->texts, text);
}
