/* The input is a file of a dataset, which an export reads to find the events that it has already.
 */
#include "target.h"

#include "output/parquet/reading.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const columns[] = {"time_ns", "pid", "tid", "lost"};
    CLEANUP(parquet_reading_deinit) struct parquet_reading file = {0};
    pk_error *error = parquet_reading_init(&file, fuzz_file(bytes_of(data, size)));
    if (!error)
        error_destroy(parquet_read_label(&file, "pikes", &(struct bytes){0}));
    parquet_numbers numbers = {0};
    for (size_t group = 0; !error && group < file.groups.count; group++) {
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            int64_t least, greatest;
            error_destroy(parquet_read_bounds(&file, group, columns[i], &least, &greatest));
            error_destroy(parquet_read_column(&file, group, columns[i], &numbers));
        }
    }
    ARRAY_DEINIT(&numbers);
    error_destroy(error);
    return 0;
}
