/* Another name that Windows programs include. */
#include "sal.h"
