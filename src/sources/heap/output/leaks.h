/* A leak report as text or JSON. */
#pragma once

#include "base/json.h"
#include "sources/heap/tables/leaks.h"

enum {
    LEAKS_TEXT_SITES = 50 /* the usual limit */
};

struct leaks_layout {
    bool shows_reachable;
    bool shows_unsorted;
    bool shows_ages;
    size_t limit; /* the most sites shown */
};

bool leaks_layout_shows(struct leaks_layout layout, enum pk_verdict verdict);

void leaks_append_text(struct buffer *out, const struct leak_report *report,
                       struct leaks_layout layout);
/* It has every kind of site, up to `limit` of them. */
void leaks_append_json(struct buffer *out, const struct leak_report *report, size_t limit);
/* Parts of that, which the viewer's route shares. A site's object is left open. */
void leaks_open_site(struct json *out, const struct leak_site *site, bool is_growth);
void leaks_put_amounts(struct json *out, const struct heap_amount totals[PK_VERDICTS]);
void leaks_put_counts(struct json *out, const struct pk_heap_counts *counts);
