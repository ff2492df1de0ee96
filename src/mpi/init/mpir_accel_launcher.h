/* What mpir_pmi.c calls in place of PMI-1, under a PMIx launcher or none. */

#ifndef MPIR_ACCEL_LAUNCHER_H_INCLUDED
#define MPIR_ACCEL_LAUNCHER_H_INCLUDED

/* Any even number will do: MPICH cuts longer values up. */
#define MPIR_ACCEL_PMIX_VALUE_SIZE 8192
#define MPIR_ACCEL_PMIX_KEY_SIZE 64

typedef enum {
    MPIR_ACCEL_ALONE = 1,
    MPIR_ACCEL_PMI1 = 2,
    MPIR_ACCEL_PMIX = 4,
} MPIR_Accel_launcher_t;

extern MPIR_Accel_launcher_t MPIR_Accel_launcher __attribute__((visibility("hidden")));

#define MPIR_ACCEL_DIVERT_UNDER(launchers, call)                                                   \
    do {                                                                                           \
        if (MPIR_Accel_launcher & (launchers))                                                     \
            return (call);                                                                         \
    } while (0)
#define MPIR_ACCEL_DIVERT_TO_PMIX(call) MPIR_ACCEL_DIVERT_UNDER(MPIR_ACCEL_PMIX, call)
/* For what would make a lone process start an mpiexec, and wait for it for ever. */
#define MPIR_ACCEL_DIVERT_UNLESS_PMI1(call) MPIR_ACCEL_DIVERT_UNDER(~MPIR_ACCEL_PMI1, call)

/* Sets MPIR_Accel_launcher. For PMIx it also joins the job, and sets the rest. */
int MPIR_Accel_choose_launcher(int *rank, int *size, int *appnum, int *has_parent, char **job_name);

/* Ends a process that has been finalised: MPICH would crash, and no launcher takes it back. */
void MPIR_Accel_refuse_restart(void);

int MPIR_Accel_universe_size(int *size);
int MPIR_Accel_refuse_spawn(void);

int MPIR_Accel_pmix_map_nodes(int nodes[], int size, int *last_node);
int MPIR_Accel_pmix_put(const char *key, const char *value);
int MPIR_Accel_pmix_get(int rank, const char *key, char *value, int size);
int MPIR_Accel_pmix_barrier(void);
void MPIR_Accel_pmix_finalize(void);
/* Ends the process if it uses PMIx, and otherwise does nothing. */
void MPIR_Accel_pmix_abort(int exit_code, const char *message);

/* "none", "PMI-1", or what the PMIx library calls itself. */
const char *MPIR_Accel_launcher_name(void);

#endif
