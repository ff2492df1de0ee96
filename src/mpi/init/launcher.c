/* Choosing between PMI-1 and PMIx, and standing in for the first with the second. */

#include "mpiimpl.h"

#include "mpi/errhan/error_code.h"
#include "mpi/init/mpir_accel_launcher.h"
#include "util/pmix/client.h"
#include "util/settings.h"

#include <sys/stat.h>

MPIR_Accel_launcher_t MPIR_Accel_launcher = MPIR_ACCEL_ALONE;

static accel_pmix_job_t job = {.universe_size = -1};

static bool is_pmix_offered(void)
{
    return getenv("PMIX_NAMESPACE") || getenv("PMIX_RANK");
}

/* A variable outlives its descriptor when one launcher runs inside another. */
static bool is_pmi1_offered(void)
{
    const char *descriptor = getenv("PMI_FD");
    struct stat file;

    if (!descriptor)
        return getenv("PMI_PORT") != NULL;
    return fstat((int) strtol(descriptor, NULL, 10), &file) == 0 && S_ISSOCK(file.st_mode);
}

/* Only a warning, since a step may well be meant as independent tasks. */
static void warn_if_slurm_offers_nothing(void)
{
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS"), *task = getenv("SLURM_PROCID");

    if (tasks && strtol(tasks, NULL, 10) > 1 && task && strcmp(task, "0") == 0)
        accel_warn("srun offers neither PMIx nor PMI-1, so each of its %.16s tasks is a job of one "
                   "rank; try srun --mpi=pmix or --mpi=pmi2",
                   tasks);
}

static accel_status_t choose(MPIR_Accel_launcher_t *launcher)
{
    const char *setting = MPIR_Accel_cvar_text("MPIR_CVAR_ACCEL_PMI");
    const bool is_auto = accel_setting_is(setting, "auto");
    const bool allows_pmi1 = is_auto || accel_setting_is(setting, "pmi1");
    const bool allows_pmix = is_auto || accel_setting_is(setting, "pmix");
    const bool has_pmi1 = is_pmi1_offered(), has_pmix = is_pmix_offered();

    if (accel_setting_is(setting, "none")) {
        /* Nothing else stops MPICH's client from using them. */
        unsetenv("PMI_FD");
        unsetenv("PMI_PORT");
        return ACCEL_OK;
    }
    if (!allows_pmi1 && !allows_pmix)
        return accel_setting_reject("PMI", setting, "auto, pmi1, pmix or none");
    if (has_pmi1 && allows_pmi1)
        *launcher = MPIR_ACCEL_PMI1;
    else if (has_pmix && allows_pmix)
        *launcher = MPIR_ACCEL_PMIX;
    else if (has_pmi1 || has_pmix)
        return accel_fail(ACCEL_ERR_LAUNCH,
                          "it offers only %s, but MPIR_CVAR_ACCEL_PMI is \"%.16s\"",
                          has_pmix ? "PMIx" : "PMI-1", setting);
    else
        warn_if_slurm_offers_nothing();
    return ACCEL_OK;
}

static accel_status_t join(void)
{
    const accel_status_t status =
        accel_pmix_join(MPIR_Accel_cvar_text("MPIR_CVAR_ACCEL_PMIX_LIBRARY"), &job);
    char cause[128];

    if (status == ACCEL_OK)
        return ACCEL_OK;
    snprintf(cause, sizeof(cause), "%s", accel_cause());
    return accel_fail(ACCEL_ERR_LAUNCH, "it offers PMIx, but %s; %s MPIR_CVAR_ACCEL_PMIX_LIBRARY",
                      cause,
                      status == ACCEL_ERR_UNSUPPORTED ? "install libpmix2, or give its path in"
                                                      : "try the launcher's own libpmix, in");
}

int MPIR_Accel_choose_launcher(int *rank, int *size, int *appnum, int *has_parent, char **job_name)
{
    MPIR_Accel_launcher_t launcher = MPIR_ACCEL_ALONE;
    accel_status_t status = choose(&launcher);

    if (launcher == MPIR_ACCEL_PMIX)
        status = join();
    MPIR_Accel_launcher = status == ACCEL_OK ? launcher : MPIR_ACCEL_ALONE;
    if (MPIR_Accel_launcher == MPIR_ACCEL_PMIX) {
        *rank = job.rank;
        *size = job.size;
        *appnum = job.application;
        *has_parent = false;
        *job_name = MPL_strdup(job.name);
        /* As PMI-1 does, so that what a rank has printed is not lost in an abort. */
        setvbuf(stdout, NULL, _IONBF, 0);
    }
    return MPIR_Accel_error_code(status);
}

void MPIR_Accel_refuse_restart(void)
{
    static bool has_started;

    if (has_started)
        accel_die(
            "MPI cannot start again once it has been finalised; keep one session open, or call "
            "MPI_Init, until the last use of MPI");
    has_started = true;
}

int MPIR_Accel_pmix_map_nodes(int nodes[], int size, int *last_node)
{
    return MPIR_Accel_error_code(accel_pmix_map_nodes(nodes, size, last_node));
}

int MPIR_Accel_pmix_put(const char *key, const char *value)
{
    return MPIR_Accel_error_code(accel_pmix_put(key, value));
}

int MPIR_Accel_pmix_get(int rank, const char *key, char *value, int size)
{
    return MPIR_Accel_error_code(accel_pmix_get(rank, key, value, size));
}

int MPIR_Accel_pmix_barrier(void)
{
    return MPIR_Accel_error_code(accel_pmix_fence());
}

int MPIR_Accel_universe_size(int *size)
{
    *size = job.universe_size < 0 ? MPIR_UNIVERSE_SIZE_NOT_AVAILABLE : job.universe_size;
    return MPI_SUCCESS;
}

int MPIR_Accel_refuse_spawn(void)
{
    return MPIR_Accel_error_code(accel_fail(ACCEL_ERR_LAUNCH, "only mpiexec can spawn processes"));
}

void MPIR_Accel_pmix_finalize(void)
{
    accel_pmix_leave();
    MPIR_Accel_launcher = MPIR_ACCEL_ALONE;
}

void MPIR_Accel_pmix_abort(int exit_code, const char *message)
{
    if (MPIR_Accel_launcher == MPIR_ACCEL_PMIX) {
        accel_pmix_abort(exit_code, message);
        MPL_exit(exit_code);
    }
}

const char *MPIR_Accel_launcher_name(void)
{
    return MPIR_Accel_launcher == MPIR_ACCEL_PMIX   ? job.version
           : MPIR_Accel_launcher == MPIR_ACCEL_PMI1 ? "PMI-1"
                                                    : "none";
}
