/* Writes an event in each way there is, from write_all. Each one's field is its line. */
#include <TraceLoggingProvider.h>
#include <pikes/pikes.h>

#include "generated.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

PIKES_PROVIDER(native, "Native");
TRACELOGGING_DEFINE_PROVIDER(logging, "Logging", (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));

static volatile int calls;

static __attribute__((noinline)) void write_all(REGHANDLE classic)
{
    static const GUID id = {1, 0, 0, {0}};
    static const EVENT_DESCRIPTOR descriptor = {7, 0, 0, 0, 0, 0, 0};
    PIKES_EVENT(native, "Plain", PIKES_I32("line", __LINE__));
    TraceLoggingWrite(logging, "Logged", TraceLoggingInt32(__LINE__, "line"));
    TraceLoggingWriteActivity(logging, "Linked", &id, NULL, TraceLoggingInt32(__LINE__, "line"));
    EventWriteGenerated(__LINE__);
    EventWriteEmpty();
    EventWrite(classic, &descriptor, 0, NULL);
    EventWriteString(classic, 0, 0, L"text");
    {
        PIKES_SCOPE(native, "Scope");
    }
    calls++;
}

/* "events ROUNDS [fork|kill]" */
int main(int count, char **words)
{
    static const GUID id = {9, 0, 0, {0}};
    REGHANDLE classic;
    char ending = count > 2 ? words[2][0] : 0;
    EventRegister(&id, NULL, NULL, &classic);
    EventRegisterGenerated();
    TraceLoggingRegister(logging);
    if (ending == 'n')
        setrlimit(RLIMIT_AS, &(struct rlimit){0, 0});
    for (int i = atoi(words[1]); i > 0; i--)
        write_all(classic);
    if (ending == 'f' && fork() == 0)
        write_all(classic);
    if (ending == 'k')
        raise(SIGKILL);
    wait(NULL);
    return 0;
}
