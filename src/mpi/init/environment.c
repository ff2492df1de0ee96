#include "mpiimpl.h"

#include "mpi/init/environment.h"
#include "util/settings.h"
#include "util/spelling.h"

#include <strings.h>

#define CRAY_SWITCH "MPICH_GPU_SUPPORT_ENABLED"
#define CVAR_PREFIX "MPIR_CVAR_"
#define OURS "ACCEL_"

/* MPICH reads each variable under all three, and a later one counts. */
static const char *const prefixes[] = {"MPICH_", "MPIR_PARAM_", CVAR_PREFIX};

#define PREFIX_COUNT (sizeof(prefixes) / sizeof(*prefixes))

static int enable_gpu_variable(void)
{
    int value = 1;
    char name[32];

    if (MPIR_Errutil_is_initialized())
        return MPIR_CVAR_ENABLE_GPU;
    for (size_t i = 0; i < PREFIX_COUNT; i++) {
        snprintf(name, sizeof(name), "%sENABLE_GPU", prefixes[i]);
        MPL_env2int(name, &value);
    }
    return value;
}

accel_status_t MPIR_Accel_read_enabled(bool *is_enabled)
{
    const char *text = getenv(CRAY_SWITCH);

    *is_enabled = true;
    if (text && !accel_setting_is(text, "") && !accel_setting_read_switch(text, is_enabled))
        return accel_fail(ACCEL_ERR_SETTING, CRAY_SWITCH " is \"%.64s\"; allowed: 0 or 1", text);
    *is_enabled &= enable_gpu_variable() != 0;
    return ACCEL_OK;
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* Of the names less their prefix. */
static const char *nearest_name(const char *name)
{
    const char *nearest = "ENABLE_GPU";

    for (unsigned i = 0; i < utarray_len(cvar_table); i++) {
        const cvar_table_entry_t *cvar = (void *) utarray_eltptr(cvar_table, i);

        if (starts_with(cvar->name, CVAR_PREFIX OURS) &&
            spelling_distance(name, cvar->name + strlen(CVAR_PREFIX)) <
                spelling_distance(name, nearest))
            nearest = cvar->name + strlen(CVAR_PREFIX);
    }
    return nearest;
}

static void check_spelling(const char *variable, const char *prefix)
{
    char name[SPELLING_LONGEST + 1];

    if (!starts_with(variable, prefix) || !starts_with(variable + strlen(prefix), "ACCEL"))
        return;
    snprintf(name, sizeof(name), "%.*s", (int) strcspn(variable, "="), variable);

    const char *nearest = nearest_name(name + strlen(prefix));
    if (strncmp(name, prefix, strlen(prefix)) != 0 || strcmp(name + strlen(prefix), nearest) != 0)
        accel_warn("%s is not a control variable, and is ignored; the nearest is " CVAR_PREFIX "%s",
                   name, nearest);
}

/* The ranks of a node have the same environment, unless the launcher was given several programs. */
void MPIR_Accel_warn_of_misspellings(void)
{
    if (MPIR_Process.local_rank != 0 && MPIR_Process.appnum <= 0)
        return;
    for (char **variable = environ; variable && *variable; variable++) {
        for (size_t i = 0; i < PREFIX_COUNT; i++)
            check_spelling(*variable, prefixes[i]);
    }
}
