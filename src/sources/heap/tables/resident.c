/* The recorder has chosen the processes that are worth a word. */
#include "sources/heap/tables/resident.h"

#include "base/text.h"
#include "sources/heap/tables/tracker.h"

void resident_note(struct pk_heap_resident *largest, const struct event *event)
{
    struct pk_heap_resident given;
    if (HEAP_PAYLOAD(event->payload, &given) && given.peak_rss > largest->peak_rss)
        *largest = given;
}

void resident_append(struct buffer *out, const struct pk_heap_resident *largest)
{
    char resident[QUANTITY_TEXT_SIZE], heap[QUANTITY_TEXT_SIZE];
    if (largest->peak_rss)
        buffer_printf(out,
                      "A process had %s resident, but at most %s in heap blocks; --memory shows "
                      "the rest\n",
                      format_size(largest->peak_rss, resident),
                      format_size(largest->peak_bytes, heap));
}
