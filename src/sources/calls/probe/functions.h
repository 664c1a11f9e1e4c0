/* Finds the functions of --calls in one file. */
#pragma once

#include "sources/calls/probe/search.h"

/* It marks the wishes that it finds something for. */
pk_error *functions_search(struct point_search *search, wish_list *wishes);
