/* Files that are cut short while they are mapped. */
#include "base/thread.h"
#include "cli/core/truncation.h"
#include "support/check.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SIZE = 1 << 20
};

static void *add_up(void *content)
{
    uintptr_t sum = 0;
    for (size_t i = 0; i < SIZE; i++)
        sum += ((volatile uint8_t *)content)[i];
    return (void *)sum;
}

/* The wait status of a child whose thread adds up a file, of which only "\3\4" is left. */
static int read_cut_file(int sharing)
{
    int status;
    pid_t child = fork();
    if (child) {
        assert_int_equal(waitpid(child, &status, 0), child);
        return status;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    survive_truncation();
    int fd = memfd_create("cut", 0);
    void *content = mmap(NULL, SIZE, PROT_READ, sharing, fd, 0), *sum;
    pthread_t thread;
    if (write(fd, "\3\4\5", 3) != 3 || ftruncate(fd, SIZE) || add_up(content) != (void *)12 ||
        ftruncate(fd, 2) || start_quiet_thread(&thread, add_up, content))
        _exit(1);
    pthread_join(thread, &sum);
    _exit((int)(uintptr_t)sum);
}

TEST(what_is_gone_from_a_private_mapping_reads_as_zeros)
{
    int status = read_cut_file(MAP_PRIVATE);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

TEST(a_shared_mapping_is_never_replaced)
{
    int status = read_cut_file(MAP_SHARED);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_gone_from_a_private_mapping_reads_as_zeros),
        cmocka_unit_test(a_shared_mapping_is_never_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
