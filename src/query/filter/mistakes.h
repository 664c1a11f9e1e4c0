/* Refuses what parses but cannot mean what was typed, since it would keep every row or none. */
#pragma once

#include "query/filter/scan.h"

/* Each error is at `place` in the text. */
pk_error *check_condition(const struct scanner *in, const char *place, const struct node *operand);
pk_error *check_arithmetic(const struct scanner *in, const char *place, const struct node *operand);
/* Of a node that has two. */
pk_error *check_operands(const struct scanner *in, const char *place, const struct node *node);
