/* Finds the static probes of <sys/sdt.h> in one file. */
#pragma once

#include "sources/calls/probe/search.h"

/* `providers` are names such as "usdt:python". With no `probes`, all of theirs are taken. */
pk_error *usdt_search(struct point_search *search, wish_list *providers, wish_list *probes);
