/* The advice for each format that pikes reads but does not write. */
#include "trace/advice.h"

#include <string.h>

#define XPERF(flags) "on Windows, record with xperf -on PROC_THREAD+LOADER+" flags

/* The first row that suits is used. One with no table suits all. */
static const struct {
    const char *format;
    const char *table;
    const char *advice;
} rows[] = {
    {"etl", "cpu", XPERF("PROFILE -stackwalk Profile")},
    {"etl", "waits", XPERF("CSWITCH+DISPATCHER -stackwalk CSwitch+ReadyThread")},
    {"etl", "io", XPERF("DISK_IO+FILE_IO+FILE_IO_INIT+NETWORKTRACE")},
    {"etl", "faults", XPERF("HARD_FAULTS+FILENAME")},
    {"etl", "mappings", XPERF("VIRT_ALLOC")},
    {"etl", "processes", "on Windows, record with xperf -on PROC_THREAD"},
    {"etl", "regions",
     "they come from start and stop events that are known to be about the same thing"},
    {"etl", NULL, "an .etl file never fills this table"},
    {"evtx", "regions",
     "they come from start and stop events that are known to be about the same thing"},
    {"evtx", NULL, "an event log never fills this table"},
    {"perf", "cpu", "record with perf record -g -e cpu-clock"},
    {"perf", "counter", "record with perf record -g -e EVENT"},
    {"perf", NULL, "a perf.data file never fills this table"},
};

static const char *find(const char *format, const char *table)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (strcmp(rows[i].format, format) == 0 &&
            (!rows[i].table || strcmp(rows[i].table, table) == 0))
            return rows[i].advice;
    }
    return NULL;
}

const char *advice_for_table(const struct reader *reader, const char *table, const char *for_pikes)
{
    const char *first = NULL;
    for (size_t i = 0; for_pikes && i < reader_trace_count(reader); i++) {
        const char *advice = find(reader_trace(reader, i)->format, table);
        if (!advice)
            return for_pikes;
        first = first ?: advice;
    }
    return first ?: for_pikes;
}
