/* An annotation lies among the records of its procedure, and of what is inlined there. */
#include "symbols/windows/pdb_annotations.h"

#include "symbols/windows/codeview.h"

enum {
    PROCEDURE_FIXED_SIZE = 35,
    SIGNATURE_SIZE = 4,
};

struct scope {
    const char *procedure; /* NULL outside any */
    uint32_t end;          /* the offset of the procedure's last record */
    uint32_t inlined[CODE_MAX_PLACES];
    size_t depth;
};

static pk_error *read_annotation(struct pdb *pdb, const struct scope *scope, struct cursor in,
                                 struct annotation *out)
{
    struct {
        uint32_t offset;
        uint16_t section, count;
    } fixed;
    TRY(CURSOR_READ(&in, &fixed));
    *out = (struct annotation){in, fixed.count};
    if (scope->depth && scope->depth <= COUNT_OF(scope->inlined))
        TRY(pdb_types_function(&pdb->types, &pdb->msf, scope->inlined[scope->depth - 1],
                               &out->function));
    if (!out->function)
        out->function = scope->procedure;
    if (out->function)
        return NULL;
    return pdb_public_name(pdb, coff_address(&pdb->index.sections, fixed.section, fixed.offset),
                           &out->function);
}

static pk_error *follow_scope(struct scope *scope, struct codeview_record *record)
{
    uint32_t parent_end_and_id[3];
    if (codeview_is_procedure(record->kind)) {
        TRY(CURSOR_READ(&record->body, &parent_end_and_id));
        TRY(cursor_skip(&record->body, PROCEDURE_FIXED_SIZE - sizeof parent_end_and_id));
        scope->end = parent_end_and_id[1];
        scope->depth = 0;
        return cursor_string(&record->body, &scope->procedure);
    }
    if (record->kind == S_INLINESITE || record->kind == S_INLINESITE2) {
        TRY(CURSOR_READ(&record->body, &parent_end_and_id));
        if (scope->depth++ < COUNT_OF(scope->inlined))
            scope->inlined[scope->depth - 1] = parent_end_and_id[2];
    } else if (record->kind == S_INLINESITE_END && scope->depth) {
        scope->depth--;
    }
    return NULL;
}

static pk_error *visit_records(struct pdb *pdb, struct cursor in, annotation_visitor *visit,
                               void *context)
{
    struct scope scope = {0};
    while (cursor_left(&in)) {
        if ((size_t)(in.at - in.start) > scope.end)
            scope.procedure = NULL;
        struct codeview_record record;
        struct annotation annotation;
        TRY(codeview_next(&in, &record));
        TRY(follow_scope(&scope, &record));
        if (record.kind != S_ANNOTATION)
            continue;
        TRY(read_annotation(pdb, &scope, record.body, &annotation));
        TRY(visit(context, annotation));
    }
    return NULL;
}

static pk_error *open_records(struct pdb *pdb, size_t compiland, struct cursor *out)
{
    if (compiland == pdb->index.compilands.count)
        return msf_read(&pdb->msf, pdb->index.symbol_stream, out);
    const struct compiland_entry *entry = &pdb->index.compilands.items[compiland];
    struct cursor in;
    TRY(msf_read(&pdb->msf, entry->stream, &in));
    TRY(cursor_split(&in, MIN(entry->symbols_size, cursor_left(&in)), out));
    return cursor_skip(out, MIN(cursor_left(out), (size_t)SIGNATURE_SIZE));
}

pk_error *pdb_annotations(struct pdb *pdb, annotation_visitor *visit, void *context)
{
    /* A hostile file could have all its compilands share one large stream. */
    uint8_t is_visited[(UINT16_MAX + 1) / 8] = {0};
    pk_error *first = NULL;
    for (size_t i = 0; i <= pdb->index.compilands.count; i++) {
        unsigned stream = i < pdb->index.compilands.count ? pdb->index.compilands.items[i].stream
                                                          : pdb->index.symbol_stream;
        if (is_visited[stream / 8] >> stream % 8 & 1)
            continue;
        is_visited[stream / 8] |= 1U << stream % 8;
        struct cursor records;
        pk_error *error =
            open_records(pdb, i, &records) ?: visit_records(pdb, records, visit, context);
        if (error && error->kind == ERROR_KIND_NO_MEMORY)
            return error_first(error, first);
        first = error_first(first, error);
    }
    return first;
}
