/* A plug-in that only puts a frame of its own on the stack. */
#include <stddef.h>

void *call(void *(*function)(void *));

void *call(void *(*function)(void *))
{
    void *volatile result = function(NULL);
    return result;
}
