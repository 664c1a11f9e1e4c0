/* Keeps samples out of the program's signal handlers where an alternate stack lacks room for both.
 */
#pragma once

#include <stdbool.h>

void pk_handlers_start(void);
/* The calling thread has changed its alternate stack. */
void pk_handlers_note_stack(void);
/* Whether handlers that run on an alternate stack are now not sampled. */
bool pk_handlers_mask_samples(void);
