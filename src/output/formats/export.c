/* Gives an export format each table that it can take, and what else the formats share. */
#include "output/formats/export.h"

pk_error *export_each_table(const struct export_job *job,
                            pk_error *(*add)(void *context, const struct table *table),
                            void *context)
{
    if (job->table)
        return add(context, job->table);
    pk_error *refusal = NULL;
    bool has_any = false;
    for (const struct table *const *table = all_tables; *table; table++) {
        pk_error *error = add(context, *table);
        if (error && error->kind != ERROR_KIND_USAGE)
            return error_first(error, refusal);
        has_any |= !error;
        refusal = error_first(refusal, error);
    }
    if (!has_any)
        return refusal;
    error_destroy(refusal);
    return NULL;
}

void export_warn_of_no_rows(const struct export_job *job, const struct table *table)
{
    const struct row_selection *selection = &job->selection;
    bool is_filtered = selection->filter_count || selection->range.from != INT64_MIN ||
                       selection->range.to != INT64_MAX;
    warning_send(job->warnings, "%s: %s %ss%s", reader_trace(job->reader, 0)->path,
                 is_filtered ? "the filters leave no" : "it has no",
                 table ? table->row_name : "row",
                 table && !job->table ? "; --table chooses another table" : "");
}
