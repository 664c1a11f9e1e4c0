/* Fills in the cells of times, callers and paths. */
#include "sources/syscalls/tables/rows.h"

#include "base/macros.h"
#include "base/text.h"

pk_error *row_from_ended(struct row_sink *sink, const struct event *event, uint64_t duration_ns,
                         uint32_t child, union cell *row)
{
    TRY(row_from_event(sink, event, row));
    if (child)
        row[ROW_PID].number = row[ROW_TID].number = (int32_t)child;
    int64_t duration = (int64_t)MIN(duration_ns, (uint64_t)MAX(event->time, 0));
    bool is_known = duration_ns != PK_IO_UNKNOWN_DURATION;
    row[ROW_DURATION].number = is_known ? duration : NO_NUMBER;
    row[ROW_TIME].number -= is_known ? duration : 0;
    return NULL;
}

pk_error *row_set_path(struct row_sink *sink, struct bytes path, union cell *cell)
{
    cell->text = NULL;
    if (path.size)
        TRY_ALLOC(cell->text = row_text(sink, path));
    return NULL;
}

pk_error *row_set_peer(struct row_sink *sink, struct bytes path, union cell *cell)
{
    if (!path_is_peer(path))
        path.size = 0;
    else if (bytes_start_with(path, "socket:["))
        path = bytes_of_string("socket");
    else if (path.data[0] != 'u' && path.data[0] != 's')
        path.size = (size_t)((const uint8_t *)memrchr(path.data, ':', path.size) - path.data);
    return row_set_path(sink, path, cell);
}
