/* How each check's findings are written. */
#pragma once

#include "output/verdict.h"

struct sarif;

struct check_output {
    const char *command; /* that reports on it */
    const char *key; /* in another command's JSON */
    const char *heading;
    void (*defects)(struct buffer *out, const struct verdict *verdict);
    void (*text)(struct buffer *out, const struct verdict *verdict);
    void (*json)(struct buffer *out, const struct verdict *verdict);
    void (*sarif_rules)(struct sarif *log);
    void (*sarif_results)(struct sarif *log, const struct verdict *verdict);
};

extern const struct check_output check_outputs[CHECKS];
