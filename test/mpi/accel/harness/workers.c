#include "workers.h"

#include "harness.h"

#include <pthread.h>

typedef struct {
    pthread_t thread;
    int index;
    void (*work)(int index, void *shared);
    void *shared;
} worker_t;

static void *start_worker(void *argument)
{
    worker_t *worker = argument;
    check_set_step("thread %d", worker->index);
    worker->work(worker->index, worker->shared);
    return NULL;
}

void workers_run(void (*work)(int index, void *shared), void *shared)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int kind_count = test_kinds(kinds);
    for (int i = 0; i < kind_count; i++)
        test_device(kinds[i]);

    worker_t workers[WORKER_COUNT];
    for (int i = 0; i < WORKER_COUNT; i++) {
        workers[i] = (worker_t){.index = i, .work = work, .shared = shared};
        CHECK_EQ(pthread_create(&workers[i].thread, NULL, start_worker, &workers[i]), 0);
    }
    for (int i = 0; i < WORKER_COUNT; i++)
        CHECK_EQ(pthread_join(workers[i].thread, NULL), 0);
}
