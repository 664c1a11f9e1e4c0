/* What the commands on manifests share with each other, and with mc and wevtutil. */
#pragma once

#include "schema/header.h"
#include "schema/manifest.h"

/* On standard error: "file:line: message", and "file:line: warning: message". */
void manifest_print_problems(const struct manifest *manifest);

struct compile_request {
    const char *const *manifests;
    size_t count;
    const char *folder;    /* "" for this one */
    const char *stem;      /* NULL for the manifest's */
    const char *extension; /* NULL for "h" */
    struct macro_naming naming;
};

/* Prints the manifests' problems, and sets *status if there are errors among them. */
pk_error *manifest_compile(const struct compile_request *request, int *status);
