/* The files that the XPCOM_MEM_*_LOG variables name. Each process has its own. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

enum pk_ref_log {
    PK_LOG_REFCNT,
    PK_LOG_COMPTR,
    PK_LOG_ALLOC,
    PK_LOG_BLOAT,
    PK_LOGS
};

bool pk_ref_logs_are_named(void);
/* A bit for each log that is asked for and could be opened. Call it once. */
unsigned pk_ref_logs_open(void);

/* Starts a text for the logs with these bits. False in a signal handler that interrupted one. */
bool pk_ref_text_begin(unsigned logs);
void pk_ref_text_add(const char *format, ...) PRINTF(1, 2);
/* Writes it, once to each file. */
void pk_ref_text_end(void);
