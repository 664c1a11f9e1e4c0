/* Calls on a side stack: where they run, what is blocked, and what is left as it was. */
#include "runtime/side_call.h"
#include "runtime/stack.h"
#include "support/check.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

struct seen {
    uintptr_t sp;
    bool is_on_side_stack;
    sigset_t blocked;
    pk_stack stack;
};

static NOINLINE void look(void *argument)
{
    struct seen *seen = argument;
    seen->sp = (uintptr_t)__builtin_frame_address(0);
    seen->is_on_side_stack = pk_is_on_side_stack(seen->sp);
    pthread_sigmask(SIG_BLOCK, NULL, &seen->blocked);
    seen->stack = pk_stack_capture(PK_CALLER);
}

static void look_twice(void *argument)
{
    struct seen *seen = argument;
    look(&seen[0]);
    pk_side_call(look, &seen[1]);
}

TEST(only_faults_are_delivered_meanwhile)
{
    struct seen inside, after;
    errno = EDOM;
    pk_side_call(look, &inside);
    assert_int_equal(errno, EDOM);
    look(&after);
    assert_true(inside.is_on_side_stack && !after.is_on_side_stack);
    assert_true(sigismember(&inside.blocked, SIGALRM) && !sigismember(&inside.blocked, SIGSEGV));
    assert_false(sigismember(&after.blocked, SIGALRM));
}

TEST(a_nested_call_stays_on_the_same_stack)
{
    struct seen seen[2];
    pk_side_call(look_twice, seen);
    assert_in_range(seen[1].sp, seen[0].sp - 4096, seen[0].sp + 4096);
}

TEST(unwinding_leads_back_to_the_caller)
{
    struct seen seen;
    pk_side_call(look, &seen);
    pk_stack stack = seen.stack;
    while (stack && pk_stack_read(stack).address != (uintptr_t)__builtin_return_address(0))
        stack = pk_stack_read(stack).caller;
    assert_int_not_equal(stack, PK_STACK_NONE);
}

enum {
    CROWD = 50
};

static pthread_barrier_t everyone;

static void meet(void *argument)
{
    look(argument);
    pthread_barrier_wait(&everyone);
}

static void *meet_aside(void *argument)
{
    pk_side_call(meet, argument);
    return NULL;
}

TEST(each_of_a_crowd_gets_its_own)
{
    struct seen seen[CROWD];
    pthread_t threads[CROWD];
    pthread_barrier_init(&everyone, NULL, CROWD);
    for (int i = 0; i < CROWD; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, meet_aside, &seen[i]), 0);
    for (int i = 0; i < CROWD; i++) {
        pthread_join(threads[i], NULL);
        assert_false(seen[i].sp - (uintptr_t)threads[i] + (1 << 14) < 1 << 14);
        for (int j = 0; j < i; j++)
            assert_int_not_equal(seen[i].sp, seen[j].sp);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_faults_are_delivered_meanwhile),
        cmocka_unit_test(a_nested_call_stays_on_the_same_stack),
        cmocka_unit_test(unwinding_leads_back_to_the_caller),
        cmocka_unit_test(each_of_a_crowd_gets_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
