/* Another name that Windows programs include. */
#include "winsock2.h"
