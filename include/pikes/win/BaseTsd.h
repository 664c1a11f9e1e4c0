/* Another name that Windows programs include. */
#include "basetypes.h"
