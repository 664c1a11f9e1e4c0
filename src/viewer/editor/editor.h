/* The manifest editor's part of the viewer. */
#pragma once

#include "base/json.h"
#include "schema/edit/draft.h"
#include "viewer/server/viewer.h"

struct editor {
    struct draft draft;
    bool is_open;
    int64_t saves; /* how often the file has been saved or read again */
};

/* Makes the viewer show the editor's page. The path must outlive the viewer. */
pk_error *editor_open(struct viewer *viewer, const char *path, const struct draft **out);

/* The manifest's items and problems, with the details of the item that has that id. */
pk_error *editor_put_state(const struct editor *editor, size_t id, struct json *out);
/* The names that need no definition. */
void editor_put_predefined(struct json *out);
/* Writes the event once, with made-up values, as its provider. Fails if nobody listens. */
pk_error *editor_write_sample(const struct draft *draft, const struct xml_element *item);
