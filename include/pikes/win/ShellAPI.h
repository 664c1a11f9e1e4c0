/* Another name that Windows programs include. */
#include "shellapi.h"
