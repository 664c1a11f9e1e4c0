/* What a check calls to put its rules and results in a SARIF log. */
#pragma once

#include "schema/stack.h"

struct sarif;

struct sarif_result {
    const char *rule;
    const char *level; /* "error" or "warning" */
    const char *message;
    uint64_t count;
    const char *reproduce;           /* a shell command, or NULL */
    const struct stack_frame *place; /* or NULL */
};

void sarif_add_rule(struct sarif *log, const char *id, const char *description);

void sarif_begin_result(struct sarif *log, const struct sarif_result *result);
void sarif_add_stack(struct sarif *log, const char *role, const struct stack *stack);
void sarif_end_result(struct sarif *log);
