/* Firefox's text logs, for a program that runs alone. */
#pragma once

#include "sources/refs/runtime/events.h"

/* Takes the logs and the choice from the XPCOM_MEM_ variables. False if no log is asked for. */
bool pk_ref_text_start(void);
/* Whether objects of classes that were not chosen must be counted too. */
bool pk_ref_text_counts_all(void);
bool pk_ref_text_wants(enum refs_operation operation);
/* `place` is the macro's "file:line". */
void pk_ref_text_write(const struct pk_ref_record *record, int32_t count, const char *place);
