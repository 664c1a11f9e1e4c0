/* Writes events one after another as text, JSON lines, CSV or Windows event XML. */
#pragma once

#include "base/error.h"
#include "schema/event.h"

struct printer;

struct printer_options {
    const char *format; /* "text", "jsonl", "csv" or "xml" */
    int fd;
    const char *name; /* of the output, for errors */
    bool colour;
    const char *computer; /* where the events were recorded, or NULL */
};

pk_error *printer_create(const struct printer_options *options, struct printer **out);
void printer_destroy(struct printer **address);

/* All the events must come from one reader. */
pk_error *printer_write(struct printer *printer, const struct event *event);
/* Output is held back until there is a lot of it, or until this call. */
pk_error *printer_flush(struct printer *printer);
/* Ends the document and flushes. */
pk_error *printer_finish(struct printer *printer);
