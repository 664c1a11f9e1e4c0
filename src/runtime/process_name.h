/* The name that the process started with, whatever it has since written over its arguments. */
#pragma once

/* Safe in a handler. */
const char *pk_process_name(void);
