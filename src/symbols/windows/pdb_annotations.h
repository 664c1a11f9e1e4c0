/* The strings that a program's __annotation calls leave in its PDB. */
#pragma once

#include "symbols/windows/pdb.h"

struct annotation {
    struct cursor strings; /* each ends in NUL */
    size_t count;
    const char *function; /* that it is in; or NULL */
};

typedef pk_error *annotation_visitor(void *context, struct annotation annotation);

/* It goes on after a damaged part, and gives the first error at the end. */
pk_error *pdb_annotations(struct pdb *pdb, annotation_visitor *visit, void *context);
