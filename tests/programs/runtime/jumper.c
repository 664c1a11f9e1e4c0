/* Leaves a thousand writes unfinished, as a handler's siglongjmp would, between whole ones. */
#include <pikes/pikes.h>

PIKES_PROVIDER(jumper, "Test-Jumper");

int main(void)
{
    static struct pikes_event unfinished = {0, 0, {0, 0, 0, 4, 0, 0, 0}, "\0Unfinished", 12, 0};
    for (int i = 0; i < 1000; i++) {
        struct pikes_write write;
        pikes_write_begin(&write, &jumper, &unfinished, 0);
        PIKES_EVENT(jumper, "Whole", PIKES_I32("i", i));
    }
    return 0;
}
