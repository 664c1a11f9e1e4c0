/* Stands in for the lost template of a whole record, whose first values Windows keeps in one order.
 */
#pragma once

#include "trace/evtx/binary_xml.h"

enum {
    USUAL_HEADER_VALUES = 17
};

/* Whether the values have the types of that order. */
bool has_usual_header(const struct node *values, size_t count);
/* Adds <System>. */
pk_error *add_usual_header(struct document *document, const struct node *values);
