/* Threads for a case. They have no current CUDA context. */
#ifndef TEST_WORKERS_H
#define TEST_WORKERS_H

enum {
    WORKER_COUNT = 4
};

/* Runs `work` on each thread, and waits for all. The devices are opened first. */
void workers_run(void (*work)(int index, void *shared), void *shared);

#endif
