/* How the tool tells the preloaded library which of its agents are on. */
#pragma once

/* Their names, with commas between. */
#define PK_AGENTS_VARIABLE "PIKES_AGENTS"
/* How many seccomp filters the tool itself has. They are taken to allow what the agents need. */
#define PK_FILTERS_VARIABLE "PIKES_FILTERS"
