/* The functions that take wide strings. */
#define CHARACTER wchar_t
#define NAME(narrow, wide) wide
#define CHECK_STRING bounds_check_wide

#include "sources/verifier/agent/bounds/string_hooks.h"
