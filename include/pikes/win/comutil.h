/* Another name that Windows programs include. */
#include "windows.h"
