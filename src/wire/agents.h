/* How the tool tells the preloaded library which of its agents are on. */
#pragma once

/* Their names, with commas between. */
#define PK_AGENTS_VARIABLE "PIKES_AGENTS"
